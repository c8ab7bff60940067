"""Learning, random grammars and evaluation, as a user meets them."""

import json
import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from attrs import evolve

import wrig
from tests.formalisms.learn.grammars import AMBIGUOUS, RECURSIVE_TREES, WORKED, sampled, weights
from wrig import GrammarWarning, Tree, WrigError


def assert_proper(grammar):
    totals = Counter()
    for rule in grammar.weighted.rules:
        totals[rule.lhs] += float(rule.weight)
    assert list(totals.values()) == pytest.approx([1] * len(totals))
    assert grammar.weighed.solved.log_inside[0] == pytest.approx(0, abs=1e-8)


@pytest.fixture(scope="module")
def target():
    return wrig.synth(nonterminals=5, terminals=60, alpha=0.1, sigma=3, seed=3)


def test_a_recursive_tree_grammar_is_found_and_its_weights_converge():
    true, errors = weights(wrig.loads(RECURSIVE_TREES)), []
    for n in (1000, 30_000):
        found = weights(wrig.learn_trees(sampled(RECURSIVE_TREES, n, trees=True), seed=1))
        assert found.keys() == true.keys()
        errors.append(max(abs(found[rule] - true[rule]) for rule in true))
    assert errors[1] < min(errors[0] / 2, 0.01)


def test_an_ambiguous_string_grammar_is_found_and_named_after_its_anchors():
    learned = wrig.learn_strings(sampled(AMBIGUOUS, 5000), seed=1)
    found = wrig.evaluate(learned, wrig.loads(AMBIGUOUS), n=300)
    names = {"she": "NP", "sleeps": "VP", "here": "PP", "the": "D", "cat": "N", "sees": "V", "with": "P"}
    assert found.labels == {"S": "S", **{f"N_{word}": name for word, name in names.items()}}
    assert len(learned.model.rules) == 17
    assert found.tree_kl < 0.01


def test_a_nonterminal_with_no_anchor_is_added():
    text = 'S -> A X\nX -> B C | C B\nA -> "a" | "d"\nB -> "b"\nC -> "c"'
    learned = wrig.learn_strings(sampled(text, 2000), seed=1)
    assert {entry.value for entry in wrig.enumerate(learned)} == set(sampled(text, 100))


def test_crossing_dependencies_are_learned_from_trees():
    text = """grammar crossing : cftg
        S -> F("o", "v")
        F(x, y) -> "m"(x, y) @ 3 | "p"("a", F("q"(x, y), "c")) | "p"("b", F("q"(x, y), "d"))"""
    true = wrig.loads(text.replace("        ", ""))
    learned = wrig.learn_trees(wrig.generate(true, 500, seed=1), seed=1)
    found, wanted = (
        {entry.value for entry in wrig.enumerate(each, max_length=10)} for each in (learned, true)
    )
    assert found == wanted


def test_each_output_is_proper_and_better_than_the_last(target):
    corpus = wrig.generate(target, 8000, seed=1)
    outputs = [wrig.learn_strings(corpus, nonterminals=5, em=em) for em in (0, 1, 10)]
    outputs.append(wrig.learn_strings(corpus, seed=1))
    for grammar in outputs:
        assert_proper(grammar)
    scores = [wrig.score(grammar, wrig.generate(target, 2000, seed=1)).sum() for grammar in outputs]
    assert scores == sorted(scores)
    assert wrig.info(outputs[0]).expected_length == pytest.approx(np.mean(list(map(len, corpus))), rel=0.01)
    found = wrig.evaluate(outputs[-1], target, n=300)
    assert found.nonterminals == 5
    assert found.labelled_exact_match > found.ceiling - 0.04


def test_the_number_of_nonterminals_is_as_told_and_threads_and_order_change_nothing():
    data = list(sampled(AMBIGUOUS, 500).elements())
    for size in (3, 10):
        one = wrig.learn_strings(data, nonterminals=size, seed=1, threads=1)
        assert len({rule.lhs for rule in one.model.rules}) == size
    assert wrig.learn_strings(data[::-1], nonterminals=10, seed=1, threads=3).dumps() == one.dumps()


