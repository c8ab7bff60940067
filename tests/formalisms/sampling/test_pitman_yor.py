import math
from collections import Counter, defaultdict
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import gammaln

import wrig
from formalisms.core.compiler import kernel
from formalisms.sampling import lists
from formalisms.sampling.assembly import Assembly
from tests.oracles import assert_fits


def numbered(text):
    """Return a grammar whose preterminals are voiced as their last index."""
    return wrig.loads(text, voicebox=lambda symbol: str(symbol.indices[-1]))


@pytest.mark.parametrize(("d", "theta"), [(0.4, 500), (0.8, 1), (0, 30), (0.5, -0.25)])
def test_tables_and_singletons_match_their_closed_forms(d, theta):
    n, grammar = 3000, numbered(f"dist D = pitman_yor({d}, {theta})\nS -> W[w] where w ~ D")
    counts = [np.bincount(wrig.generate(grammar, n, seed=seed).token_ids().ids) for seed in range(150)]

    def rising(x, k):
        return gammaln(x + k) - gammaln(x)

    ratio = math.exp(rising(theta + d, n - 1) - rising(theta + 1, n - 1))
    tables = ((theta + d + n - 1) * ratio - theta) / d if d else sum(theta / (theta + k) for k in range(n))
    for seen, expected in [([len(c) for c in counts], tables), ([(c == 1).sum() for c in counts], n * ratio)]:
        assert np.mean(seen) == approx(expected, abs=4.5 * np.std(seen) / math.sqrt(len(seen)))


def seatings(tables, d, theta):
    """Yield each table that a customer can take, with None for a new one, and its probability."""
    n = sum(count for _, count in tables)
    yield None, (theta + d * len(tables)) / (theta + n) if n else 1
    yield from ((k, (count - d) / (theta + n)) for k, (_, count) in enumerate(tables))


def franchise(keys, child, parent, base):
    """Return the exact distribution of the values of a sequence of draws from children of one parent."""

    def draw(state, key):
        tables = state.get(key, ())
        for k, p in seatings(tables, *(parent if key is None else child)):
            if k is not None:
                value, count = tables[k]
                yield value, p, {**state, key: (*tables[:k], (value, count + 1), *tables[k + 1 :])}
            else:
                below = draw(state, None) if key is not None else ((v, q, state) for v, q in base.items())
                yield from ((v, p * q, {**after, key: (*tables, (v, 1))}) for v, q, after in below)

    paths = [((), Fraction(1), {})]
    for key in keys:
        paths = [
            ((*seen, str(v)), p * q, after) for seen, p, state in paths for v, q, after in draw(state, key)
        ]
    result = defaultdict(Fraction)
    for values, p, _ in paths:
        result[values] += p
    return result


@pytest.mark.parametrize("gap", [0, 12])
def test_a_hierarchy_matches_the_chinese_restaurant_franchise(gap):
    """Each sentence has its own family. Other draws in between let the fetch of the next value finish."""
    keys = [0, 1, 0, 0, 1]
    grammar = numbered(f"""
        dist New = pitman_yor(0, 1e99)
        dist Parent[s] = pitman_yor(0.3, 1, base=categorical(1: 1, 2: 2, 3: 1))
        dist Child[s, k] = pitman_yor(0.6, -0.1, base=Parent[s])
        dist Other = pitman_yor(0.5, 1)
        S -> {" ".join(f"A[s, {key}]" + " Gap" * gap for key in keys)} where s ~ New
        A[s, k] -> W[w] where w ~ Child[s, k]
        Gap -> "" where o ~ Other
    """)
    base = {1: Fraction(1, 4), 2: Fraction(1, 2), 3: Fraction(1, 4)}
    expected = franchise(keys, (Fraction(3, 5), Fraction(-1, 10)), (Fraction(3, 10), 1), base)
    assert_fits(wrig.generate(grammar, 100_000, seed=1), expected)


def test_open_words_are_numbered_by_first_appearance_within_their_sort():
    text = "dist A = pitman_yor(0.5, 9)\ndist B = pitman_yor(0.5, 9)\ndist C = pitman_yor(0.5, 9)\n"
    corpus = list(
        wrig.generate(numbered(text + "S -> W[a] W[b] X[c] where a ~ A, b ~ B, c ~ C"), 3000, seed=1)
    )
    for words in ([w for s in corpus for w in s[:2]], [s[2] for s in corpus]):
        assert list(dict.fromkeys(words)) == [str(k + 1) for k in range(len(set(words)))]


def test_a_key_takes_the_first_row_that_matches_its_values():
    grammar = numbered("""
        dist W = pitman_yor(0, 2, base=uniform(1..3))
        dist K[1, _] = uniform(10)
        dist K[x, x] = uniform(20)
        dist K[_, 3] = uniform(30)
        dist K[x, y] = pitman_yor(0, 1, base=L[y])
        dist L[1] = uniform(41)
        dist L[_] = uniform(42)
        dist New = pitman_yor(0, 1e99)
        dist V[s] = pitman_yor(0, 9, base=uniform(1..3))
        S -> T[s] where s ~ New
        T[s] -> X[x] X[y] P[x, y] where x ~ V[s], y ~ V[s]
        P[x, y] -> Y[z] where z ~ K[x, y]
    """)
    found = {" ".join(sentence) for sentence in wrig.generate(grammar, 1000, seed=1)}
    assert found == {"1 1 10", "1 2 10", "1 3 10", "2 2 20", "3 3 20", "2 3 30", "2 1 41", "3 1 41", "3 2 42"}


