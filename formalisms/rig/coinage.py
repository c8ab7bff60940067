"""Numbering the distinct strings that syllables can make, so that any number can be spelled at once."""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Ints
from formalisms.core.hashing import GOLDEN, mix
from formalisms.rig.voicebox import Syllables

_MOST_STRINGS = 1 << 40
"""A state with more strings than this uses only so many of them, spread evenly."""

_Threads = frozenset[tuple[str, int]]
"""The ways to read a prefix: each is an unfinished syllable and the number of syllables before it."""
_START: _Threads = frozenset({("", 0)})


class _Reader:
    """The subset automaton of the strings of at most `most` syllables, or of any number if None."""

    def __init__(self, source: Syllables, most: int | None) -> None:
        self.source, self.most = source, most
        self.syllables = set(source.syllables)
        self.next_letters: dict[str, set[str]] = {}
        for syllable in source.syllables:
            for k, letter in enumerate(syllable):
                self.next_letters.setdefault(syllable[:k], set()).add(letter)
        self.steps = cache(self._steps)

    def _steps(self, threads: _Threads) -> dict[str, _Threads]:
        steps: dict[str, set[tuple[str, int]]] = {}
        for begun, count in threads:
            for letter in self.next_letters[begun] if count != self.most else ():
                found = steps.setdefault(letter, set())
                if begun + letter in self.next_letters:
                    found.add((begun + letter, count))
                if begun + letter in self.syllables:
                    found.add(("", count + 1 if self.most else min(count + 1, self.source.fewest)))
        return {letter: frozenset(steps[letter]) for letter in sorted(steps)}

    def fewest(self, threads: _Threads) -> int | None:
        """Return the least allowed number of syllables that make the string read so far."""
        return min((n for begun, n in threads if not begun and n >= self.source.fewest), default=None)


@frozen(eq=False)
class Tier:
    """An acyclic automaton whose arcs carry consecutive ranges of numbers. State 0 is the end."""

    size: int
    start: int
    bounds: Ints
    letters: Ints
    targets: Ints
    """For each arc, where its target's ranges begin."""
    spreads: Ints

    def spell(self, ranks: Ints) -> list[str]:
        """Return the strings with these numbers, all different."""
        points, letters = ranks + self.start, []
        while points.any():
            arc = np.searchsorted(self.bounds, points, side="right") - 1
            rank, spread = points - self.bounds[arc], self.spreads[arc]
            jitter = (mix(points.astype(np.uint64) * GOLDEN) >> np.uint64(1)).astype(np.int64) % spread
            points = self.targets[arc] + rank * spread + jitter
            letters.append(self.letters[arc])
        codes = np.stack(letters, axis=1).astype(np.uint32)
        strings: list[str] = codes.view(f"U{len(letters)}").ravel().tolist()
        return strings


def tier(sources: Sequence[Syllables], own: int, count: int, taken: Collection[str]) -> Tier:
    """Number the strings for which `count` is the least allowed number of one source's syllables.

    For a source that gives its shortest first, `count` is the number of letters instead.
    Strings in `taken` are left out. One that several sources can make goes to one of them, by its hash.
    """
    by_letters = sources[own].shortest_first
    readers = [
        _Reader(source, count if k == own and not by_letters else None) for k, source in enumerate(sources)
    ]
    prefixes = {text[:k] for text in taken for k in range(len(text) + 1)}
    modulus = 6 * len(sources) - 1
    bounds, letters, targets, spreads = [0, 1], [0], [0], [1]

    @cache
    def build(threads: tuple[_Threads, ...], prefix: str | None, residue: int, left: int) -> tuple[int, int]:
        """Return where a state's ranges begin, and their total size. `left` is the letters to come, if known."""
        arcs, fewest = [], readers[own].fewest(threads[own])
        if (fewest is not None and not left if by_letters else fewest == count) and prefix not in taken:
            claims = [k for k, reader in enumerate(readers) if reader.fewest(threads[k]) is not None]
            if claims[residue % len(claims)] == own:
                arcs.append((0, 0, 1))
        steps = [reader.steps(state) for reader, state in zip(readers, threads, strict=True)]
        for letter in steps[own] if left else ():
            after = tuple(step.get(letter, frozenset()) for step in steps)
            longer = prefix + letter if prefix is not None and prefix + letter in prefixes else None
            shared = sum(map(bool, after)) > 1
            start, size = build(
                after, longer, (3 * residue + ord(letter)) % modulus if shared else 0, left - by_letters
            )
            if size:
                arcs.append((ord(letter), start, size))
        begin, shrink = bounds[-1], -(-sum(size for _, _, size in arcs) // _MOST_STRINGS)
        for code, start, size in arcs:
            share = max(1, size // shrink)
            bounds.append(bounds[-1] + share)
            letters.append(code)
            targets.append(start)
            spreads.append(size // share)
        return begin, bounds[-1] - begin

    start, size = build((_START,) * len(sources), "", 0, count if by_letters else -1)
    return Tier(size, start, np.array(bounds), np.array(letters), np.array(targets), np.array(spreads))
