"""Small anchored grammars, whose every datum can be listed."""

import re
from collections import Counter

import wrig

WORKED = """grammar worked : cftg
S -> F(A, B) @ 3/4 | "s" @ 1/4
A -> "a" @ 2/3 | "c" @ 1/3
B -> "b" @ 1/2 | "c" @ 1/2
F(x, y) -> "f"(x, y) @ 1/2 | G(A, H(x, y)) @ 1/3 | G(H(x, y), B) @ 1/6
G(x, y) -> "g"(x, y)
H(x, y) -> "h"(x, y)
"""
RECURSIVE_TREES = """grammar recursive : cftg
S -> F(A, B) @ 0.8 | "s" @ 0.2
A -> "a" @ 0.6 | "c" @ 0.2 | H(B, A) @ 0.2
B -> "b" @ 0.7 | "c" @ 0.3
F(x, y) -> "f"(x, y) @ 0.5 | "k"(x, y) @ 0.1 | G(A, F(x, y)) @ 0.15 | F(H(x, y), B) @ 0.25
G(x, y) -> "g"(x, y) @ 0.8 | "k"(x, y) @ 0.2
H(x, y) -> "h"(x, y)
"""
AMBIGUOUS = """
S -> NP VP @ 0.9 | "yes" @ 0.1
NP -> "she" @ 0.6 | "fish" @ 0.1 | D N @ 0.2 | NP PP @ 0.1
VP -> "sleeps" @ 0.5 | "fish" @ 0.1 | V NP @ 0.25 | VP PP @ 0.15
PP -> "here" @ 0.7 | P NP @ 0.3
D -> "the"
N -> "cat" @ 0.8 | "fish" @ 0.2
V -> "sees"
P -> "with"
"""


def sampled(text, n, trees=False, seed=1):
    corpus = wrig.generate(wrig.loads(text), n, seed=seed)
    return Counter(corpus.trees() if trees else corpus)


def weights(grammar):
    """Return each rule's weight, by its text with each nonterminal called by its anchor's capital."""
    plain = (str(rule).replace("x1, x2", "x, y") for rule in grammar.model.rules)
    renamed = (re.sub(r"\b[NF]_(\w+)", lambda found: found[1].upper(), text) for text in plain)
    return dict(zip(renamed, (rule.weight for rule in grammar.model.rules), strict=True))
