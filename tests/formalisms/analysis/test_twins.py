import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import wrig
from formalisms.analysis.changes import Changes, shared
from formalisms.analysis.twins import Twins
from formalisms.sampling.nodes import Nodes
from formalisms.sampling.run import Run

WORDS = """
feature Number = sg | pl
dist Count = uniform(Number)
S -> P[n, m] where n ~ Count, m ~ Count
P[n, _] -> V[n] @ 9
Q[sg] -> "q-sg" V[pl] "r-sg"
Q[pl] -> "q-pl" V[pl] "r-pl"
voice V[sg] = "v-sg"
voice V[pl] = "v-pl"
"""
indices = st.sampled_from(["n", "m", "z", "sg"])
items = st.builds("P[{}, {}]".format, indices, indices) | st.builds(
    "{}[{}]".format, st.sampled_from("QV"), indices
)


@st.composite
def grammars(draw):
    lines = []
    for right in draw(
        st.lists(st.lists(items | st.just('"x"'), min_size=1, max_size=4), min_size=1, max_size=2)
    ):
        head = draw(st.integers(0, len(right)))
        written = " ".join("head:" * (k == head) + item for k, item in enumerate([*right, "Q[z]"]))
        lines.append(f"P[n, m] -> {written} where z ~ Count flip back")
    return wrig.loads(WORDS + "switch back\n" + "\n".join(lines), on=draw(st.sampled_from([[], ["back"]])))


def words_of(rules, tree, path, origins, turns, tokens):
    """Yield each node that shows its number: its path, the number's origin, the turns above it, and its places."""
    places = []
    rule = None if tree.label.rule is None else rules[tree.label.rule]
    for k, child in enumerate(tree.children):
        if isinstance(child, str):
            places.append(len(tokens))
            tokens.append(child)
        else:
            given = dict(reversed(list(zip(rule.lhs.indices, origins, strict=True))))
            below = [given.get(term, (path, term)) for term in rule.items[k].indices]
            yield from words_of(rules, child, (*path, k), below, (*turns, k != rule.head), tokens)
    if tree.label.nonterminal.name in "QV":
        yield path, origins[0], turns, places


def all_pairs(rules, derivation):
    words = list(words_of(rules, derivation.steps, (), [], (), tokens := []))
    for path, origin, _, places in words:
        old = tokens[places[0]][-2:]
        new = {"sg": "pl", "pl": "sg"}[old]
        twin = [token.replace(old, new) if k in places else token for k, token in enumerate(tokens)]
        partners = [
            (-(depth := shared(path, other)), sum(turns[depth:]), abs(at[0] - places[0]), at[0])
            for other, source, turns, at in words
            if source == origin and other != path
        ]
        *_, distance, partner = min(partners, default=(None, None))
        yield wrig.Pair(tuple(tokens), tuple(twin), old, new, tuple(places), tuple(places), partner, distance)


@settings(max_examples=40)
@given(grammars(), st.integers(0, 3))
def test_twins_and_their_partners_are_those_of_a_walk_down_the_tree(grammar, refused):
    corpus, changes = wrig.generate(grammar, 40, seed=1), Changes(grammar.weighed.backbone, "Number")
    expected = [list(all_pairs(changes.grammar.rules, derivation)) for derivation in corpus.derivations()]

    def outside(twins):
        return np.array([twin.count("v-pl") != refused for twin in twins])

    for nodes in Run(corpus.sampler, 40, 1, detailed=True).map(Nodes):
        twins = Twins(changes, nodes)
        for number, options in enumerate(expected[nodes.first : nodes.first + len(twins.sentences)]):
            allowed = [[pair] for pair in options if outside([pair.twin])[0]]
            assert twins.pairs(range(number, number + 1), 1, outside) in (allowed or [[]])
        together = twins.pairs(range(len(twins.sentences)), 1, outside)
        assert together == [
            p for k in range(len(twins.sentences)) for p in twins.pairs(range(k, k + 1), 1, outside)
        ]
