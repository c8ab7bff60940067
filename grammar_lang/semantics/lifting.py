"""From typed rule objects back to statements: the inverse of lowering."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import groupby

from formalisms.core.filled import Filled
from formalisms.core.numbers import ONE
from formalisms.core.symbols import ANY, Index, Indexed, Key, Nonterminal, Symbol, Term, Terminal, Variable
from formalisms.rig.distributions import Categorical, Distribution, Once, PitmanYor, Uniform
from formalisms.rig.grammar import WRIG
from formalisms.rig.rules import Rule
from formalisms.rig.voicebox import Spelling, Stem, Stems, Syllables
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import number_text, ratio_text


def lift(grammar: WRIG, name: str | None = None) -> list[ast.Statement]:
    """Return statements that need no other file. A nonterminal without rules gets one of weight 0."""
    return list(_Lifter(grammar).statements(name))


def _number(value: Fraction | int) -> ast.Number:
    return ast.Number(number_text(value))


def _strings(texts: Iterable[str]) -> ast.Strings:
    return ast.Strings(tuple(map(ast.String, texts)))


def _value(value: Index) -> ast.Number | ast.Symbol:
    return ast.Symbol(value) if isinstance(value, str) else _number(value)


class _Lifter:
    def __init__(self, grammar: WRIG) -> None:
        self.grammar = grammar
        self.symbol = cache(self._symbol)
        self.weights = Filled[tuple[int, int], ast.Number | None](
            lambda ratio: None if ratio == (1, 1) else ast.Number(ratio_text(*ratio))
        )

    def statements(self, name: str | None) -> Iterator[ast.Statement]:
        grammar = self.grammar
        if name:
            yield ast.Header(ast.Name(name))
        if not grammar.rules or grammar.start != grammar.rules[0].lhs:
            yield ast.Start(self.symbol(grammar.start))
        if grammar.weights == "absolute":
            yield ast.Weights(ast.Name("absolute"))
        if grammar.lexicon:
            yield ast.Lexicon(_number(grammar.lexicon))
        yield from (ast.Switch(ast.Name(switch)) for switch in grammar.all_switches)
        for feature, values in grammar.features.items():
            yield ast.Feature(ast.Name(feature), tuple(map(ast.Name, values)))
        yield from (
            ast.Dist(self.symbol(r.key), self.distribution(r.distribution)) for r in grammar.distributions
        )
        for lhs, rules in groupby([*grammar.rules, *self.dead_ends()], key=lambda rule: rule.lhs):
            yield ast.Rules(self.symbol(lhs), tuple(map(self.alternative, rules)))
        yield from (ast.Stems(ast.Name(key), _stems(source)) for key, source in grammar.stems.items())
        yield from _spelling(grammar.stems)
        for voice in grammar.voices:
            yield ast.Voice(self.symbol(voice.pattern), tuple(map(self.piece, voice.pieces or ("",))))

    def dead_ends(self) -> Iterator[Rule]:
        grammar = self.grammar
        defined = grammar.defined
        for name, arity in grammar.rules.called:
            if (name, arity) not in defined and not grammar.speaker:
                yield Rule(Nonterminal(name, [ANY] * arity), [], 0)

    def variable(self, variable: Variable) -> ast.Name:
        name = variable.name
        while name in self.grammar.feature_of:
            name += "_"
        return ast.Name(name)

    def term(self, term: Term) -> ast.Name | ast.Number | ast.Wildcard:
        if isinstance(term, Variable):
            return self.variable(term)
        return (
            ast.Name(term)
            if isinstance(term, str)
            else _number(term)
            if isinstance(term, int)
            else ast.Wildcard()
        )

    def _symbol(self, symbol: Indexed) -> ast.Symbol:
        return ast.Symbol(symbol.name, tuple(map(self.term, symbol.indices)))

    def item(self, item: Symbol) -> ast.Symbol | ast.String:
        return ast.String(item.text) if isinstance(item, Terminal) else self.symbol(item)

    def piece(self, piece: str | Stem) -> ast.String | ast.Call:
        if isinstance(piece, str):
            return ast.String(piece)
        return ast.Call(piece.stems, (ast.Symbol(self.variable(piece.word).name),))

    def alternative(self, rule: Rule) -> ast.Alternative:
        items = tuple(map(self.item, rule.items)) or (ast.String(""),)
        weight = self.weights[rule.weight.as_integer_ratio()]
        if not (rule.labels or rule.draws or rule.flips or rule.conditions) and rule.decay is ONE:
            return ast.Alternative(items, (), weight)
        return ast.Alternative(
            items,
            tuple([ast.Name(label) if label else None for label in rule.labels]),
            weight,
            None if rule.decay == 1 else _number(rule.decay),
            tuple([ast.Draw(self.variable(draw.variable), self.symbol(draw.key)) for draw in rule.draws]),
            tuple(
                [ast.Flip(ast.Name(f.switch), tuple(map(_number, f.order or ())) or None) for f in rule.flips]
            ),
            tuple([ast.Condition(ast.Name(c.switch), c.on) for c in rule.conditions]),
        )

    def base(self, base: Key | Distribution) -> ast.Symbol | ast.Call:
        return self.symbol(base) if isinstance(base, Key) else self.distribution(base)

    def distribution(self, form: Distribution) -> ast.Call:
        if isinstance(form, Once):
            return ast.Call("once", (self.base(form.base),))
        if isinstance(form, PitmanYor):
            base = [ast.Keyword(ast.Name("base"), self.base(form.base))] if form.base else []
            return ast.Call("pitman_yor", (_number(form.discount), _number(form.strength), *base))
        if isinstance(form, Categorical):
            return ast.Call("categorical", tuple(ast.Pair(_value(v), _number(w)) for v, w in form.weights))
        over = form.over
        values = (
            [ast.Range(_value(over[0]), _value(over[-1]))] if isinstance(over, range) else map(_value, over)
        )
        if isinstance(form, Uniform):
            return ast.Call("uniform", tuple(values))
        return ast.Call("zipf", (*values, _number(form.exponent)))


def _stems(source: Stems) -> ast.Call:
    if isinstance(source, Syllables) and source.shortest_first:
        return ast.Call("shortest", (_strings(source.syllables), _number(source.fewest)))
    if isinstance(source, Syllables):
        counts = ast.Range(_number(source.fewest), _number(source.most))
        return ast.Call("syllables", (_strings(source.syllables), counts))
    return ast.Call("listed", (_strings(source.words),))


def _spelling(sources: Mapping[str, Stems]) -> Iterator[ast.Spell]:
    """Sources with the same rules share their statements."""
    names: dict[tuple[Spelling, ...], list[ast.Name]] = {}
    for name, source in sources.items():
        names.setdefault(source.spelling, []).append(ast.Name(name))
    for rules, own in names.items():
        for rule in rules:
            end, beginning, result = map(ast.String, (rule.end, rule.beginning, rule.result))
            yield ast.Spell(tuple(own), end, beginning, result, _strings(rule.after).strings)
