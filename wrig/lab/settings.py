"""The settings of the built-in models. They can be checked where torch is not installed."""

from typing import Any

from attrs import field, frozen


def _within(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@frozen
class NGram:
    n: int = _within(3, 1, 20)


@frozen
class Network:
    width: int = _within(128, 1, 16384)
    layers: int = _within(2, 1, 128)
    dropout: float = _within(0.1, 0, 0.99)
    learning_rate: float = _within(0.002, 1e-9, 10)
    weight_decay: float = _within(0.1, 0, 100)
    warmup: int = _within(100, 0, 10**9)
    batch: int = _within(64, 1, 10**6)
    samples: int = _within(0, 0, 10**9)
    epochs: int = _within(100, 1, 10**6)
    patience: int = _within(3, 1, 10**6)


@frozen
class Transformer(Network):
    heads: int = _within(4, 1, 1024)


BUILT_IN: dict[str, type[NGram | Network]] = {"ngram": NGram, "lstm": Network, "transformer": Transformer}