def test_a_lone_odd_sentence_keeps_its_parse():
    data = {"a b": 200, "c d": 200, "e f g": 200, "g a d d b e c": 1}
    for seed in range(4):
        assert np.isfinite(wrig.score(wrig.learn_strings(data, seed=seed), data)).all()


def test_any_token_is_allowed(run, tmp_path):
    odd = ["(", '"', "`", "\\", "#", "S", "->", "é", "start", "\x01"]
    lines = [f"{a} {b} {c}" for a, b, c in zip(odd, odd[3:], odd[6:], strict=False)] * 30
    (path := tmp_path / "odd.txt").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    learned = wrig.loads(run("learn", "strings", path, "--seed", 1).stdout)
    assert np.isfinite(wrig.score(learned, [line.split() for line in lines[:4]])).all()


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], {}, "no sentences"),
        (["a b"] * 7, {}, "there are 7 sentences, and learning needs at least 50"),
        ([f"a{k} b{k // 3}" for k in range(60)], {}, "any of 80 does is 3, in 60 sentences"),
        ([f"a b{k // 3}" for k in range(99)], {"method": "exact"}, "over 10 times in 99.* seen 3 times"),
        (["a b"] * 60, {"nonterminals": 9, "em": 1}, "need 8 anchors, and only 2"),
        (["a b"] * 60, {"nonterminals": 1}, "from 2 to"),
        (["a b"] * 60, {"nonterminals": 3, "method": "exact"}, "finds the number"),
    ],
)
def test_bad_input_gets_its_counts(lines, options, message):
    with pytest.raises(WrigError, match=message):
        wrig.learn_strings(lines, **options)


def test_trees_are_binarised_and_long_sentences_left_out_with_a_note():
    wide = Tree("S", (Tree("NP", ("a",)), "b", Tree("X", ("c", "d"))))
    with pytest.warns(GrammarWarning, match="60 of 60 trees are not binary"):
        (entry,) = wrig.enumerate(wrig.learn_trees([wide] * 60, seed=1), trees=True)
    assert str(entry.value) == "(S a (@S b (X c d)))"
    with pytest.warns(GrammarWarning, match="1 of 61 sentences have over 200 words.* number 61"):
        wrig.learn_strings(["a b"] * 60 + ["a " * 201], seed=1)
    with pytest.warns(GrammarWarning, match="9 of 69 sentences have over 2 words"):
        assert (
            len(list(wrig.enumerate(wrig.learn_strings(["a b"] * 60 + ["a b c"] * 9, max_length=2, seed=1))))
            == 1
        )


def test_the_tree_learner_reads_what_generate_writes(run, tmp_path):
    wrig.generate(wrig.loads(WORKED), 3000, seed=1).write(path := tmp_path / "trees.txt", "tree")
    for method in ("practical", "exact"):
        learned = wrig.loads(run("learn", "trees", path, "--method", method, "--seed", 1).stdout)
        assert weights(learned).keys() == weights(wrig.loads(WORKED)).keys()


def evened(text):
    model = wrig.loads(text).model
    return evolve(model, rules=[evolve(rule, weight=1 + k % 3) for k, rule in enumerate(model.rules)])


@pytest.mark.parametrize(("text", "trees"), [(AMBIGUOUS, False), (RECURSIVE_TREES, True)])
def test_a_dense_step_of_em_is_the_general_parsers(text, trees):
    start, data = wrig.reduce(evened(text)), sampled(text, 300, trees)
    counts = wrig.parser(start, trees=trees).rule_counts(data, list(data.values())).counts
    totals = Counter()
    for rule, count in zip(start.weighted.rules, counts, strict=True):
        totals[rule.lhs] += count
    expected = [count / totals[rule.lhs] for rule, count in zip(start.weighted.rules, counts, strict=True)]
    found = wrig.learn_em(start, data, em=1, trees=trees)
    assert [float(rule.weight) for rule in found.model.rules] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["toy", "copy", "swiss-german-tag"])
