"""Between tree grammars and tuple grammars, keeping derivations and weights."""

from itertools import product

from formalisms.cftg.grammar import CFTG, TreeRule
from formalisms.cftg.terms import Term, children_of, parameters, term
from formalisms.core.errors import Fault, GrammarError, WrigError
from formalisms.core.names import Namer
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.mcfg.binary import sequenced, well_nested
from formalisms.mcfg.grammar import MCFG, Child, Part, TupleRule, child_variables
from formalisms.mcfg.nesting import MAX_COPIES

OPEN, LEAF, CLOSE = "(", " ", ")"
"""The first character of each token, where a tree is spelled as a string."""
_Order = tuple[int, ...]
"""Which argument lies in each gap between a nonterminal's components."""


def to_mcfg(grammar: CFTG, whole_trees: bool = False) -> MCFG:
    """Return the well-nested grammar of the strings, or of the trees spelled with brackets."""
    flat, _ = traced_mcfg(grammar, whole_trees)
    return flat.reduced() if whole_trees or not all(rule.is_footed for rule in grammar.rules) else flat


def traced_mcfg(grammar: CFTG, whole_trees: bool) -> tuple[MCFG, list[int]]:
    """Return that grammar before it is reduced, and the number of the rule that each of its own comes from.

    In a footed grammar all arguments lie in one gap. Otherwise each has its own, and a nonterminal is split by
    the order in which they come.
    """
    grammar.check()
    if not whole_trees and all(rule.is_footed for rule in grammar.rules):
        rules = [_flattened(rule, None, whole_trees)[1] for rule in grammar.rules]
        return MCFG(rules, start=grammar.start, weights=grammar.weights), list(range(len(rules)))
    chances, namer = grammar.rule_probabilities(), Namer(rule.name for rule in grammar.rules)
    proper, origins = grammar.reweighted(chances, "relative"), list(chances)
    names: dict[str, dict[_Order, str]] = {rule.name: {} for rule in proper.rules}
    found: dict[tuple[int, tuple[_Order, ...]], TupleRule] = {}
    known = -1
    while known < (known := len(found)):
        for number, rule in enumerate(proper.rules):
            below = [item.name for item in rule.items if isinstance(item, Nonterminal)]
            for orders in product(*(list(names[name]) for name in below)):
                if (number, orders) not in found:
                    chosen = [(names[name][order], order) for name, order in zip(below, orders, strict=True)]
                    order, flat = _flattened(rule, chosen, whole_trees)
                    if order not in (own := names[rule.name]):
                        own[order] = namer.fresh(rule.name) if own else rule.name
                    found[number, orders] = TupleRule(own[order], flat.components, flat.children, rule.weight)
                if len(found) > len(proper.rules) + MAX_COPIES:
                    raise WrigError(f"`{rule}` permutes its arguments in more than {MAX_COPIES:,} ways")
    keys = sorted(found)
    flat_grammar = MCFG([found[key] for key in keys], start=grammar.start, weights="absolute")
    return flat_grammar, [origins[number] for number, _ in keys]


def _flattened(
    rule: TreeRule, chosen: list[tuple[str, _Order]] | None, whole_trees: bool
) -> tuple[_Order, TupleRule]:
    children: list[Child] = []

    def flat(node: Term) -> list[Part | int]:
        label, below = node.label, children_of(node)
        if isinstance(label, Variable):
            return [k] if (k := rule.variables.index(label)) == 0 or chosen is not None else []
        if isinstance(label, Terminal):
            inner = [part for child in below for part in flat(child)]
            if whole_trees:
                return (
                    [Terminal(OPEN + label.text), *inner, Terminal(CLOSE)]
                    if below
                    else [Terminal(LEAF + label.text)]
                )
            return inner if below or not label.text else [label]
        name, order = (label.name, (0,) * bool(below)) if chosen is None else chosen[len(children)]
        children.append(child := Child(name, child_variables(len(children), len(order) + 1)))
        arguments = [flat(each) for each in below]
        gaps = (
            [[part for each in arguments for part in each]]
            if chosen is None
            else [arguments[k] for k in order]
        )
        return [
            child.variables[0],
            *(p for gap, v in zip(gaps, child.variables[1:], strict=False) for p in (*gap, v)),
        ]

    order, components = [], list[list[Part]]([[]])
    for part in flat(rule.rhs):
        if isinstance(part, int):
            order.append(part)
            components.append([])
        else:
            components[-1].append(part)
    return tuple(order), TupleRule(rule.name, components, children, rule.weight)


def to_cftg(grammar: MCFG) -> CFTG:
    """Return a footed grammar with the strings of a head grammar. A node's label is its rule's nonterminal."""
    wide = [k for k, rule in enumerate(grammar.rules) if len(rule.components) > 2]
    if wide:
        message = f"`{grammar.rules[wide[0]]}` has more than two components"
        hint = "a footed tree grammar has dimension 2; `reduce --max-dimension 2` leaves such rules out"
        raise GrammarError(Fault("too-wide", message, hint, tuple(("rules", number) for number in wide)))
    rules = well_nested(grammar, "has a footed tree grammar").rules
    return CFTG(map(_nested, rules), start=grammar.start, weights=grammar.weights)


def _nested(rule: TupleRule) -> TreeRule:
    label, variables = Terminal(rule.name), parameters(len(rule.components) - 1)
    stack: list[list[Term]] = [[]]

    def joined(nodes: list[Term]) -> Term:
        return term(label, *nodes) if len(nodes) > 1 else nodes[0] if nodes else term(Terminal(""))

    for part in sequenced(rule):
        if part is None:
            stack[-1].append(term(label, *map(term, variables)))
        elif isinstance(part, Terminal):
            stack[-1].append(term(part))
        else:
            child = rule.children[rule.owners[part][0]]
            if part != child.variables[-1]:
                stack.append([])
            else:
                arguments = [joined(stack.pop())] if len(child.variables) == 2 else []
                stack[-1].append(term(Nonterminal(child.name), *arguments))
    return TreeRule(rule.name, variables, joined(stack[0]), rule.weight)
