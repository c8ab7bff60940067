"""From rules of trees to rules of items, each with its relation to the head."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from attrs import evolve, frozen

from formalisms.rig.rules import HEAD
from grammar_lang.diagnostics import Mistake
from grammar_lang.foreign.testperanto.file import Label, Node, TreeRule, is_variable
from grammar_lang.source import Span

_MOST_INLINED = 2000


@frozen
class State:
    label: Label


@frozen
class Call:
    """A voicebox's code with its features. The code `verbatim` has one, a word that may hold variables."""

    code: Label
    features: tuple[tuple[str, Label], ...]

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(part for _, value in self.features for part in value if is_variable(part)))


Item = State | Call | str
Items = tuple[tuple[str | None, Item], ...]
VERBATIM = ("verbatim",)


@frozen
class FlatRule:
    lhs: Label
    items: Items
    draws: Mapping[str, Label]
    weight: str
    decay: str
    span: Span
    flip: tuple[int, tuple[int, ...]] | None = None
    """A switch, and the order of the items from 1 when it is on."""
    condition: tuple[int, bool] | None = None


def _is_call(node: Node) -> bool:
    return node.label[0].startswith("@") and bool(node.children)


def _replaced(node: Node, old: Node, new: Node) -> Node:
    return (
        new if node is old else Node(node.label, tuple(_replaced(child, old, new) for child in node.children))
    )


def _renamed(node: Node, names: Mapping[str, str]) -> Node:
    return Node(
        tuple(names.get(part, part) for part in node.label), tuple(_renamed(c, names) for c in node.children)
    )


def _unwrapped(node: Node) -> Node:
    return node.children[0] if node.label == ("X",) and len(node.children) == 1 else node


class Flattener:
    def __init__(self, rules: Sequence[TreeRule]) -> None:
        self.warnings: list[Mistake] = []
        self._by_state: dict[tuple[str, int], list[TreeRule]] = {}
        for rule in rules:
            self._by_state.setdefault((rule.lhs[0], len(rule.lhs)), []).append(rule)
        self._pending, self._inlined, self._fresh = list(rules), set[str](), count(1)

    def rules(self) -> list[FlatRule]:
        """A state that served only to give a call its features is left out."""
        found = [flat for rule in self._pending for flat in self._rule(rule)]
        called = {item.label[0] for rule in found for _, item in rule.items if isinstance(item, State)}
        return [rule for rule in found if rule.lhs[0] not in self._inlined - called]

    def _rule(self, rule: TreeRule) -> Iterator[FlatRule]:
        plain = FlatRule(
            rule.lhs, self._items(rule.rhs, rule), rule.draws, rule.weight, rule.decay, rule.span
        )
        if rule.alt is None or rule.switch is None:
            yield plain
            return
        other = evolve(plain, lhs=rule.alt[0], items=self._items(rule.alt[1], rule))
        if other == plain:
            yield plain
        elif other.lhs == plain.lhs and (order := _order(plain.items, other.items)):
            yield evolve(plain, flip=(rule.switch, order))
        else:
            yield from (
                evolve(plain, condition=(rule.switch, False)),
                evolve(other, condition=(rule.switch, True)),
            )

    def _items(self, node: Node, rule: TreeRule) -> Items:
        """A node whose children include a `head` is a phrase, in which each other child names its relation."""
        if _is_call(node):
            return ((None, self._call(node, rule)),)
        if not node.children:
            item = State(node.label) if node.is_state else _word(node.label)
            return () if item == "*eps*" else ((None, item),)
        is_phrase = any(child.label == (HEAD,) and child.children for child in node.children)
        items: list[tuple[str | None, Item]] = []
        for child in node.children:
            inner = list(self._items(child, rule))
            names = is_phrase and child.children and not _is_call(child)
            relation = ".".join(child.label) if names else "dep" if is_phrase else None
            labels = [label for label, _ in inner]
            if relation and inner:
                head = labels.index(HEAD) if HEAD in labels else 0
                inner[head] = relation, inner[head][1]
            if relation not in (None, HEAD) and len(inner) > 1 and HEAD in labels:
                message = f"the dependents within `{relation}` are attached to the head of the whole rule"
                self.warnings.append(Mistake("nested-phrase", message, "give that phrase a state", rule.span))
            items += inner
        heads = [k for k, (label, _) in enumerate(items) if label == HEAD]
        return tuple(
            ("dep", item) if k in heads[1:] else (label, item) for k, (label, item) in enumerate(items)
        )

    def _call(self, node: Node, rule: TreeRule) -> Item:
        while state := next((inner for inner in node.walk() if inner.is_state), None):
            self._inlined.add(state.label[0])
            if (own := self._by_state.get((state.label[0], len(state.label)))) is None:
                message = f"no rule rewrites `{'.'.join(state.label)}`, which a voicebox call holds"
                raise Mistake("undefined-nonterminal", message, "give it a rule", rule.span)
            if (copied := _copied(state.label, own)) is None:
                return self._chosen(node, state, own, "#" in rule.lhs[0])
            node = _replaced(node, state, copied)
        code = node.label[0][1:], *node.label[1:]
        if code == VERBATIM and len(node.children) == 1 and not node.children[0].children:
            return _word(node.children[0].label)
        if any(len(child.children) != 1 or child.children[0].children for child in node.children):
            message = f"a child of `{'.'.join(node.label)}` is not a feature over one value"
            raise Mistake("bad-entry", message, "write each as `(COUNT sng)`", rule.span)
        return Call(code, tuple((".".join(child.label), child.children[0].label) for child in node.children))

    def _chosen(self, call: Node, state: Node, own: Sequence[TreeRule], is_second: bool) -> State:
        """Return a new state that makes the choice of a state within a call, and then the call."""
        parts = (part for inner in call.walk() if inner is not state for part in inner.label)
        outer = {part: f"$y_{next(self._fresh)}" for part in dict.fromkeys(filter(is_variable, parts))}
        name, marker = f"$q{call.label[0][1:]}_{state.label[0][2:]}#{next(self._fresh)}", ("$q",)
        frame = _renamed(_replaced(call, state, Node(marker)), outer)
        hole = next(inner for inner in frame.walk() if inner.label == marker)

        def sides(lhs: Label, rhs: Node) -> tuple[Label, Node]:
            return (name, *outer.values(), *lhs[1:]), _replaced(frame, hole, _unwrapped(rhs))

        for rule in own:
            # A second state of one call would be reached a level deeper than it is written.
            if next(self._fresh) > _MOST_INLINED or (is_second and rule.decay != "1"):
                message = "the states within this voicebox call go too deep"
                raise Mistake(
                    "too-deep", message, "choose the features first, and pass them as indices", rule.span
                )
            lhs, rhs = sides(rule.lhs, rule.rhs)
            self._pending.append(evolve(rule, lhs=lhs, rhs=rhs, alt=sides(*rule.alt) if rule.alt else None))
        return State((name, *outer, *state.label[1:]))


