import gzip
import json
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wrig
from wrig.corpus import curves
from wrig.corpus.curves import Tally, rarefied

GRAMMAR = """param discount = 0.5
param strength   =  40 # how many nouns
param idle = 3
param odds = 1
dist Noun = pitman_yor(discount, strength)
dist Adjective[noun] = pitman_yor(0.5, 2, base=zipf(1..50, 1))
dist Verb = pitman_yor(0.3, idle)
S -> nsubj:NP[noun] head:V[verb] where noun ~ Noun, verb ~ Verb
NP[noun] -> amod:A[adjective] head:N[noun] where adjective ~ Adjective[noun]
          | `amod:att`:"Old" head:N[noun] @ odds
          | amod:"old" head:N[noun] @ 0.1
stems stem = syllables("ka" "mo" "ri" "lu", 2..3)
voice N[noun] = stem(noun)
voice A[adjective] = stem(adjective) + "n"
voice V[verb] = stem(verb) + "t"
"""


def by_counting(items):
    sizes = [size for size in (2**k for k in range(7, 30)) if size <= len(items)]
    counts = [Counter(items[:size]) for size in sizes]
    ratios = [len(own) / size for own, size in zip(counts, sizes, strict=True)]
    return sizes, ratios, [list(own.values()).count(1) / len(own) for own in counts]


def lists(found):
    return found.sizes, found.type_token_ratio, found.singleton_proportion


@pytest.fixture
def treebank(tmp_path):
    wrig.generate(wrig.loads(GRAMMAR), 2100, seed=1).write(path := tmp_path / "t.conllu", "conllu")
    return path


@settings(max_examples=30)
@given(st.integers(1, 2000), st.lists(st.integers(0, 400), min_size=1, max_size=8), st.integers(1, 300))
def test_a_tally_counts_as_a_counter_does(types, batches, pending):
    keys = np.random.default_rng(types).integers(0, types, 128 + sum(batches)) << 20
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(curves, "_PENDING", pending)
        tally = Tally()
        for part in np.split(keys, np.cumsum(batches)):
            tally.add(part)
    assert tally.values().tolist() == list(by_counting(keys.tolist())[1:])
    assert sorted(tally.counts()) == sorted(Counter(keys.tolist()).values())


@given(st.lists(st.integers(0, 5), min_size=2, max_size=9))
def test_rarefaction_is_the_mean_over_all_subsets(items):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(curves, "SMALLEST", 1)
        found = rarefied(np.array(list(Counter(items).values())))
    for k, (ratio, proportion) in enumerate(found.T):
        subsets = [list(Counter(subset).values()) for subset in combinations(items, 2**k)]
        types = sum(map(len, subsets))
        expected = types / len(subsets) / 2**k, sum(own.count(1) for own in subsets) / types
        assert (ratio, proportion) == pytest.approx(expected)


def test_a_treebank_and_its_grammar_give_the_counted_curves(treebank):
    import conllu

    sentences = conllu.parse(treebank.read_text())
    for relation, labels in [
        ("amod", ("amod", "amod:att")),
        ("amod:att", ("amod:att",)),
        ("nsubj", ("nsubj",)),
    ]:
        bigrams = [
            (w["form"].lower(), s[w["head"] - 1]["form"])
            for s in sentences
            for w in s
            if w["deprel"] in labels
        ]
        assert lists(wrig.curves(treebank, relation=relation)) == by_counting(bigrams)
        assert lists(wrig.curves(wrig.loads(GRAMMAR), relation=relation, n=2100, seed=1)) == by_counting(
            bigrams
        )
        assert lists(wrig.curves(wrig.loads(GRAMMAR), relation=relation, size=600, seed=1)) == by_counting(
            bigrams[:600]
        )


