"""Timing whole processes, and reporting figures beside their targets."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WRIG = [sys.executable, "-m", "wrig"]
_PROCESSES = {
    "verb": (0.4, 500),
    "noun": (0.4, 500),
    "adjective": (0.4, 500),
    "role": (0.4, 500),
    "subject": (0.8, 20),
    "object": (0.7, 5),
    "oblique": (0.6, 20),
    "relative": (0.6, 20),
    "modifier": (0.7, 5),
}
PAPER = ",".join(f"{name}_discount={d},{name}_strength={s}" for name, (d, s) in _PROCESSES.items())
"""The params of `word-order` that make it testperanto's `white.json`."""


def once(command, output=os.devnull, env=None):
    with open(output, "wb") as out, tempfile.TemporaryFile() as errors:
        begun = time.perf_counter()
        status = subprocess.call(list(map(str, command)), stdout=out, stderr=errors, env=env)
        seconds = time.perf_counter() - begun
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read().decode()}")
    return seconds


def median(command, output=os.devnull, env=None, runs=3):
    """Return the median of some runs, each to a new file."""
    timings = []
    for _ in range(runs):
        if output != os.devnull:
            Path(output).unlink(missing_ok=True)
        timings.append(once(command, output, env))
    return sorted(timings)[runs // 2]


_LAUNCHER = """
import resource, subprocess, sys, time
begun = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - begun, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def usage_of(command):
    """Return a command's seconds, CPU seconds and peak bytes.

    A process starts from its parent's peak, so a small one launches it.
    """
    wall, cpu, peak = map(
        float, subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(str, command)]).split()
    )
    return wall, cpu, peak * (1 if sys.platform == "darwin" else 1024)


def peak_bytes(command):
    return usage_of(command)[2]


def seconds_of(work, runs=3, clock=time.perf_counter):
    """Return the median time of a function in this process, after one run that warms it."""
    work()
    times = []
    for _ in range(runs):
        begun = clock()
        work()
        times.append(clock() - begun)
    return sorted(times)[runs // 2]


def tokens_in(path):
    """Count the tokens of a text file whose lines are not empty."""
    with open(path, "rb") as file:
        return sum(chunk.count(b" ") + chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 24), b""))


def report(name, value, at_least=None, at_most=None, detail=""):
    verdict = ""
    if at_least is not None:
        verdict = f"target at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{name:58} {value:12,.2f}  {verdict:32} {detail}".rstrip(), flush=True)
