"""Random grammars to learn."""

import math
import operator

from formalisms.core.errors import OptionError
from formalisms.core.hashing import digest, fresh_seed
from formalisms.learn.forms import STRINGS, TREES
from formalisms.learn.rules import written
from formalisms.learn.synthesis import LONGEST, random_grammar
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar

MOST_RULES = 5_000_000


def synth(
    *,
    nonterminals: int = 10,
    terminals: int = 1000,
    alpha: float = 0.01,
    sigma: float = 4.0,
    length: float = 5.0,
    trees: bool = False,
    seed: int | None = None,
) -> Grammar:
    """Return a random PCFG in Chomsky normal form or, with `trees`, a tree grammar in Clark's normal form.

    Branching rules are drawn from a Dirichlet(`alpha`), so a greater alpha gives more ambiguity, and then fitted
    to Poisson(`length`) lengths. Words' weights are log-normal, with deviation `sigma`. The start counts as one of
    the nonterminals.
    """
    form = TREES if trees else STRINGS
    if not len(form.ranks) < operator.index(nonterminals) <= form.most_nonterminals:
        raise OptionError(f"there can be from {len(form.ranks) + 1} to {form.most_nonterminals} nonterminals")
    if not len(form.ranks) <= operator.index(terminals) <= MOST_RULES // nonterminals:
        raise OptionError(f"there can be from {len(form.ranks)} to {MOST_RULES // nonterminals:,} terminals")
    if not (0 < alpha < math.inf and 0 <= sigma <= 100 and 0.01 <= length <= LONGEST):
        raise OptionError(
            f"alpha must be positive, sigma from 0 to 100, and the length from 0.01 to {LONGEST}"
        )
    key = digest("synth", fresh_seed() if seed is None else operator.index(seed))
    grammar, atoms = random_grammar(form, nonterminals, terminals, alpha, sigma, length, key)
    names = [f"{'F' if rank else 'N'}{k}" if k else "S" for k, rank in enumerate(grammar.ranks)]
    with paused_collector():
        return Grammar(written(grammar, atoms, names))