@pytest.mark.parametrize("format", ["text", "tree", "jsonl", "conllu"])
def test_words_from_each_kind_of_file(run, tmp_path, format):
    corpus = wrig.generate(wrig.loads(GRAMMAR), 200, seed=1)
    corpus.write(path := tmp_path / "corpus", format)
    expected = by_counting([word.lower() for sentence in corpus for word in sentence])
    (packed := tmp_path / "odd.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    )
    assert (
        lists(wrig.curves(packed))
        == lists(wrig.curves(list(corpus)))
        == lists(wrig.curves(corpus))
        == expected
    )
    for found in (
        run("curves", path, "--json"),
        run("curves", "-", "-n", 200, "--seed", 1, "--json", stdin=GRAMMAR),
    ):
        assert (
            tuple(map(json.loads(found.stdout).get, ("sizes", "type_token_ratio", "singleton_proportion")))
            == expected
        )


def test_shuffles_approach_their_expectation(treebank):
    exact, sampled, again = (
        wrig.curves(treebank, relation="amod", shuffles=k, seed=1)[0] for k in ("all", 300, 300)
    )
    assert sampled == again != exact
    assert sampled.values == pytest.approx(exact.values, abs=0.006)


def test_several_inputs_share_a_table_and_a_plot(run, treebank, tmp_path):
    (path := tmp_path / "$g$.wrig").write_text(GRAMMAR)
    arguments = "curves", treebank, path, "--relation", "amod,nsubj", "--size", 4096, "--seed", 2
    found = json.loads(run(*arguments, "--json", "--plot", tmp_path / "p.svg").stdout)
    first, _, second, _ = (np.array(curve["type_token_ratio"]) for curve in found["curves"])
    assert (len(first), len(second)) == (5, 6)
    assert found["distances"][0]["type_token_ratio"] == pytest.approx(np.abs(first - second[:5]).mean())
    assert f"{found['distances'][1]['singleton_proportion']:.4f}" in run(*arguments).stdout.splitlines()[-1]
    assert "$g$.wrig" in (tmp_path / "p.svg").read_text()


def test_a_lacking_relation_gets_a_list_of_those_there_are(run, treebank, tmp_path):
    for source, options in ((treebank, {}), (wrig.loads(GRAMMAR), {"seed": 1})):
        with pytest.raises(
            wrig.WrigError, match=r"no `subj` bigrams \(did you mean `nsubj`\?\); its relations are .*amod"
        ):
            wrig.curves(source, relation="subj", **options)
    with pytest.raises(
        wrig.WrigError, match=r"only 50 `amod` bigrams, and a curve needs 128; its relations .*\(50\)"
    ):
        wrig.curves(wrig.loads(GRAMMAR), relation="amod", n=50)
    with pytest.raises(wrig.WrigError, match="too rare"):
        wrig.curves(wrig.loads('S -> "a" @ 30000 | head:"a" obj:"b"'), relation="obj", seed=1)
    result = run("curves", "-", "--relation", "amod", stdin="just some words\n")
    assert (result.exit_code, "it has no dependency relations" in result.stderr) == (1, True)


def test_the_english_web_treebank(data):
    found = wrig.curves(data / "treebanks/en_ewt-train-rebuilt.conllu.gz", relation="amod,nsubj,obj")
    expected = json.loads((data / "treebanks/en_ewt-train-curves.json").read_text())
    for curve in found:
        for name, values in expected[curve.relation].items():
            assert getattr(curve, name) == pytest.approx(values, abs=1e-6)


def test_generated_conllu_loads_in_udapi(tmp_path):
    udapi = pytest.importorskip("udapi")
    corpus = wrig.generate(wrig.loads(wrig.example("word-order") + 'ROOT -> ""'), 80, seed=1)
    corpus.write(path := tmp_path / "t.conllu", "conllu")
    (document := udapi.Document()).from_conllu_string(path.read_text())
    assert [tuple(node.form for node in tree.descendants) for tree in document.trees] == list(corpus)
    assert {len(tree.children) for tree in document.trees} == {0, 1}
    assert wrig.curves(path)[0].count == sum(map(len, corpus))


def test_fit_recovers_the_curves_and_changes_only_numbers(run, treebank, tmp_path, monkeypatch):
    monkeypatch.setattr("wrig.api.search._MOST_FRESH", 32)
    text = GRAMMAR.replace("=  40", "=  4000").replace("\n", "\r\n")
    (path := tmp_path / "g.wrig").write_bytes(text.encode())
    arguments = (
        "fit",
        path,
        "--to",
        treebank,
        "--relation",
        "amod",
        "--tune",
        "strength,idle",
        "--set",
        "odds=1.01",
    )
    held_out = "--test", treebank, treebank, "--size", 512
    result = run(
        *arguments, *held_out, "--seed", 1, "-o", tmp_path / "out", "--json", "--plot", tmp_path / "p.svg"
    )
    found = json.loads(result.stdout)
    assert list(found["params"]) == ["strength"]
    strength = found["params"]["strength"]["after"]
    assert 15 < strength < 100
    assert found["distances"]["after"][0]["type_token_ratio"] < 0.01
    assert found["distances"]["before"][0]["type_token_ratio"] > 0.1
    assert [found["curves"][name][0]["count"] for name in ("target", "held_out")] == [2100, 4200]
    expected = text.replace("4000", f"{strength:g}").replace("odds = 1", "odds = 1.01")
    assert (tmp_path / "out").read_bytes() == expected.encode()
    assert "g.wrig before" in (tmp_path / "p.svg").read_text()


def test_fit_tunes_weights_past_impossible_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("wrig.api.search._MOST_FRESH", 16)
    monkeypatch.setattr("formalisms.learn.tuning._LAST_RUNS", (16,))
    text = (
        'weights absolute\nparam more = {}\ndist D = uniform(1..5000)\nS -> "a" S @ more | W[w] where w ~ D\n'
    )
    text += 'stems stem = syllables("ka" "mo" "ri" "lu", 6)\nvoice W[w] = stem(w)\n'
    wrig.generate(wrig.loads(text.format(0.8)), 400, seed=1).write(path := tmp_path / "words.txt")
    found = wrig.fit(wrig.loads(text.format(0.3)), path, size=256, seed=1)
    assert float(found.grammar.params["more"]) == pytest.approx(0.8, abs=0.03)


def test_fit_says_what_it_cannot_tune(treebank):
    with pytest.raises(wrig.WrigError, match="has no param to tune"):
        wrig.fit(wrig.loads('S -> "a"'), treebank)
    with pytest.raises(wrig.OptionError, match="did you mean `strength`"):
        wrig.fit(wrig.loads(GRAMMAR), treebank, tune="strenght")
    with pytest.raises(wrig.WrigError, match="depend on none of idle"):
        wrig.fit(wrig.loads(GRAMMAR), treebank, relation="amod", tune="idle", size=128)


def test_the_bundled_grammar_has_the_curves_of_english(data):
    options = {"relation": "amod,nsubj,obj", "shuffles": "all"}
    natural = wrig.curves(data / "treebanks/en_ewt-train-rebuilt.conllu.gz", **options)
    made = wrig.curves(wrig.loads(wrig.example("word-order")), n=11_000, runs=24, seed=1, **options)
    # The nsubj ratio of one sample varies by 0.03, so 24 samples cannot show the last thousandths.
    assert max(max(a.distance(b).values()) for a, b in zip(natural, made, strict=True)) < 0.015
