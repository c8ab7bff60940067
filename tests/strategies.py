"""Random grammars."""

from fractions import Fraction
from itertools import pairwise

from hypothesis import strategies as st

from formalisms.cftg.terms import parameters
from formalisms.mcfg.grammar import child_variables
from wrig import (
    ANY,
    CFTG,
    MCFG,
    WCFG,
    WRIG,
    Categorical,
    Child,
    Condition,
    Flip,
    Key,
    Nonterminal,
    Once,
    Row,
    Rule,
    Terminal,
    TreeRule,
    TupleRule,
    Uniform,
    Variable,
    Voice,
    Zipf,
    term,
)

INDICES = (0, 1, 2)
indices = st.sampled_from(INDICES)
weights = st.sampled_from(
    [Fraction(1), Fraction(1, 2), Fraction(1, 5), Fraction(3, 10), Fraction(2), Fraction(0)]
)
terminals = st.sampled_from(["a", "b", "a", ""]).map(Terminal)
modes = st.sampled_from(["relative", "absolute"])


@st.composite
def wcfgs(draw, mode=modes):
    """Small grammars with every nuisance: empty rules, unary cycles, dead ends, long and duplicate rules."""
    names = [Nonterminal(name) for name in "SABC"[: draw(st.integers(1, 4))]]
    items = st.lists(st.sampled_from(names) | terminals, min_size=1, max_size=3)
    rules = []
    for name in names:
        if draw(st.integers(0, 9)) < 9:
            rules.append(Rule(name, [draw(terminals)], draw(weights)))
        for _ in range(draw(st.integers(0, 3))):
            rules.append(
                Rule(name, draw(items | st.lists(terminals, min_size=5, max_size=5)), draw(weights) / 2)
            )
    return WCFG(rules, start=names[0], weights=draw(mode))


fixed_distributions = st.one_of(
    st.lists(indices, min_size=1, max_size=3).map(Uniform),
    st.just(Uniform(range(3))),
    st.just(Zipf(range(3), 1)),
    st.lists(st.tuples(indices, st.integers(1, 3)), min_size=1, max_size=3).map(Categorical),
)
distributions = fixed_distributions | fixed_distributions.map(Once)


@st.composite
def distribution_rows(draw):
    return [
        Row(Key("D"), draw(distributions)),
        *(Row(Key("K", [k]), draw(distributions)) for k in draw(st.lists(indices, max_size=2))),
        Row(Key("K", [Variable("v")]), draw(distributions)),
    ]


@st.composite
def indexed_rules(draw, name, arity, callable_signatures):
    left = st.sampled_from([Variable("x"), Variable("y"), ANY]) | indices
    lhs = Nonterminal(name, draw(st.lists(left, min_size=arity, max_size=arity)))
    keys = st.sampled_from([Key("D"), *(Key("K", [term]) for term in (*lhs.variables, 0))])
    draws = {Variable(z): draw(keys) for z in ["z", "w"][: draw(st.integers(0, 2))]}
    right = st.sampled_from([*draws, *lhs.variables, *draws, 1])
    items = []
    for _ in range(draw(st.integers(1, 3))):
        if callable_signatures and draw(st.integers(0, 3)) < 3:
            callee, size = draw(st.sampled_from(callable_signatures))
            items.append(Nonterminal(callee, draw(st.lists(right, min_size=size, max_size=size))))
        else:
            items.append(draw(terminals))
    orders = st.none() | st.permutations(range(1, len(items) + 1)).map(tuple)
    return Rule(
        lhs,
        items,
        draw(weights),
        draws,
        decay=draw(st.sampled_from([1, 1, Fraction(1, 2)])),
        flips=tuple(draw(st.lists(st.builds(Flip, st.sampled_from("st"), orders), max_size=2))),
        conditions=draw(st.sampled_from([(), (), (), (Condition("t"),), (Condition("t", False),)])),
    )


