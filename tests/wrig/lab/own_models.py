"""Models as a user would write them."""

import os
import time
from pathlib import Path

import numpy as np


def unigram(train, dev, seed, add=1.0):
    """Waits while its worker's folder has a file named `hold`, so that a test can catch it at work."""
    if Path("hold").exists():
        Path("held").touch()
    while Path("hold").exists():
        time.sleep(0.02)
    counts = np.bincount(train.ids, minlength=len(train.vocabulary)) + add
    logs = np.log(counts / counts.sum())
    return lambda sentences: [logs[sentence].sum() for sentence in sentences]


def faulty(train, dev, seed, fault):
    if fault == "crash":
        os._exit(1)
    if fault == "raise":
        raise ZeroDivisionError("on purpose")
    return lambda sentences: {
        "nan": [np.nan] * len(sentences),
        "losses": [3.0] * len(sentences),
        "one": -1.0,
    }[fault]
