"""The forms that are written as calls: distributions, sources of stems, and stems."""

from collections.abc import Sequence
from fractions import Fraction

from formalisms.core.errors import Place, suggestion
from formalisms.core.symbols import Index, Key
from formalisms.rig.distributions import Categorical, Distribution, Once, PitmanYor, Uniform, Zipf
from formalisms.rig.voicebox import Stem, Stems, Syllables, Words
from grammar_lang.diagnostics import Diagnostic
from grammar_lang.semantics.modules import read_named_file
from grammar_lang.semantics.origins import Origins
from grammar_lang.semantics.scope import Scope
from grammar_lang.source import normal
from grammar_lang.syntax import ast

_DISTRIBUTIONS = {
    "uniform": "`uniform(Feature)`, `uniform(1..20)` or `uniform(1, 5, 7)`",
    "categorical": "`categorical(m: 0.3, f: 0.7)`",
    "zipf": "`zipf(1..1000, 1.1)`",
    "pitman_yor": "`pitman_yor(discount, strength)` or `pitman_yor(discount, strength, base=KEY)`",
    "once": "`once(uniform(Gender))` or `once(KEY)`",
}
_STEMS = {
    "syllables": '`syllables("ka" "mo", 2..3)`',
    "shortest": '`shortest("ka" "mo")` or `shortest("ka" "mo", 2)`',
    "words": '`words("nouns.txt")`',
    "listed": '`listed("cat" "dog")`',
}
_MOST_LISTED = 1_000_000
"""How many values a range may add to a list of others."""


class _Misfit(Exception):
    """An argument, or a whole call, that is not of its call's form."""

    def __init__(self, node: ast.Node, message: str = "this argument does not belong here") -> None:
        self.node, self.message = node, message