GENDER = """
    feature Gender = m | f
    dist Noun = pitman_yor(0.5, 100)
    dist G[noun] = once(uniform(Gender))
    S -> NP[noun] where noun ~ Noun
    NP[noun] -> DT[gender] N[noun] where gender ~ G[noun]
    stems stem = syllables("ka" "mo" "ri", 2..4)
    voice N[noun] = stem(noun)
    DT[m] -> "le"
"""


def test_a_dynamic_grammar_keeps_each_nouns_gender():
    pairs = set(wrig.generate(wrig.loads(GENDER + 'DT[f] -> "la"'), 100_000, seed=1))
    assert max(Counter(noun for _, noun in pairs).values()) == 1
    assert_fits((article for article, _ in pairs), {"le": 0.5, "la": 0.5})


def test_guarded_and_unguarded_rules_compete_by_weight():
    grammar = wrig.loads(GENDER.replace("0.5, 100", "0, 1e99") + 'DT[g] -> "un" @ 3 | "de" "la" @ 1')
    expected = {("le",): 0.1, ("un",): 0.3 + 0.375, ("de", "la"): 0.1 + 0.125}
    assert_fits((sentence[:-1] for sentence in wrig.generate(grammar, 20_000, seed=1)), expected)
    with pytest.raises(wrig.SourceError, match="lengths depend on Pitman-Yor values"):
        wrig.generate(grammar, 1, max_length=2)


def test_a_dynamic_grammar_under_a_condition_on_length():
    text = GENDER + 'DT[f] -> "la"\nS -> S "et" S @ 0.1'
    corpus = list(wrig.generate(wrig.loads(text), 2000, seed=1, min_length=50, max_length=50))
    assert {len(sentence) for sentence in corpus} == {50}
    pairs = {sentence[k : k + 2] for sentence in corpus for k in range(0, 50, 3)}
    assert max(Counter(noun for _, noun in pairs).values()) == 1


def test_a_dynamic_derivation_outgrows_its_first_forest():
    text = GENDER + 'DT[f] -> "la"\nstart T\nT -> S T @ 200000 | S'
    assert max(map(len, wrig.generate(wrig.loads(text), 8, seed=1))) > 500_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GENDER, r"dead-end.*`DT\[f\]`"),
        (GENDER.replace('DT[m] -> "le"', 'voice DT[m] = "le"'), r"dead-end.*`DT\[f\]`"),
        (GENDER + 'DT[f] -> "la"\nweights absolute', "dynamic-absolute"),
        (GENDER.replace("G[noun] = ", "G[1] = ") + 'DT[f] -> "la"', r"uncovered-key.*`G\[2\]`"),
    ],
)
def test_faults_of_dynamic_grammars(text, message):
    with pytest.raises(wrig.SourceError, match=message):
        list(wrig.generate(wrig.loads(text), 1000, seed=1))


def test_lengths_can_be_conditioned_under_pitman_yor_state():
    corpus = wrig.generate(wrig.loads(wrig.example("word-order")), 300, seed=1, min_length=40, max_length=42)
    assert {len(sentence) for sentence in corpus} == {40, 41, 42}


@kernel
def _append_some(pool, heads, owners, first):
    for k in range(first, len(owners)):
        if not lists.can_append(pool, 1):
            return k
        head = heads[owners[k]]
        head[1] = lists.append(pool, head[0], head[1], k)
        head[0] += 1
    return len(owners)


@kernel
def _read_all(pool, heads, found):
    at = 0
    for row in range(len(heads)):
        for k in range(heads[row, 0]):
            found[at] = pool.values[lists.place(pool, heads[row, 0], heads[row, 1], k)]
            at += 1


around_pages = st.builds(
    lambda pages, more: max(0, pages * lists._PAGE + more), st.integers(0, 5), st.integers(-2, 300)
)


@settings(max_examples=40)
@given(st.lists(around_pages, min_size=1, max_size=6), st.integers(0, 9))
def test_pooled_lists_keep_their_values(sizes, seed):
    owners = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    pool, heads, done = lists.empty_pool(), np.zeros((len(sizes), 2), np.int64), 0
    while done < len(owners):
        done = _append_some(pool := lists.enlarged(pool, 1, 0.8), heads, owners, done)
        assert pool.free[-1] <= len(pool.values)
    _read_all(pool, heads, found := np.empty(len(owners), dtype=np.int64))
    assert (found == np.argsort(owners, kind="stable")).all()


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["", "[a]", "[b]", "[c]", "[a, c]"]), min_size=3, max_size=3), st.integers(0, 9)
)
def test_queues_change_no_draw(keys, seed):
    """Each of three sorts may be in the keys of the others, or in none."""
    rows = "".join(
        f"dist {name} = pitman_yor(0.5, 2{base})\n"
        + f"dist {name}{key} = pitman_yor(0.3, 1, base={name})\n" * bool(key)
        for name, base, key in zip("ABC", ["", "", ", base=uniform(1..4)"], keys, strict=True)
    )
    grammar = numbered(
        f"{rows}S -> X[a, b, c] where a ~ A, b ~ B, c ~ C\nX[a, b, c] -> U[a] V[b] W[c]\n"
        f"X[a, b, c] -> X[x, y, z] W[c] where x ~ A{keys[0]}, y ~ B{keys[1]}, z ~ C{keys[2]}"
    )
    with patch.object(Assembly, "_queues", lambda self: [0] * len(self.layers.sites)):
        in_order = list(wrig.generate(grammar, 300, seed=seed))
    assert list(wrig.generate(grammar, 300, seed=seed)) == in_order