def test_em_fits_every_kind_of_grammar(name):
    grammar = wrig.loads(wrig.example(name))
    data = list(wrig.generate(grammar, 100, seed=1, max_length=8))
    fitted = wrig.learn_em(grammar, data)
    assert fitted.kind == grammar.kind.replace("wrig", "wcfg")
    assert wrig.score(fitted, data).sum() > wrig.score(grammar, data).sum()


def test_em_converges_to_the_maximum_and_says_what_it_leaves_out():
    for text in ('S -> S S | "a" @ 3 | "b"', 'S -> S "a" | "a" @ 3 | "b"'):
        with pytest.warns(GrammarWarning, match="does not derive 2 of the 4 sentences.*`z`"):
            fitted = wrig.learn_em(wrig.loads(text), ["a a a", "a", "z", "a z"])
        assert float(fitted.model.rules[0].weight) == pytest.approx(1 / 3 if "S S" in text else 1 / 2)
        assert len(fitted.model.rules) == 2
        with pytest.raises(WrigError, match="derives none of the 1 sentences"):
            wrig.learn_em(wrig.loads(text), ["z"])


def test_learning_twice_gives_a_parse_and_a_derivation_for_each_line(run, tmp_path):
    lines = ["a b c", "", "a d", *["a b c", "a d"] * 50]
    (tmp_path / "in").write_text("\n".join(lines))
    files = [part for name in ("pcfg", "parses", "derivations") for part in (f"--{name}", tmp_path / name)]
    result = run("learn", "twice", tmp_path / "in", "--seed", 1, *files)
    for grammar in (wrig.loads(result.stdout), wrig.load(tmp_path / "pcfg")):
        assert np.exp(wrig.score(grammar, lines[:3])) == pytest.approx([0.5, 0, 0.5])
    for name in ("parses", "derivations"):
        written = (tmp_path / name).read_text().splitlines()
        assert list(map(bool, written)) == list(map(bool, lines))
        assert " d)" in written[2]


@pytest.mark.parametrize("trees", [False, True])
def test_a_random_grammar_is_proper_with_poisson_lengths(trees):
    grammar = wrig.synth(nonterminals=6, terminals=40, alpha=0.5, trees=trees, seed=1)
    assert grammar.dumps() == wrig.synth(nonterminals=6, terminals=40, alpha=0.5, trees=trees, seed=1).dumps()
    assert_proper(grammar)
    shares = wrig.info(grammar, max_length=20).length_distribution
    poisson = {n: 5**n / math.factorial(n) / math.expm1(5) for n in range(1, 21)}
    assert sum(p * math.log(p / shares[n]) for n, p in poisson.items()) < 0.1


