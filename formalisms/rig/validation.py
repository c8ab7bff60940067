"""What must hold of a WRIG's parts before it means anything."""

from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError

from formalisms.core.errors import Fault, Place, suggestion
from formalisms.core.names import Defined
from formalisms.core.numbers import ONE
from formalisms.core.symbols import ANY, MAX_INDEX, Indexed, Key, Nonterminal, Term, Variable
from formalisms.rig.decay import MAX_DECAY_DEPTH, deepest
from formalisms.rig.distributions import MAX_ZIPF_VALUES, Categorical, Fixed, Once, PitmanYor, Row, Zipf
from formalisms.rig.grammar import WRIG, uncovered_key
from formalisms.rig.rules import HEAD, Rule
from formalisms.rig.voicebox import MAX_SYLLABLES, Stem, Syllables

MAX_ARITY = 64
"""The most indices of a symbol, and the most draws of a rule."""
MAX_BASES = 100
_MAX_PARAMETER = 1e100


def faults(grammar: WRIG) -> list[Fault]:
    """Return every fault that shows without sorts or weights. A nonterminal with no rules is none."""
    return list(grammar.derived(_faults))


def _faults(grammar: WRIG) -> list[Fault]:
    return list(_Validator(grammar).run())


def _out_of_range(message: str, hint: str, place: Place) -> Fault:
    return Fault("out-of-range", message, hint, (place,))