class Calls:
    """Each public method returns None after it has reported why a call means nothing."""

    def __init__(self, scope: Scope, origins: Origins, encoding: str | None) -> None:
        self.scope, self.origins, self.encoding = scope, origins, encoding

    def _mark(self, place: Place, node: ast.Node) -> None:
        self.origins.nodes[place] = self.scope.source, node

    def _is_known(self, call: ast.Call, forms: dict[str, str], kind: str) -> bool:
        if call.name not in forms:
            hint = suggestion(call.name, forms, f"the forms are {', '.join(forms)}")
            self.scope.report("unknown-form", f"`{call.name}` is not a form of {kind}", hint, call)
        return call.name in forms

    def distribution(self, call: ast.Call, place: Place) -> Distribution | None:
        self._mark(place, call)
        if self._is_known(call, _DISTRIBUTIONS, "distribution"):
            try:
                return self._distribution(call, place)
            except _Misfit as misfit:
                self.scope.report(
                    "bad-argument", misfit.message, f"write {_DISTRIBUTIONS[call.name]}", misfit.node
                )
        return None

    def _distribution(self, call: ast.Call, place: Place) -> Distribution | None:
        if call.name == "uniform":
            values = self._values(call.arguments, place)
            return None if values is None else Uniform(values)
        if call.name == "categorical":
            return Categorical(
                [self._pair(pair, (*place, "values", k)) for k, pair in enumerate(call.arguments)]
            )
        if call.name == "zipf":
            if len(call.arguments) < 2:
                raise _Misfit(call, "`zipf` needs its values and an exponent")
            (exponent,) = _bound(call, ["exponent"], 1, skip=len(call.arguments) - 1)
            values = self._values(call.arguments[:-1], place)
            return None if values is None else Zipf(values, self._number(exponent, (*place, "exponent")))
        if call.name == "once":
            base = self._base(_bound(call, ["base"], 1)[0], place)
            return Once(base) if base else None
        discount, strength, *rest = _bound(call, ["discount", "strength", "base"], 2)
        parameters = (
            self._number(discount, (*place, "discount")),
            self._number(strength, (*place, "strength")),
        )
        if not rest:
            return PitmanYor(*parameters)
        base = self._base(rest[0], place)
        return PitmanYor(*parameters, base) if base else None

    def _base(self, node: ast.Node, place: Place) -> Key | Distribution | None:
        if isinstance(node, ast.Call):
            return self.distribution(node, (*place, "base"))
        if not isinstance(node, ast.Symbol):
            raise _Misfit(node, "a base is a key or a distribution")
        self._mark((*place, "base"), node)
        return self.scope.symbol(Key, node)

    def _number(self, node: ast.Node, place: Place) -> Fraction:
        self._mark(place, node)
        return self.scope.number(_atom(node))

    def _value(self, node: ast.Node, place: Place) -> Index:
        self._mark(place, node)
        atom = _atom(node)
        if isinstance(atom, ast.Symbol):
            return atom.name
        return self.scope.integer(atom, "a value is a whole number or a feature value")

    def _pair(self, node: ast.Node, place: Place) -> tuple[Index, Fraction]:
        if not isinstance(node, ast.Pair):
            raise _Misfit(node, "each value needs a colon and its weight")
        return self._value(node.value, place), self.scope.number(_atom(node.weight))

    def _range(self, node: ast.Range) -> range:
        return range(self.scope.integer(_atom(node.low)), self.scope.integer(_atom(node.high)) + 1)

    def _values(self, nodes: Sequence[ast.Node], place: Place) -> Sequence[Index] | None:
        values: list[Index] = []
        for node in nodes:
            if isinstance(node, ast.Range):
                span = self._range(node)
                if len(nodes) == 1:
                    return span
                if not 0 < span.stop - span.start <= _MOST_LISTED:
                    raise _Misfit(node, f"a range beside other values has from 1 to {_MOST_LISTED:,} of them")
                values += span
            elif isinstance(node, ast.Symbol) and not node.indices and node.name not in self.scope.values:
                if node.name not in self.scope.features:
                    known = [*self.scope.features, *self.scope.values]
                    self.scope.undefined("feature", node, known, f"add `feature {node.name} = ...`")
                    return None
                values += self.scope.features[node.name]
            else:
                values.append(self._value(node, (*place, "values", len(values))))
        return values

    def stems(self, call: ast.Call) -> Stems | None:
        if not self._is_known(call, _STEMS, "stems"):
            return None
        try:
            if call.name == "listed":
                return Words(_texts(call.arguments))
            if call.name == "shortest":
                return self._shortest(call)
            return self._words(call) if call.name == "words" else self._syllables(call)
        except _Misfit as misfit:
            self.scope.report("bad-argument", misfit.message, f"write {_STEMS[call.name]}", misfit.node)
            return None

    def _syllables(self, call: ast.Call) -> Syllables:
        *lists, count = call.arguments or [call]
        if not lists or not isinstance(count, ast.Range | ast.Number | ast.Symbol):
            raise _Misfit(call, "`syllables` needs the syllables and then how many make a stem")
        span = self._range(count if isinstance(count, ast.Range) else ast.Range(count, count))
        return Syllables(_texts(lists), span.start, span.stop - 1)

    def _shortest(self, call: ast.Call) -> Syllables:
        lists, fewest = list(call.arguments), 1
        if lists and not isinstance(lists[-1], ast.Strings):
            fewest = self.scope.integer(_atom(lists.pop()))
        return Syllables(_texts(lists), fewest, fewest, shortest_first=True)

    def _words(self, call: ast.Call) -> Words | None:
        match call.arguments:
            case [ast.Strings([name])]:
                source = read_named_file(self.scope.source, name, self.encoding)
            case _:
                raise _Misfit(call, "`words` needs the name of one file, which has a word on each line")
        if isinstance(source, Diagnostic):
            self.scope.diagnostics.append(source)
            return None
        return Words([word for _, line in source.lines() if (word := normal(line.strip()))])

    def stem(self, call: ast.Call, place: Place) -> Stem | None:
        match call.arguments:
            case [ast.Symbol(indices=()) as word]:
                self._mark((*place, "word"), word)
                return Stem(call.name, self.scope.variable(word))
        hint = f"write `{call.name}(word)`, with `word` in the pattern"
        self.scope.report("bad-argument", "a stem is made from one variable", hint, call)
        return None


def _texts(nodes: Sequence[ast.Node]) -> list[str]:
    texts = []
    for node in nodes:
        if not isinstance(node, ast.Strings):
            raise _Misfit(node, "this goes in double quotes")
        texts += [string.text for string in node.strings]
    return texts


def _atom(node: ast.Node) -> ast.Number | ast.Symbol:
    if isinstance(node, ast.Number) or (isinstance(node, ast.Symbol) and not node.indices):
        return node
    raise _Misfit(node, "a number or a name is needed here")


def _bound(call: ast.Call, names: list[str], required: int, skip: int = 0) -> list[ast.Node]:
    """Return a call's arguments in the order of their names, whether given by position or by keyword."""
    found: dict[str, ast.Node] = {}
    for position, argument in enumerate(call.arguments[skip:]):
        if isinstance(argument, ast.Keyword):
            name = argument.name.name
        else:
            name = names[position] if position < len(names) else ""
        if name not in names or name in found:
            raise _Misfit(argument)
        found[name] = argument.value if isinstance(argument, ast.Keyword) else argument
    for name in names[:required]:
        if name not in found:
            raise _Misfit(call, f"`{call.name}` needs its {name}")
    return [found[name] for name in names if name in found]
