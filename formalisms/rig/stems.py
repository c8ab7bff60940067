"""Stems: a pure function from words to strings that never gives two words the same one."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from formalisms.core.arrays import Bits, Ints
from formalisms.core.errors import Fault, GrammarError
from formalisms.core.hashing import GOLDEN, digest
from formalisms.rig.coinage import Tier, tier
from formalisms.rig.voicebox import MAX_SYLLABLES, Stems, Syllables, Words

_MOST_LETTERS = 128


def dealt(sizes: Sequence[int], lane: int, ranks: Ints) -> Ints:
    """Return the turn at which each rank of one lane comes, if lanes take turns until they run out."""
    return sum((np.minimum(ranks + (k < lane), size) for k, size in enumerate(sizes)), 0 * ranks)


def _undealt(sizes: Sequence[int], turns: Ints) -> tuple[Ints, Ints]:
    """Return the lane and the rank that come at each turn: the inverse of `dealt`."""
    lanes, ranks, rank, turn = np.empty_like(turns), np.empty_like(turns), 0, 0
    for size in sorted(set(sizes) - {0}):
        left = np.flatnonzero(np.array(sizes) >= size)
        late = turns >= turn
        rounds, lane = np.divmod(turns[late] - turn, len(left))
        lanes[late], ranks[late] = left[lane], rank + rounds
        turn, rank = turn + (size - rank) * len(left), size
    return lanes, ranks


def shuffled(ranks: Ints, size: int, salt: int) -> Ints:
    """Apply a permutation of range(size) that the salt picks, by walking the cycles of a larger one."""
    bits = max(4, (size - 1).bit_length())
    mask, keys = np.uint64((1 << bits) - 1), [np.uint64(digest(salt, k)) for k in range(4)]
    result: Bits = ranks.astype(np.uint64)
    pending = np.arange(len(ranks))
    while len(pending):
        values = result[pending]
        for key in keys:
            values = ((values + key) * GOLDEN) & mask
            values ^= values >> np.uint64(bits // 2)
        result[pending] = values
        pending = pending[values >= size]
    return result.astype(np.int64)


class StemSource:
    """The strings of one `stems` statement, by serial number.

    Each allowed number of syllables takes its turn until it runs out, so early words tend to be short. With
    `shortest_first`, no word is longer than a later one.
    """

    def __init__(
        self, name: str, sources: Mapping[str, Stems], lexicon: int, literals: Collection[str]
    ) -> None:
        self.name, self.source, self.lexicon = name, sources[name], lexicon
        self.invented = {key: source for key, source in sources.items() if isinstance(source, Syllables)}
        holders: dict[str, list[str]] = {}
        for key, source in sources.items():
            for word in source.words if isinstance(source, Words) else ():
                holders.setdefault(word, []).append(key)
        self.taken = {*literals, *holders}
        words = self.source.words if isinstance(self.source, Words) else ()
        self.words = [
            word for word in words if len(own := holders[word]) == 1 or own[digest(word) % len(own)] == name
        ]
        self._made: list[str] = []
        self.tier = cache(self._tier)

    def _tier(self, count: int) -> Tier:
        return tier(list(self.invented.values()), list(self.invented).index(self.name), count, self.taken)

    def spell(self, serials: Ints) -> list[str]:
        if isinstance(self.source, Syllables):
            # Open classes ask for the next few serial numbers each time, so stems are made ahead in bulk.
            made, needed = self._made, int(serials.max()) + 1
            if len(made) < needed < 8 * (len(made) + len(serials)) + 64:
                with suppress(GrammarError):
                    made += self._invent(self.source, np.arange(len(made), needed + needed // 4))
            if needed > len(made):
                return self._invent(self.source, serials)
            return [made[serial] for serial in serials.tolist()]
        if serials.max() >= len(self.words):
            raise self._exhausted(
                f"its {len(self.words):,} words", "give it a longer list, or use `syllables`"
            )
        if self.lexicon:
            serials = shuffled(serials, len(self.words), digest("words", self.lexicon, self.name))
        return [self.words[serial] for serial in serials.tolist()]

    def _invent(self, source: Syllables, serials: Ints) -> list[str]:
        stems, pending = np.empty(len(serials), dtype=object), np.arange(len(serials))
        counts, most, unit = range(source.fewest, source.most + 1), 2 * MAX_SYLLABLES, "syllables"
        if source.shortest_first:
            least = source.fewest * min(map(len, source.syllables))
            counts, most, unit = range(least, least + 1), _MOST_LETTERS, "letters"
        while len(pending):
            if counts.start > most:
                raise self._exhausted(f"its stems of up to {most} {unit}", "give it more syllables")
            tiers = [self.tier(count) for count in counts]
            sizes = [each.size for each in tiers]
            here = serials < sum(sizes)
            lanes, ranks = _undealt(sizes, serials[here])
            for lane in np.unique(lanes).tolist():
                salt = digest("syllables", self.lexicon, self.name, counts[lane])
                chosen = lanes == lane
                stems[pending[here][chosen]] = tiers[lane].spell(shuffled(ranks[chosen], sizes[lane], salt))
            serials, pending = serials[~here] - sum(sizes), pending[~here]
            counts = range(counts.stop, counts.stop + 1)
        return list(stems)

    def _exhausted(self, what: str, hint: str) -> GrammarError:
        message = f"`{self.name}` has used up {what}, and different words never share a stem"
        return GrammarError(Fault("stems-exhausted", message, hint, (("stems", self.name),)))
