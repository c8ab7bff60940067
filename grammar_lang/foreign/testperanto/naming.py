"""Sorts for a file that has none: the values that meet in some position become one feature."""

import re
from collections.abc import Hashable, Iterable, Sequence

from attrs import Factory, define

from grammar_lang.foreign.testperanto.file import Label, is_variable
from grammar_lang.foreign.testperanto.flattening import Call, FlatRule, State
from grammar_lang.foreign.testperanto.keys import Keys, is_integer
from grammar_lang.syntax.words import KEYWORDS


class Names:
    """Gives each thing a name of its own, as near as can be to the one that is wanted."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken, self._given = set(taken), dict[Hashable, str]()

    def of(self, thing: Hashable, wanted: str) -> str:
        if thing not in self._given:
            name, number = wanted, 1
            while name in self._taken:
                name = f"{wanted}{'_' * wanted[-1].isdigit()}{(number := number + 1)}"
            self._taken.add(name)
            self._given[thing] = name
        return self._given[thing]


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text).strip("_")
    return name if name.isidentifier() and name not in KEYWORDS else f"x{name}"


@define(eq=False)
class Sort:
    values: dict[str, None] = Factory(dict)
    is_open: bool = False
    hints: list[str] = Factory(list)
    """Names for it: those of its distributions, then of the voicebox's features that it fills."""
    merged: "Sort | None" = None

    @property
    def name(self) -> str:
        return identifier(self.hints[0].lower() if self.hints else "value")

    @property
    def is_feature(self) -> bool:
        return not all(map(is_integer, self.values))


class Sorts:
    def __init__(self, rules: Sequence[FlatRule], keys: Keys) -> None:
        self._sorts: dict[Hashable, Sort] = {}
        self._keys = keys
        for row in keys.rows:
            self._fill(row, ("key", row), keys.split(row.name)[1])
            for value in row.values:
                self._link(row, ("row", row), value)
            if row.base:
                self._draw(row, row.base, ("row", row))
        for number, rule in enumerate(rules):
            for variable, key in rule.draws.items():
                self._draw(number, key, (number, variable))
            for label in (rule.lhs, *(item.label for _, item in rule.items if isinstance(item, State))):
                self._fill(number, (label[0], len(label)), label[1:])
        for row in keys.rows:
            own = self.of(("row", row))
            own.is_open |= row.type == "pyor" and row.base is None
            own.hints += [part for part in row.name if not is_variable(part)][:1]
        for number, rule in enumerate(rules):
            for call in (item for _, item in rule.items if isinstance(item, Call)):
                for feature, parts in call.features:
                    for part in filter(is_variable, parts):
                        self.of((number, part)).hints.append(feature)

    def of(self, node: Hashable) -> Sort:
        """Return the sort of a rule's number with one of its variables, or of any other node."""
        sort = self._sorts.setdefault(node, Sort())
        while sort.merged:
            sort = sort.merged
        self._sorts[node] = sort
        return sort

    def features(self) -> list[Sort]:
        return [sort for sort in dict.fromkeys(map(self.of, list(self._sorts))) if sort.is_feature]

    def _join(self, node: Hashable, other: Hashable | None, value: str | None = None) -> None:
        sort = self.of(node)
        if other is not None and (second := self.of(other)) is not sort:
            sort.values, second.merged = sort.values | second.values, sort
        if value is not None:
            sort.values[value] = None

    def _link(self, scope: Hashable, position: Hashable, part: str) -> None:
        """A named value belongs to one sort. An integer may be in many."""
        if is_variable(part):
            self._join(position, (scope, part))
        else:
            self._join(position, None if is_integer(part) else ("value", part), part)

    def _draw(self, scope: Hashable, key: Label, result: Hashable) -> None:
        for row in self._keys.matching(key):
            self._join(("row", row), result)
            self._fill(scope, ("key", row), self._keys.split(key)[1])

    def _fill(self, scope: Hashable, owner: Hashable, indices: Label) -> None:
        for k, part in enumerate(indices):
            self._link(scope, (owner, k), part)