def _word(label: Label) -> Call | str:
    return Call(VERBATIM, (("WORD", label),)) if any(map(is_variable, label)) else ".".join(label)


def _copied(state: Label, rules: Sequence[TreeRule]) -> Node | None:
    """Return the feature that a state of one index gives, if each of its rules only copies that index."""
    feature = _unwrapped(rules[0].rhs).label
    copies = (
        not (rule.draws or rule.alt) and _unwrapped(rule.rhs) == Node(feature, (Node(rule.lhs[1:]),))
        for rule in rules
    )
    return Node(feature, (Node(state[1:]),)) if len(state) == 2 and all(copies) else None


def _order(items: Items, others: Items) -> tuple[int, ...] | None:
    """Return the places from 1 at which some items hold the others, if those are the same items."""
    left, order = dict(enumerate(items, 1)), []
    for other in others:
        if (place := next((k for k, item in left.items() if item == other), None)) is None:
            return None
        order.append(place)
        del left[place]
    return None if left else tuple(order)


def staged(rules: Sequence[FlatRule]) -> list[FlatRule]:
    """Return rules in which no key holds a variable of the same rule's draws, which a second rule then makes.

    That rule is a level deeper. So where depth matters, every rule gets as many stages, and decays their root.
    """
    stages = [_stages(rule) for rule in rules]
    most = max(map(len, stages))
    padded = most > 1 and any(rule.decay != "1" for rule in rules)
    found = []
    for number, (rule, own) in enumerate(zip(rules, stages, strict=True)):
        if padded:
            own += [{}] * (most - len(own))
            rule = evolve(
                rule, decay=repr(max(float(rule.decay), 0) ** (1 / most)) if rule.decay != "1" else "1"
            )
        known = list(dict.fromkeys(filter(is_variable, rule.lhs)))
        for k, draws in enumerate(own[:-1], 2):
            known += draws
            state = State((f"{rules[number].lhs[0]}_{k}#{number}", *known))
            found.append(evolve(rule, items=((None, state),), draws=draws, flip=None))
            rule = evolve(rule, lhs=state.label, weight="1", decay="1")
        found.append(evolve(rule, draws=own[-1]))
    return found


def _stages(rule: FlatRule) -> list[dict[str, Label]]:
    stages: list[dict[str, Label]] = [{}]
    for variable, key in rule.draws.items():
        if stages[-1].keys() & set(key):
            stages.append({})
        stages[-1][variable] = key
    return stages
