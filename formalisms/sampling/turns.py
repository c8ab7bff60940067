"""Letting threads through a stateful step in the order of their sentences."""

from concurrent.futures import CancelledError
from threading import Condition


class Turns:
    def __init__(self) -> None:
        self._changed = Condition()
        self._next = 0
        self._end: float = float("inf")

    def wait(self, sentence: int) -> None:
        """Return when all earlier sentences have passed, or raise if this one never will."""
        with self._changed:
            self._changed.wait_for(lambda: self._next == sentence or self._end <= sentence)
        self.check(sentence)

    def check(self, sentence: int) -> None:
        if self._end <= sentence:
            raise CancelledError

    def advance(self, sentence: int) -> None:
        with self._changed:
            self._next = sentence
            self._changed.notify_all()

    def end(self, sentence: int) -> None:
        """Refuse this sentence and all later ones."""
        with self._changed:
            self._end = min(self._end, sentence)
            self._changed.notify_all()
