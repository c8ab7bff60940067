"""What a worker does with a run. It reads no file of the experiment's, and writes none."""

import json
import time
import traceback
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import wrig
from formalisms.core.errors import WrigError
from formalisms.core.hashing import digest
from wrig.lab.data import UNKNOWN, Splits, splits_of
from wrig.lab.models import trainer_of
from wrig.lab.runs import Run, Sample, Simulation, Training, Truth

Measures = dict[str, Any]
_EVALUATED = (
    "labelled_exact_match",
    "ceiling",
    "unlabelled_exact_match",
    "unlabelled_ceiling",
    "labelled_brackets",
    "unlabelled_brackets",
    "coverage",
    "string_kl",
    "bracketing_kl",
    "tree_kl",
    "ambiguity",
)


class _Clock:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.seconds[f"{stage}_seconds"] = round(time.perf_counter() - wall, 4)
        self.seconds[f"{stage}_cpu_seconds"] = round(time.process_time() - cpu, 4)


def perform(run: Run, key: str, packed_grammar: bytes) -> dict[str, Any]:
    """Return the run's `measures` and `timing` as plain data, or its `error` and perhaps a `traceback`."""
    clock = _Clock()
    try:
        if run.key != key:
            raise WrigError(f"the worker's wrig, {wrig.__version__}, does runs differently from the client's")
        if isinstance(run, Training):
            measures = _train(run, packed_grammar, clock)
        elif isinstance(run, Truth):
            measures = _score(run, packed_grammar, clock)
        else:
            assert isinstance(run, Simulation)
            measures = _simulate(run, clock)
        # What cannot be stored fails here, as this run's fault.
        measures = json.loads(json.dumps(measures, default=_plain))
    except WrigError as error:
        return {"error": str(error)}
    except (Exception, SystemExit) as error:
        return {"error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    return {"wrig": wrig.__version__, "measures": measures, "timing": clock.seconds}


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


@lru_cache(maxsize=2)
def _grammar(packed: bytes) -> "wrig.Grammar":
    # The client has shown the grammar's warnings.
    with warnings.catch_warnings(action="ignore", category=wrig.GrammarWarning):
        return wrig.loads(zlib.decompress(packed).decode())


def _splits(sample: Sample, packed: bytes) -> Splits:
    return splits_of(sample, wrig.load(_grammar(packed), on=sample.on))


def _train(run: Training, packed: bytes, clock: _Clock) -> Measures:
    trainer = trainer_of(run)
    with clock.timing("data"):
        splits = _splits(run.sample, packed)
        train, dev, test = splits.encoded(run.min_count)
        fingerprint = splits.test_digest()
    with clock.timing("model"):
        scorer = trainer(train, dev, digest("model", run.sample.seed) % 2**32)
        on_dev, on_test = _total(scorer(dev), len(dev)), _total(scorer(test), len(test))
    return {
        "vocabulary": len(train.vocabulary) - 2,
        "train_tokens": len(train.ids),
        "dev_tokens": len(dev.ids),
        "dev_log_probability": on_dev,
        "test_tokens": len(test.ids),
        "test_unknown": int((test.ids == UNKNOWN).sum()),
        "test_log_probability": on_test,
        "test_digest": fingerprint,
        "details": dict(getattr(scorer, "details", {})),
    }


def _total(given: ArrayLike, sentences: int) -> float:
    scores = np.asarray(given, dtype=np.float64)
    if scores.shape != (sentences,):
        raise WrigError(f"the model gave scores of shape {scores.shape} for {sentences:,} sentences")
    if wrong := scores[~(np.isfinite(scores) & (scores < 1e-6))].tolist():
        raise WrigError(f"the model gave a sentence {wrong[0]}; a log-probability is finite and at most 0")
    return float(scores.sum())


def _score(run: Truth, packed: bytes, clock: _Clock) -> Measures:
    with clock.timing("data"):
        splits = _splits(run.sample, packed)
    with clock.timing("model"):
        parser = wrig.parser(splits.language, threads=1)
        total = _total(parser.score(splits.test_sentences()), len(splits.test))
    return {
        "vocabulary": len(parser.vocabulary),
        "test_log_probability": total,
        "test_digest": splits.test_digest(),
    }


def _simulate(run: Simulation, clock: _Clock) -> Measures:
    with clock.timing("data"):
        target = wrig.synth(
            nonterminals=run.nonterminals,
            terminals=run.terminals,
            alpha=run.alpha,
            sigma=run.sigma,
            length=run.length,
            seed=run.seed,
        )
        corpus = wrig.generate(target, run.sentences, seed=run.seed, threads=1)
    with clock.timing("model"):
        told = run.nonterminals if run.told else None
        learned = wrig.learn_strings(corpus, nonterminals=told, em=run.em, seed=run.seed, threads=1)
        found = wrig.evaluate(learned, target, seed=run.seed)
    return {name: getattr(found, name) for name in _EVALUATED} | {"learned_nonterminals": found.nonterminals}