def test_a_random_grammar_needs_neither_numba_nor_scipy():
    script = "import sys, wrig; wrig.synth(terminals=20).dumps(); print(*sys.modules)"
    assert not {"numba", "scipy"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


@pytest.mark.parametrize("text", [AMBIGUOUS, RECURSIVE_TREES, 'S -> "a" S "b" | "" | "c"'])
def test_a_grammar_scores_its_own_ceiling(text):
    found = wrig.evaluate(wrig.loads(text.replace("S ", "Top ").replace("B", "Q")), wrig.loads(text), n=200)
    assert found.labelled_exact_match == found.ceiling > 0.5
    assert (found.string_kl, found.bracketing_kl, found.tree_kl) == pytest.approx((0, 0, 0), abs=2e-3)


def test_evaluation_of_a_known_case(run, tmp_path):
    text = 'S -> X A @ {} | A X @ {} | "b" @ {}\nX -> A A\nA -> "a"'
    (tmp_path / "true.wrig").write_text(text.format(0.75, 0.25, 0))
    (tmp_path / "guess.wrig").write_text(text.format(0.125, 0.375, 0.5).replace("X", "Y"))
    arguments = "evaluate", tmp_path / "guess.wrig", "--target", tmp_path / "true.wrig"
    found = json.loads(run(*arguments, "--json").stdout)
    left = found["ceiling"]
    assert left == pytest.approx(0.75, abs=0.05)
    assert found["labelled_exact_match"] == found["unlabelled_brackets"] == pytest.approx(1 - left)
    assert found["labelled_brackets"] == pytest.approx((3 + 1 - left) / 4)
    assert found["baselines"]["left_branching"] == {"exact_match": left, "brackets": left}
    assert found["baselines"]["random"]["exact_match"] == pytest.approx(0.5, abs=0.06)
    assert found["string_kl"] == pytest.approx(math.log(2))
    assert found["bracketing_kl"] == pytest.approx((2 * left - 1) * math.log(3))
    assert found["tree_kl"] == pytest.approx(math.log(2) + math.log(3) / 2, abs=1e-3)
    assert found["ambiguity"] == pytest.approx(-left * math.log(0.75) - (1 - left) * math.log(0.25))
    assert f"{left:.1%}" in run(*arguments).stdout


def test_a_tree_grammars_brackets_are_its_stubs():
    true = 'grammar t : cftg\nS -> F(A, A)\nF(x, y) -> G(A, G(x, y))\nG(x, y) -> "g"(x, y)\nA -> "a"'
    flat = 'grammar t : cftg\nS -> G(A, B)\nB -> G(A, A)\nG(x, y) -> "g"(x, y)\nA -> "a"'
    found = wrig.evaluate(wrig.loads(flat), wrig.loads(true), n=5)
    assert (found.string_kl, found.unlabelled_exact_match, found.ceiling) == (0, 0, 1)
    assert wrig.evaluate(wrig.loads(true), wrig.loads(flat), n=5).baselines["subtrees"].exact_match == 1


def test_grammars_with_no_common_normal_form_get_the_measures_that_exist():
    text = 'grammar g : mcfg\nS(x y) <- A(x, y)\nA("a", "b") <- @ {}\nA(x, y) <- B(x, y)\nB("a", "b") <-'
    true, guess = wrig.loads(text.format(3)), wrig.loads(text.format(0.5).replace("A", "C"))
    found = wrig.evaluate(guess, true)
    assert found.ceiling == pytest.approx(0.75, abs=0.05)
    assert found.labelled_exact_match == pytest.approx(1 - found.ceiling)
    assert (found.labels["C"], found.labelled_brackets, found.tree_kl) == ("A", None, None)
    found = wrig.evaluate(wrig.loads('S -> "a" "b" | "c"'), true)
    assert (found.labelled_exact_match, found.string_kl) == (None, pytest.approx(math.log(2)))


def test_the_table_of_anchors(run, tmp_path):
    trees = ["(S (NP-SBJ (NP she)) (VP (V saw) (NP (-NONE- *))))", "(S (NP (D the) (N saw)) (VP (V saw)))"]
    (path := tmp_path / "trees.ptb").write_text("\n".join(trees))
    rows = {
        row.pop("label"): tuple(row.values()) for row in json.loads(run("anchors", path, "--json").stdout)
    }
    assert rows["NP"] == (3, 2 / 3, "she", 1, 1)
    assert rows["VP"] == rows["V"] == (2, 1, "saw", 2, 2 / 3)
    assert rows["S"] == (2, 0, None, 0, 0)
    assert "NP-SBJ" in run("anchors", path, "--functions").stdout


def test_the_anchors_of_gum(data):
    rows = {row.label: row for row in wrig.anchors(data / "treebanks/gum-open-genres.ptb.gz")}
    assert (rows["DT"].anchor, rows["ROOT"].count, rows["-LRB-"].one_word) == ("the", 4636, 1)
