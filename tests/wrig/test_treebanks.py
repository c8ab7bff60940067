import json
import os
import threading
from collections import Counter
from itertools import combinations, product
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wrig
from formalisms.mcfg.dependency_trees import cycles, measures
from tests.oracles import listed
from wrig.corpus import reading


def conllu(*sentences):
    return "".join(
        "".join(f"{k}\tw{k}\t_\tX\t_\t_\t{head}\tr{k}\t_\t_\n" for k, head in enumerate(heads, 1)) + "\n"
        for heads in sentences
    )


def by_definition(heads):
    """Return the gap degree, the edge degree, and whether the sentence is well-nested."""
    words = range(1, len(heads) + 1)
    yields = {word: {word} for word in words}
    for _, word in product(words, words):
        yields.get(heads[word - 1], set()).update(yields[word])
    gaps = max(sum(k - 1 not in own for k in own) for own in yields.values()) - 1
    edges = [(head, range(min(head, k) + 1, max(head, k))) for k, head in enumerate(heads, 1) if head]
    degree = max(
        (sum(heads[k - 1] not in span and k not in yields[h] for k in span) for h, span in edges), default=0
    )
    pairs = ((a, b) for a, b in product(yields.values(), repeat=2) if not a & b)
    return (
        gaps,
        degree,
        not any({p, r} <= a and {q, s} <= b for a, b in pairs for p, q, r, s in combinations(words, 4)),
    )


@st.composite
def forests(draw):
    order = draw(st.integers(1, 9).flatmap(lambda n: st.permutations(range(1, n + 1))))
    heads = {word: draw(st.sampled_from([*order[:k], 0])) for k, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@given(forests())
def test_measures_agree_with_the_definitions(heads):
    (found,) = measures(np.array(heads), np.array([0, len(heads)]))
    assert (found["gap_degree"], found["edge_degree"], found["first"] == 0) == by_definition(heads)


@pytest.mark.parametrize(
    ("n", "expected"),
    [(1, [1] * 4), (2, [2] * 4), (3, [9, 9, 9, 7]), (4, [64, 64, 64, 30]), (5, [625, 605, 569, 143]),
     (6, [7776, 6996, 5652, 728])],
)  # fmt: skip
def test_the_counts_of_all_single_rooted_trees(n, expected):
    heads = np.array([heads for heads in product(range(n + 1), repeat=n) if heads.count(0) == 1])
    found = measures(heads.ravel(), np.arange(len(heads) + 1) * n)
    trees = found[found["cyclic"] == 0]
    gaps = trees["gap_degree"][trees["first"] == 0]
    assert [len(trees), len(gaps), (gaps <= 1).sum(), (gaps == 0).sum()] == expected


def test_every_published_count(data, run):
    for name, expected in json.loads((data / "treebanks/nestedness.json").read_text()).items():
        found = json.loads(run("nestedness", data / "treebanks" / name, "--json", "--show").stdout)
        keys = ["words", "projective", "well_nested", "gap_degree", "edge_degree"]
        renamed = {"trees": "sentences", "several_roots": "multi_root"}
        renamed["well_nested_gap_degree_at_most_1"] = "well_nested_gap_le_1"
        for key in (*keys, *renamed):
            assert found[key] == expected[renamed.get(key, key)], (name, key)
        assert len(found["ill_nested_sentences"]) == expected["ill_nested"]


def test_cycles_are_counted_apart_and_witnesses_are_shown(run):
    result = run("nestedness", "-", "--show", stdin=conllu([2, 1], [0, 0, 1, 2], [0]))
    assert "<stdin>:1: warning" in result.stderr
    assert result.stdout.startswith(
        "<stdin>:4: the yields of A = 1 `w1` and B = 2 `w2` interleave\n  [w1]A [w2]B [w3]A"
    )
    found = json.loads(run("nestedness", "-", "--json", stdin=conllu([2, 1], [0, 0, 1, 2], [0])).stdout)
    assert [found[key] for key in ("trees", "cyclic", "projective", "well_nested")] == [2, 1, 1, 1]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n\n# c\n" + text.replace("\n\n", "\n \t\n\n").rstrip(),
        lambda text: text.replace("2\tw2", "2-3\tw\t_\t_\t_\t_\t_\t_\t_\t_\n1.1\t_\n2\tw2"),
    ],
)
def test_files_as_people_save_them_read_in_small_stretches(save, tmp_path, monkeypatch):
    (path := tmp_path / "t.txt").write_text(text := conllu([3, 4, 0, 3], [0, 0, 1, 2], [2, 0]))
    expected = wrig.nestedness(path)
    path.write_bytes(save(text).encode())
    monkeypatch.setattr(reading, "_STRETCH", 7)
    assert wrig.nestedness(path, path).trees == 6
    assert wrig.learn_counts(path.rename(tmp_path / "t.conllu")).model.rules
    assert wrig.nestedness(tmp_path / "t.conllu") == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.conllu", conllu([0], [0, 7]), ":4: .*not in its sentence"),
        ("t.conllu", conllu([0, "_"]), ":2: .*not a number"),
        ("t.conllu", conllu([0], [0]).replace("\n\n", "\n"), ":2: .*does not follow"),
        ("t.conllu", conllu([0]).replace("\t", " "), ":1: .*parted by tabs"),
        ("t.conllu", conllu([0], [0]).replace("w1", "é"), ":1: .*--encoding"),
        ("t.conllu", conllu([0] * 20_001), ":20001: .*at most"),
        ("t.conllu", "", "no trees"),
        ("t.ptb", "(S a)\n(S (A b)\n", ":2: .*never closed"),
        ("t.ptb", "(S a))", ":1: .*outside"),
    ],
    ids=range(9),
)
def test_bad_treebanks(name, text, message, tmp_path):
    (path := tmp_path / name).write_text(text, encoding="latin-1")
    with pytest.raises(wrig.WrigError, match=message):
        wrig.learn_counts(path)


