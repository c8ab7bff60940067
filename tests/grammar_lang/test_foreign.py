import gzip
from collections import Counter
from itertools import product

import nltk
import numpy as np
import pytest
from pytest import approx

import wrig
from tests.oracles import assert_fits


def productions(grammar):
    """Return the rules as NLTK shows them."""
    return Counter(
        (rule.lhs.name, tuple(nltk.Nonterminal(i.name) if hasattr(i, "name") else i.text for i in rule.items))
        for rule in grammar.model.rules
    )


def test_nltk_syntax_with_weights_that_do_not_sum_to_one():
    text = "# c\n%start S\nT -> 'no'\nS -> 'x' [3] | \\\n  \"y's\" NP-SBJ/N # c\nNP-SBJ/N->|'z' [0]"
    assert_fits(
        wrig.generate(wrig.loads(text, source_format="nltk"), 9000, seed=1), {("x",): 0.75, ("y's",): 0.25}
    )


def test_an_undefined_nonterminal_is_a_dead_end_in_another_tools_file():
    with pytest.warns(wrig.GrammarWarning, match="1:12: warning.*`Missing`"):
        grammar = wrig.loads("S -> 'a' | Missing", source_format="nltk")
    assert set(wrig.generate(grammar, 100)) == {("a",)}


@pytest.mark.parametrize(
    ("format", "text", "lines"),
    [
        ("nltk", "S -> A 'b\nA = 'a'\nB -> 'b' [x]\n%begin S", [1, 2, 3, 4]),
        ("gr", "1\tROOT\tS\n1\tS\nx\tS\ta\n1\tS\ta\t7", [2, 3, 4]),
        ("clark", "0.5 S -> a\nS -> b\n-1 S -> c", [2, 3]),
    ],
)
def test_errors_have_their_lines(format, text, lines):
    with pytest.raises(wrig.SourceError) as caught:
        wrig.loads(text, source_format=format)
    assert [found.line for found in caught.value.diagnostics] == lines


def test_gr_files():
    text = "# c\r\n3\tROOT\tx A y\t2 # c\r\n\r\n1\tROOT\tz\t\r\n1\tA\ta\r\n  note\r\n"
    grammar = wrig.loads(text, source_format="gr", on="s2,s6")
    assert_fits(wrig.generate(grammar, 9000, seed=1), {("y", "a", "x"): 0.75, ("z",): 0.25})
    with pytest.warns(wrig.GrammarWarning, match="7:1: warning.skipped-line"):
        wrig.loads(text + " 1\tA\tb", source_format="gr")


def test_clarks_files_are_told_from_nltks(tmp_path):
    (path := tmp_path / "g.pcfg").write_text("#c\n2 A -> a\n1 A -> b\n1e0 S -> A A\n9 S -> c\n")
    expected = {("a", "a"): 4, ("a", "b"): 2, ("b", "a"): 2, ("b", "b"): 1, ("c",): 9}
    assert_fits(wrig.generate(path, 9000, seed=1), {s: w / 18 for s, w in expected.items()})


def test_nltks_own_grammars_read_as_nltk_reads_them(data):
    paths = sorted((data / "grammars/nltk").glob("*cfg"))
    assert len(paths) == 11
    for path in paths:
        reader = nltk.PCFG if path.suffix == ".pcfg" else nltk.CFG
        theirs, ours = reader.fromstring(path.read_text(encoding="utf-8")), wrig.load(path)
        assert productions(ours) == Counter((p.lhs().symbol(), p.rhs()) for p in theirs.productions())
        if reader is nltk.PCFG:
            assert [float(rule.weight) for rule in ours.model.rules] == [
                p.prob() for p in theirs.productions()
            ]


def test_commandtalk(data):
    path = data / "grammars/nltk/commandtalk.cfg.gz"
    with pytest.warns(wrig.GrammarWarning) as warned:
        grammar = wrig.load(path, encoding="latin-1")
    assert (len(grammar.model.rules), len(warned)) == (28_851, 24)
    theirs = nltk.CFG.fromstring(gzip.decompress(path.read_bytes()).decode("latin-1"))
    assert productions(grammar) == Counter((p.lhs().symbol(), p.rhs()) for p in theirs.productions())
    assert all(wrig.generate(grammar, 1000, seed=1))


def test_clarks_grammars(data):
    for alpha in ("0.01", "0.1", "1.0"):
        corpus = wrig.generate(data / f"grammars/clark/alpha{alpha}.pcfg", 10_000, seed=1).token_ids()
        assert len(corpus.vocabulary) == 1000
        assert np.diff(corpus.offsets).mean() == approx(5, abs=1.5)


def test_all_64_orders_have_the_same_lengths(base_grammar):
    grammar, corpora = wrig.load(base_grammar), set()
    lengths = np.diff(wrig.generate(grammar, 2_000_000, seed=1).token_ids().offsets)
    assert lengths.mean() == approx(10.767, abs=0.03)
    for bits in product([0, 1], repeat=6):
        found = wrig.generate(grammar, 300, seed=1, on=[f"s{k + 1}" for k in range(6) if bits[k]]).token_ids()
        assert np.array_equal(np.diff(found.offsets), lengths[:300])
        corpora.add(found.ids.tobytes())
    assert len(corpora) == 64


def test_all_switches_on_reverses_each_switched_node(base_grammar):
    grammar = wrig.load(base_grammar)

    def reversed_words(node):
        if isinstance(node, str):
            return [node]
        children = node.children[::-1] if grammar.model.rules[node.label.rule].flips else node.children
        return [word for child in children for word in reversed_words(child)]

    expected = [tuple(reversed_words(d.steps)) for d in wrig.generate(grammar, 3000, seed=1).derivations()]
    assert list(wrig.generate(grammar, 3000, seed=1, on=grammar.switches)) == expected