@st.composite
def finite_wrigs(draw):
    """Indexed grammars without recursion, with voices that may be empty or missing."""
    signatures = [("S", 0), ("A", draw(st.integers(1, 2))), ("V", draw(st.integers(1, 2)))]
    rules = []
    for k, (name, arity) in enumerate(signatures):
        count = {"min_size": int(name != "V"), "max_size": 2}
        rules += draw(st.lists(indexed_rules(name, arity, signatures[k + 1 :]), **count))
    arity = signatures[-1][1]
    patterns = st.lists(st.sampled_from([ANY, ANY, Variable("x")]) | indices, min_size=arity, max_size=arity)
    texts = st.sampled_from(["p", "q", ""])
    voices = draw(
        st.lists(st.builds(lambda p, t: Voice(Nonterminal("V", p), [t]), patterns, texts), max_size=3)
    )
    return WRIG(
        rules,
        draw(distribution_rows()),
        start=Nonterminal("S"),
        voices=voices,
        weights=draw(modes),
        lexicon=draw(st.integers(0, 3)),
        switches=["s", "t"],
        on=draw(st.sets(st.sampled_from("st"))),
    )


def uses_every_draw(grammar):
    """Return whether each drawn value shows in a derivation's labels."""
    return all(any(d.variable in i.variables for i in r.nonterminals) for r in grammar.rules for d in r.draws)


RANKS = {"S": 0, "A": 1, "B": 2}


@st.composite
def terms(draw, calls, core=(), depth=2, sizes=(1, 2, 3), ranks=RANKS):
    """A term that holds each of the `core` terms once."""
    if len(core) < 2 and (depth <= 0 or draw(st.booleans())):
        return core[0] if core else term(draw(terminals))
    name = draw(st.sampled_from([None, *(n for n in calls if ranks[n] >= min(2, len(core)))]))
    size = max(draw(st.sampled_from(sizes)), len(core)) if name is None else ranks[name]
    places = draw(st.permutations(range(size)))
    below = [terms(calls, core[k : k + 1], depth - 1, sizes, ranks) for k in places]
    return term(Nonterminal(name) if name else Terminal(draw(st.sampled_from("fg"))), *map(draw, below))


@st.composite
def stubs(draw, rank, calls=(), depth=2, **shape):
    feet = [Terminal("f"), *(Nonterminal(name) for name in calls if shape.get("ranks", RANKS)[name] == rank)]
    core = (term(draw(st.sampled_from(feet)), *map(term, parameters(rank))),) if rank else ()
    return draw(terms(calls, core, depth, **shape))


@st.composite
def cftgs(draw, footed=True, recursive=True, **shape):
    ranks = shape.get("ranks", RANKS)
    names, rules = list(ranks), []
    for k, (name, rank) in enumerate(ranks.items()):
        for number in range(draw(st.integers(1, 2))):
            calls = names if recursive and number else names[k + 1 :]
            loose = terms(calls, tuple(map(term, parameters(rank))))
            rhs = draw(stubs(rank, calls, **shape) if footed else loose)
            rules.append(
                TreeRule(name, parameters(rank), rhs, Fraction(1, 8) if number else draw(st.integers(1, 2)))
            )
    return CFTG(rules, weights=draw(modes) if not recursive else "relative")


@st.composite
def mcfgs(draw, dimensions=(1, 2, 3), most_children=3):
    """Tuple grammars without recursion, which may permute and may be ill-nested."""
    sizes, rules = (
        {"S": 1, "A": draw(st.sampled_from(dimensions)), "B": draw(st.sampled_from(dimensions))},
        [],
    )
    for k, (name, size) in enumerate(sizes.items()):
        for _ in range(draw(st.integers(1, 2))):
            below = (
                draw(st.lists(st.sampled_from(list(sizes)[k + 1 :]), max_size=most_children - k))
                if k < 2
                else []
            )
            children = [Child(child, child_variables(j, sizes[child])) for j, child in enumerate(below)]
            parts = [*(v for c in children for v in c.variables), *draw(st.lists(terminals, max_size=3))]
            parts = draw(st.permutations(parts))
            cuts = sorted(draw(st.lists(st.integers(0, len(parts)), min_size=size - 1, max_size=size - 1)))
            components = [parts[low:high] for low, high in pairwise([0, *cuts, len(parts)])]
            rules.append(TupleRule(name, components, children, draw(st.integers(1, 3))))
    return MCFG(rules, weights=draw(modes))