def test_a_pipe_is_read_whole(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    writer = threading.Thread(target=path.write_text, args=[conllu([2, 0]) * 20_000])
    writer.start()
    assert wrig.nestedness(path).trees == 20_000
    writer.join()


def test_counting_bracketed_trees(run):
    text = '( (S (NP-SBJ it)\n  (VP rains)))\n( (S (NP-SBJ it) (VP snows)) )(ROOT (`` ") (X ))'
    learned = wrig.loads(run("learn", "counts", "-", stdin=text).stdout)
    assert listed(learned) == pytest.approx({("it", "rains"): 1 / 3, ("it", "snows"): 1 / 3, ('"',): 1 / 3})


def test_the_rules_of_a_dependency_tree(run):
    rules = wrig.loads(run("learn", "counts", "-", stdin=conllu([3, 4, 0, 3])).stdout).model.rules
    assert set(map(str, rules)) == {
        "START(x1) <- r3_1(x1)",
        'r3_1(x1 y1 "w3" y2) <- r1_1(x1) r4_2(y1, y2)',
        'r4_2(x1, "w4") <- r2_1(x1)',
        'r1_1("w1") <-',
        'r2_1("w2") <-',
    }


@given(forests())
def test_a_trees_grammar_has_its_sentence_gaps_and_nesting(tmp_path_factory, heads):
    (path := tmp_path_factory.getbasetemp() / "t.conllu").write_text(conllu(heads))
    grammar, (gaps, _, nested) = wrig.learn_counts(path), by_definition(heads)
    found = wrig.nestedness(grammar)
    assert (found.dimension, found.well_nested) == (gaps + 1, nested)
    assert list(listed(grammar)) == [tuple(f"w{k + 1}" for k in range(len(heads)))]


@settings(max_examples=40)
@given(st.lists(forests(), min_size=1, max_size=4))
def test_dependency_rules_are_counted_over_sentences(tmp_path_factory, sentences):
    def rules(*own):
        (path := tmp_path_factory.getbasetemp() / "t.conllu").write_text(conllu(*own))
        return wrig.learn_counts(path).model.rules

    # No two words of a sentence have one relation, so it uses each of its rules once.
    uses = [rule for heads in sentences for rule in rules(heads)]
    counts, totals, found = Counter(map(str, uses)), Counter(rule.name for rule in uses), rules(*sentences)
    assert {str(rule): rule.weight * totals[rule.name] for rule in found} == counts
    assert list(dict.fromkeys(rule.name for rule in found)) == list(totals)


@given(
    st.lists(
        st.integers(1, 6).flatmap(lambda n: st.lists(st.integers(0, n), min_size=n, max_size=n)), min_size=1
    )
)
def test_both_tests_for_cycles_agree(sentences):
    heads, starts = np.concatenate(sentences), np.cumsum([0, *map(len, sentences)])
    assert cycles(heads, starts).tolist() == measures(heads, starts)["cyclic"].tolist()


def test_real_treebanks(data):
    gum = wrig.loads(wrig.learn_counts(data / "treebanks/gum-open-genres.ptb.gz").dumps())
    assert (len(gum.model.rules), len({rule.lhs for rule in gum.model.rules})) == (21_615, 106)
    assert wrig.info(gum).expected_length == pytest.approx(98_363 / 4_636)
    danish = wrig.learn_counts(data / "treebanks/da_ddt-ud-dev.conllu.gz", anchor="upos")
    assert wrig.info(wrig.loads(danish.dumps())).expected_length == pytest.approx(10_332 / 564)


def texts_of(svg):
    return Counter(
        node.text for node in ElementTree.fromstring(svg).iter() if node.text and node.text.strip()
    )


@pytest.mark.parametrize("view", ["tree", "derivation", "dependencies", "graph"])
def test_users_text_stays_text_in_pictures(run, view):
    grammar = '`<S&>` -> head:"<b>" `"x`:A\nA -> "a\\u0001"'
    shown = texts_of(run("draw", "-", "--view", view, "--seed", 1, stdin=grammar).stdout)
    assert any("<S&>" in text or text == '"x' for text in shown)
    assert view == "graph" or {"<b>", "a\\x01"} <= set(shown)


def test_crossing_arcs_are_marked(run):
    text = conllu([0], [3, 4, 0, 3])
    assert run("draw", "-", "--sentence", 2, "--text", stdin=text).stdout.count("(crosses)") == 3
    assert ["#c62828" in run("draw", "-", "--sentence", k, stdin=text).stdout for k in (1, 2)] == [
        False,
        True,
    ]
    assert run("draw", "-", "--sentence", 3, stdin=text).exit_code == 1


def test_trees_show_themselves():
    tree = wrig.Tree("S", (wrig.Tree("A", ("a", "")), "b"))
    assert tree.pretty() == "S\n├─ A\n│  ├─ a\n│  └─ ε\n└─ b"
    assert set(texts_of(tree._repr_svg_())) == {"S", "A", "a", "ε", "b"}
    for _ in range(99):
        deepest, tree = tree, wrig.Tree("S", (tree,))
    assert (texts_of(deepest._repr_svg_())["S"], tree._repr_svg_()) == (99, None)