class _Validator:
    def __init__(self, grammar: WRIG) -> None:
        self.grammar = grammar
        self.keys = Defined(grammar.table.families)

    def run(self) -> Iterator[Fault]:
        grammar = self.grammar
        if grammar.weights not in ("relative", "absolute"):
            yield _out_of_range("weights are `relative` or `absolute`", "choose one", ("weights",))
        if not grammar.start.is_ground:
            message = f"the start symbol `{grammar.start}` is not ground"
            hint = "begin with a rule that draws its indices, or name another with `start`"
            yield Fault("open-start", message, hint, (("start",),))
        yield from self.pattern(grammar.start, ("start",))
        rules = grammar.rules
        is_sound = not any(any(self.variables(rules[n], ("rules", n))) for n in rules.distinct)
        suspects = set(() if is_sound else rules.indexed)
        for number, rule in enumerate(rules):
            if rule.labels or rule.flips or rule.draws or rule.decay is not ONE or rule.weight.numerator < 0:
                yield from self.rule(rule, ("rules", number))
            if number in suspects:
                yield from self.variables(rule, ("rules", number))
        for number, row in enumerate(grammar.distributions):
            yield from self.row(row, ("distributions", number))
        yield from self.base_cycles()
        yield from self.voicebox()

    def index(self, term: Term, place: Place) -> Iterator[Fault]:
        if isinstance(term, int) and not 0 <= term <= MAX_INDEX:
            yield _out_of_range(f"the index {term} is out of range", f"use 0 to {MAX_INDEX}", place)
        elif isinstance(term, str) and term not in self.grammar.feature_of:
            hint = suggestion(term, self.grammar.feature_of, "list it in a feature")
            yield Fault("undefined-value", f"`{term}` is not a value of any feature", hint, (place,))

    def pattern(self, symbol: Indexed, place: Place) -> Iterator[Fault]:
        if len(symbol.indices) > MAX_ARITY:
            yield _out_of_range(f"`{symbol.name}` has too many indices", f"the limit is {MAX_ARITY}", place)
        for position, term in enumerate(symbol.indices):
            yield from self.index(term, (*place, "indices", position))

    def use(
        self, symbol: Indexed, bound: Collection[Variable], place: Place, drawn: Collection[Variable] = ()
    ) -> Iterator[Fault]:
        """Check a symbol on a right side, or a key, in which the `drawn` variables may not stand."""
        yield from self.pattern(symbol, place)
        for position, term in enumerate(symbol.indices):
            here = ((*place, "indices", position),)
            if term is ANY:
                hint = "put a variable or a value here"
                yield Fault("misplaced-wildcard", "`_` may stand only on a left side", hint, here)
            elif isinstance(term, Variable) and term not in bound:
                if term in drawn:
                    hint = f"draw `{term}` in one rule, and pass it to a second rule that uses this key"
                    yield Fault("drawn-variable-in-key", f"a key cannot hold the drawn `{term}`", hint, here)
                else:
                    yield self.unbound(term, bound, here[0])

    def unbound(self, variable: Variable, bound: Collection[Variable], place: Place) -> Fault:
        names = [*map(str, bound), *self.grammar.feature_of]
        hint = "put it on the left side"
        if place[0] == "rules" and place[2] == "items":
            hint += f", or draw it with `where {variable} ~ KEY`"
        message = f"`{variable}` is neither a bound variable nor a feature value"
        return Fault("unbound-variable", message, suggestion(variable.name, names, hint), (place,))

    def rule(self, rule: Rule, place: Place) -> Iterator[Fault]:
        if rule.weight.numerator < 0:
            yield _out_of_range("a weight cannot be negative", "use 0 or more", (*place, "weight"))
        if rule.decay is not ONE and rule.decay != 1:
            if not 0 < rule.decay < 1:
                yield _out_of_range("a decay must be above 0 and at most 1", "try 0.5", (*place, "decay"))
            elif deepest(rule.decay) > MAX_DECAY_DEPTH:
                message = f"this decay needs more than {MAX_DECAY_DEPTH:,} levels of depth"
                yield _out_of_range(message, "use at most 0.991, or leave it out", (*place, "decay"))
        if len(rule.draws) > MAX_ARITY:
            yield _out_of_range("this rule has too many draws", f"the limit is {MAX_ARITY}", place)
        if rule.labels:
            yield from self.labels(rule, place)
        for number, flip in enumerate(rule.flips):
            if flip.order is not None and sorted(flip.order) != list(range(1, len(rule.items) + 1)):
                message = f"this is not an order of the rule's {len(rule.items)} items"
                hint = f"give each of the numbers 1 to {len(rule.items)} once"
                yield Fault("bad-order", message, hint, ((*place, "flips", number),))

    def labels(self, rule: Rule, place: Place) -> Iterator[Fault]:
        if len(rule.labels) != len(rule.items):
            yield Fault("bad-labels", "labels and items differ in number", "use None for no label", (place,))
        if rule.labels.count(HEAD) > 1:
            heads = [(*place, "items", k) for k, label in enumerate(rule.labels) if label == HEAD]
            hint = "give all but one of them a relation instead"
            yield Fault("two-heads", "a rule has one head", hint, tuple(reversed(heads)))

    def variables(self, rule: Rule, place: Place) -> Iterator[Fault]:
        matched = rule.lhs.variables
        drawn = [draw.variable for draw in rule.draws]
        yield from self.pattern(rule.lhs, (*place, "lhs"))
        for number, draw in enumerate(rule.draws):
            here = (*place, "draws", number)
            if draw.variable in matched:
                left = (*place, "lhs", "indices", rule.lhs.indices.index(draw.variable))
                message = f"`{draw.variable}` is both matched on the left side and drawn"
                yield Fault("drawn-variable-on-left", message, "rename one", ((*here, "variable"), left))
            elif (first := drawn.index(draw.variable)) < number:
                places = (*here, "variable"), (*place, "draws", first, "variable")
                yield Fault("duplicate-draw", f"`{draw.variable}` is drawn twice", "rename one", places)
            yield from self.use(draw.key, matched, (*here, "key"), drawn)
            yield from self.key(draw.key, (*here, "key"))
        for number, item in enumerate(rule.items):
            if isinstance(item, Nonterminal):
                yield from self.use(item, [*matched, *drawn], (*place, "items", number))

    def key(self, key: Key, place: Place) -> Iterator[Fault]:
        if key.signature not in self.grammar.table.families:
            yield self.keys.missing(key.signature, "distribution", f"add `dist {key} = ...`", place)
        elif not self.grammar.table.candidates(key):
            yield uncovered_key(key, place)

    def row(self, row: Row, place: Place) -> Iterator[Fault]:
        yield from self.pattern(row.key, (*place, "key"))
        place = (*place, "distribution")
        for layer in row.layers():
            if isinstance(layer, Key):
                yield from self.use(layer, row.key.variables, place)
                yield from self.key(layer, place)
            elif isinstance(layer, Fixed):
                yield from self.fixed(layer, place)
            elif isinstance(layer, PitmanYor):
                if not 0 <= layer.discount < 1:
                    message = "a discount must be at least 0 and below 1"
                    yield _out_of_range(message, "the order is (discount, strength)", (*place, "discount"))
                elif not -layer.discount < layer.strength <= _MAX_PARAMETER:
                    message = f"a strength must be above minus the discount, and at most {_MAX_PARAMETER:g}"
                    yield _out_of_range(message, "any positive strength will do", (*place, "strength"))
            elif not self.is_fixed(layer):
                hint = "use `uniform`, `categorical` or `zipf`"
                yield Fault(
                    "unfixed-base", "`once` needs a base with fixed weights", hint, ((*place, "base"),)
                )
            place = (*place, "base")

    def is_fixed(self, once: Once) -> bool:
        if not isinstance(once.base, Key):
            return isinstance(once.base, Fixed)
        rows = self.grammar.table.candidates(once.base)
        return all(isinstance(self.grammar.distributions[row].distribution, Fixed) for row in rows)

    def fixed(self, distribution: Fixed, place: Place) -> Iterator[Fault]:
        values: Sequence[Term] = distribution.values
        if not values:
            yield _out_of_range("this distribution has no values", "a range runs from low to high", place)
            return
        if isinstance(values, range):
            if wrong := [*self.index(values[0], place), *self.index(values[-1], place)]:
                yield wrong[-1]
                return
        else:
            for number, value in enumerate(values):
                yield from self.index(value, (*place, "values", number))
        if isinstance(distribution, Categorical):
            weights = [weight for _, weight in distribution.weights]
            if min(weights) < 0 or not any(weights):
                yield _out_of_range("weights cannot be negative or all zero", "use positive weights", place)
        elif isinstance(distribution, Zipf):
            if not 0 <= distribution.exponent <= _MAX_PARAMETER:
                message = f"an exponent must be from 0 to {_MAX_PARAMETER:g}"
                yield _out_of_range(message, "try 1", (*place, "exponent"))
            if len(values) > MAX_ZIPF_VALUES:
                hint = f"the limit is {MAX_ZIPF_VALUES:,}; `pitman_yor` gives an open class"
                yield _out_of_range(f"`zipf` over {len(values):,} values is too large", hint, place)

    def base_cycles(self) -> Iterator[Fault]:
        rows, bases = self.grammar.distributions, self.grammar.table.bases()
        while True:
            try:
                if self.grammar.table.most_layers(bases) > MAX_BASES:
                    hint = f"the limit is {MAX_BASES} forms and keys in a chain"
                    yield _out_of_range("bases go too deep", hint, ("distributions", 0, "key"))
                return
            except CycleError as error:
                cycle = error.args[1][::-1]
            message = "these bases form a cycle: " + " -> ".join(f"`{rows[number].key}`" for number in cycle)
            places = tuple(("distributions", number, "key") for number in cycle[1:])
            yield Fault("base-cycle", message, "leave the base out of one of them", places)
            del bases[cycle[0]]

    def voicebox(self) -> Iterator[Fault]:
        grammar = self.grammar
        for name, stems in grammar.stems.items():
            here = ("stems", name)
            texts = stems.syllables if isinstance(stems, Syllables) else stems.words
            if not texts or "" in texts:
                yield _out_of_range(f"`{name}` has nothing to make stems of", "list non-empty strings", here)
            if isinstance(stems, Syllables) and not 1 <= stems.fewest <= stems.most <= MAX_SYLLABLES:
                hint = f"give a range within 1..{MAX_SYLLABLES}"
                yield _out_of_range("this is not a possible number of syllables", hint, here)
            for number, rule in enumerate(stems.spelling):
                if not rule.result:
                    message = "a spelling rule must leave some letter, so that no token vanishes"
                    hint = 'take in a letter beside the join, as in `"e" + "ing" = "ing"`'
                    yield _out_of_range(message, hint, (*here, "spelling", number, "result"))
        for number, voice in enumerate(grammar.voices):
            yield from self.pattern(voice.pattern, ("voices", number, "pattern"))
            for position, piece in enumerate(voice.pieces):
                place = ("voices", number, "pieces", position)
                if isinstance(piece, Stem):
                    if piece.stems not in grammar.stems:
                        hint = suggestion(piece.stems, grammar.stems, f"add `stems {piece.stems} = ...`")
                        yield Fault("undefined-stems", f"no stems are named `{piece.stems}`", hint, (place,))
                    if piece.word not in voice.pattern.variables:
                        yield self.unbound(piece.word, voice.pattern.variables, (*place, "word"))
