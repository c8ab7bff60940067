"""The inputs of each kind of run. They decide its result, and so they make its key."""

import json
from functools import cached_property
from hashlib import sha256
from typing import Any, ClassVar

from attrs import asdict, frozen

_LEARNER = "0.2.0"
"""The last release that changed what the learner finds. Simulations measure it, so it is in their keys."""


@frozen
class Sample:
    """A corpus in three parts."""

    grammar: str
    """The SHA-256 of the grammar's whole text, with its imports, word lists and params written in."""
    on: tuple[str, ...]
    freeze: int | None
    sizes: tuple[int, int, int]
    seed: int


@frozen(eq=False)
class Run:
    kind: ClassVar[str]
    revision: ClassVar[int] = 1
    """Raised by a release that would give the same inputs another result."""
    numbers: ClassVar[tuple[str, ...]] = ()
    """The measures that tables are computed from."""

    def is_result(self, measures: object) -> bool:
        return isinstance(measures, dict) and all(
            isinstance(measures.get(name), int | float) for name in self.numbers
        )

    @property
    def inputs(self) -> dict[str, Any]:
        return {"kind": self.kind, "revision": self.revision, **asdict(self)}

    @cached_property
    def key(self) -> str:
        return sha256(json.dumps(self.inputs, sort_keys=True).encode()).hexdigest()[:32]


@frozen(eq=False)
class Training(Run):
    """Train a language model, and score the test sentences with it."""

    kind = "training"
    numbers = (
        "vocabulary",
        "train_tokens",
        "dev_tokens",
        "dev_log_probability",
        "test_tokens",
        "test_unknown",
        "test_log_probability",
    )
    sample: Sample
    min_count: int
    model: str
    """A built-in model's name, or `module:function`."""
    code: str | None
    """The SHA-256 of that module."""
    settings: dict[str, Any]


@frozen(eq=False)
class Truth(Run):
    """Score the test sentences with the fixed language that they came from."""

    kind = "truth"
    numbers = ("vocabulary", "test_log_probability")
    sample: Sample


@frozen(eq=False)
class Simulation(Run):
    """Make a random grammar, learn it from its strings, and compare."""

    kind = "simulation"
    numbers = ("labelled_exact_match", "ceiling", "ambiguity")
    alpha: float
    sigma: float
    length: float
    nonterminals: int
    terminals: int
    sentences: int
    em: int | None
    told: bool
    """Whether the learner is given the number of nonterminals."""
    seed: int

    @property
    def inputs(self) -> dict[str, Any]:
        return {**super().inputs, "wrig": _LEARNER}
