import io
import json
import math
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import wrig
from tests.oracles import assert_fits, derivation_weights, string_probabilities
from wrig import Key

STEMS = 'stems s = syllables("ka" "mo" "ri", 2..3)\n'
TIED = f"""{STEMS}
    feature Gender = m | f
    dist Verb = pitman_yor(0.5, 1)
    dist Noun = pitman_yor(0.3, 2)
    dist Noun[verb] = pitman_yor(0.6, 1, base=Noun)
    dist Mood[verb] = pitman_yor(0.2, 1, base=pitman_yor(0, 1, base=categorical(m: 1, f: 2)))
    dist G[noun] = once(uniform(Gender))
    S -> VP[verb] where verb ~ Verb
    VP[verb] -> V[verb] NP[noun] M[mood] where noun ~ Noun[verb], mood ~ Mood[verb]
    NP[noun] -> D[gender] N[noun] where gender ~ G[noun]
    voice V[verb] = s(verb)
    voice N[noun] = s(noun)
    voice M[m] = "."
    voice M[f] = "!"
"""
ARTICLES = {
    "free": 'voice D[m] = "le"\nvoice D[f] = "la"',
    "dynamic": 'D[m] -> "le"\nD[f] -> "la" | "une"\nD[_] -> "ce" @ 2',
    "fickle": 'D[m] -> "le"\nD[f] -> "de" "la"',
    "elastic": 'voice D[m] = "le"\nvoice D[f] = ""',
}


def lines(grammar, n, format, **options):
    wrig.generate(grammar, n, seed=2, **options).write(file := io.BytesIO(), format)
    return file.getvalue().decode().splitlines()


def test_an_open_class_closes_on_the_words_seen():
    grammar = wrig.loads(f"{STEMS}dist D = pitman_yor(0.4, 5)\nS -> W[w] where w ~ D\nvoice W[w] = s(w)")
    counts = Counter(word for (word,) in wrig.generate(grammar, 300, seed=1))
    expected = {word: (count - 0.4) / (300 - 0.4 * len(counts)) for word, count in counts.items()}
    frozen = wrig.freeze(grammar, 300, seed=1)
    assert wrig.info(frozen).word_counts == approx(expected, rel=1e-12)
    assert_fits(lines(frozen, 50_000, "text"), expected)


def test_children_back_off_and_unseen_keys_use_their_base():
    model = wrig.freeze(wrig.loads(TIED + ARTICLES["free"]), 40, seed=1).model
    parent, seating = model.fixed(Key("Noun")).probabilities(), model.frozen[2, 0]
    own = slice(*seating.starts[:2])
    n, t = seating.customers[own].sum(), seating.tables[own].sum()
    seen = dict(zip(seating.values[own], seating.customers[own] - 0.6 * seating.tables[own], strict=True))
    expected = {word: (seen.get(word, 0) + (1 + 0.6 * t) * p) / (1 + n) for word, p in parent.items()}
    assert {w: float(p) for w, p in model.fixed(Key("Noun", [1])).probabilities().items()} == approx(expected)
    assert model.fixed(Key("Noun", [999])).probabilities() == parent
    assert (seating.customers.sum(), model.frozen[1, 0].customers.sum()) == (40, seating.tables.sum())


@settings(max_examples=40)
@given(st.sampled_from(sorted(ARTICLES)), st.integers(1, 25), st.integers(0, 99))
def test_a_frozen_language_is_one_distribution_for_every_command(articles, n, seed):
    frozen = wrig.loads(wrig.freeze(wrig.loads(TIED + ARTICLES[articles]), n, seed=seed).dumps())
    trees, strings = {t: float(p) for t, p in derivation_weights(frozen.model).items()}, Counter()
    for tree, p in trees.items():
        strings[tuple(word for word in tree.replace(")", "").split() if word[0] != "(")] += p
    assert_fits(lines(frozen, 5000, "derivation"), trees)
    for derivation in wrig.generate(frozen, 20, seed=1).derivations():
        assert derivation.log_probability == approx(math.log(trees[str(derivation)]), abs=1e-11)
    assert string_probabilities(wrig.reduce(frozen).model, 5) == approx(dict(strings), rel=1e-9)
    assert wrig.info(frozen).entropy == approx(-sum(p * math.log(p) for p in trees.values()), abs=1e-9)


def test_a_frozen_language_is_sampled_in_parallel_and_keeps_its_switches(run, tmp_path):
    path = tmp_path / "frozen.json.gz"
    run(
        "freeze",
        "-",
        "-n",
        2000,
        "--seed",
        1,
        "--on",
        "verb_object",
        "-o",
        path,
        stdin=wrig.example("word-order"),
    )
    assert lines(path, 50_000, "jsonl", threads=1) == lines(path, 50_000, "jsonl", threads=4)
    assert (
        lines(path, 50, "text") == lines(path, 50, "text", on="verb_object") != lines(path, 50, "text", on=[])
    )


def test_the_pcfg_is_linear_in_the_tables_seen():
    for n in (500, 4000):
        frozen = wrig.freeze(wrig.loads(wrig.example("german")), n, seed=1)
        tables = sum(seating.tables.sum() for seating in frozen.model.frozen.values())
        assert len(wrig.reduce(frozen).model.rules) < 8 * tables


@pytest.mark.parametrize(
    ("more", "key"),
    [
        ("dist Rare = pitman_yor(0, 1)\nS -> V[w] @ 1e-9 where w ~ Rare", "Rare"),
        ("dist Own[v] = pitman_yor(0, 1)\nVP[v] -> N[w] @ 1e-9 where w ~ Own[v]", r"Own\[1\]"),
    ],
)
def test_a_reachable_class_that_was_never_drawn_from_is_an_error(more, key):
    with pytest.raises(wrig.SourceError, match=f"unseen-class.*`{key}`"):
        wrig.freeze(wrig.loads(f"{TIED}{ARTICLES['free']}\n{more}"), 100, seed=1)


def test_an_unreachable_class_is_none():
    frozen = wrig.freeze(wrig.loads(f"{TIED}{ARTICLES['free']}\ndist Spare = pitman_yor(0, 1)"), 9, seed=1)
    assert wrig.info(frozen).expected_length == approx(4)


STORED = Path(__file__).with_name("frozen-v1.json")


def test_a_stored_language_of_version_1_opens():
    assert wrig.info(STORED).word_counts == approx({"kaka": 2.5 / 3, "mokaka": 0.5 / 3})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(version=2), "upgrade wrig"),
        (lambda data: data.pop("on"), "has no 'on'"),
        (lambda data: data["processes"][0].update(row=7), "damaged"),
        (lambda data: data["processes"][0].update(values=[2, 1]), "out of order"),
        (lambda data: data["processes"][0].update(tables=[1, 0.5]), "whole numbers"),
        (lambda data: data["processes"][0].update(sizes=[1]), "do not agree"),
    ],
)
def test_a_damaged_file_is_refused(change, message):
    change(data := json.loads(STORED.read_text()))
    with pytest.raises(wrig.WrigError, match=message):
        wrig.loads(json.dumps(data))
    with pytest.raises(wrig.WrigError, match="cut short"):
        wrig.loads(STORED.read_text()[:-9])
