import json
import math
import unicodedata

import numpy as np
import pytest
from pytest import approx

import wrig
from formalisms.rig.inspection import Detail

AGREEING = """
feature Number = sg | pl
dist Count = uniform(Number)
S -> NP[n] head:V[n] where n ~ Count
NP[n] -> "the" head:N[n] | "the" head:N[n] "near" NP[m] where m ~ Count
N[sg] -> "dog" | "cat" | "sheep"
N[pl] -> "sheep" | "cats" | "dogs"
V[sg] -> "is"
V[pl] -> "are"
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.wrig").write_text('S -> S S @ 0.4 | "x" @ 0.5 | "é" @ 0.1', "utf-8")
    (tmp_path / "agree.wrig").write_text(AGREEING)
    return tmp_path


def test_lines_stay_aligned_and_one_summary_names_the_unknown_words(run, files, caplog):
    text = "x x\nx who\n\nx\n"
    with caplog.at_level("INFO", "wrig"):
        assert list(map(float, run("score", "g.wrig", "-", stdin=text).stdout.split())) == approx(
            [math.log(0.1), -math.inf, -math.inf, math.log(0.5)]
        )
    (summary,) = (message for message in caplog.messages if "outside" in message)
    assert all(part in summary for part in ("2 of 4", "<stdin>:2", "`who`", "blank"))
    assert run("parse", "g.wrig", stdin=text).stdout == "(S (S x) (S x))\n\n\n(S x)\n"
    assert run("parse", "g.wrig", "--count", stdin=text).stdout == "1\n0\n0\n1\n"
    assert run("parse", "g.wrig", "--best", 5, stdin="x x x\nwho\n").stdout.count("\n") == 4
    lines = run("score", "g.wrig", "--per-token", stdin=text).stdout.splitlines()
    assert [len(line.split()) for line in lines] == [3, 3, 1, 2]
    assert lines[1].split()[1:] == ["inf", "inf"]


def test_a_file_as_people_save_it(files):
    (files / "odd.txt").write_bytes(unicodedata.normalize("NFD", "\ufeff x\té \r\nx\u00a0x").encode())
    assert wrig.score("g.wrig", "odd.txt").tolist() == wrig.score("g.wrig", [("x", "é"), "x x"]).tolist()
    built = wrig.WCFG([wrig.Rule(wrig.Nonterminal("S"), [wrig.Terminal("e\u0301")])])
    assert wrig.score(built, ["é", "e\u0301"]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("name", "form"), [("a.conllu", "conllu"), ("a.ptb.gz", "tree"), ("a.jsonl", "jsonl")]
)
def test_what_generate_writes_in_other_formats_is_scored_too(files, name, form):
    grammar = wrig.loads('grammar g : cftg\nS -> "f (g"(S, S) @ 0.4 | "(a" | "b c" | "d\\te" | "-LRB-"')
    corpus = wrig.generate(grammar, 50, seed=1)
    corpus.write(name, form)
    assert wrig.score(grammar, name).tolist() == wrig.score(grammar, corpus).tolist()
    if form == "tree":
        expected = [derivation.log_probability for derivation in corpus.derivations()]
        assert wrig.score(grammar, name, trees=True) == approx(expected)


def test_a_sentence_past_the_limit_is_refused_with_its_line(run, files):
    result = run("score", "g.wrig", "-o", "out", stdin="x\n" + "x " * 5001)
    assert (result.exit_code, (files / "out").exists()) == (1, False)
    assert "<stdin>:2: this has 5,001 tokens; the limit is 5,000" in result.stderr


def test_counts_of_any_size_are_printed(run, files):
    (files / "many.wrig").write_text('S -> "x" S E | ""\nE -> F F F F F\nF -> ' + " | ".join(['""'] * 10))
    assert run("parse", "many.wrig", "--count", stdin="x " * 900).stdout == "1" + "0" * 4500 + "\n"


def test_terminals_with_spaces_are_read_back_from_text(run, files):
    (files / "ice.wrig").write_text('S -> "ice cream" | "ice" "cream" @ 2 | "a\\tb" " "')
    text = run("generate", "ice.wrig", "-n", 30, "--seed", 1).stdout
    assert sorted(set(np.exp(wrig.score("ice.wrig", text.splitlines())).round(9))) == [0.25, 0.75]
    assert np.exp(wrig.score("ice.wrig", [["ice cream"], ["ice", "cream"]])) == approx([0.25, 0.5])


def test_a_corpus_gives_its_trees_and_a_lone_string_is_a_path():
    grammar = wrig.loads(wrig.example("abcd"))
    corpus = wrig.generate(grammar, 9, seed=1)
    assert wrig.score(grammar, corpus, trees=True) == approx(wrig.score(grammar, corpus))
    with pytest.raises(wrig.WrigError, match="in a list"):
        wrig.score(grammar, "a b c d")


def test_a_live_grammar_is_sent_to_freeze(run):
    result = run("score", "-", "nothing.txt", stdin=wrig.example("german"))
    assert result.exit_code == 1
    assert "`freeze` it first" in result.stderr


@pytest.mark.parametrize("name", wrig.examples())
def test_whatever_is_generated_parses(name):
    loaded = wrig.loads(wrig.example(name))
    grammar = wrig.freeze(wrig.load(loaded, on=loaded.switches[1::2]), 300, seed=1)
    corpus, parser = wrig.generate(grammar, 60, seed=2, max_length=24), wrig.parser(grammar)
    rows = zip(
        corpus.derivations(), corpus.trees(), parser.score(corpus), parser.best(corpus, 30), strict=True
    )
    for derivation, tree, score, parses in rows:
        assert score + 1e-9 >= parses[0].log_probability >= derivation.log_probability - 1e-9
        if len(parses) < 30:
            (same,) = (parse for parse in parses if parse.derivation.steps == derivation.steps)
            assert (same.tree, same.log_probability) == (tree, approx(derivation.log_probability))


def test_scores_and_parses_share_an_engine_unless_an_index_shows_only_in_parses():
    silent = 'dist D = uniform(1..2)\nS -> A[k] where k ~ D\nA[_] -> "the"'
    for text, is_shared in ((AGREEING, True), (silent, False)):
        parser = wrig.parser(wrig.loads(text))
        assert (parser._engine(Detail.WORDS, False) is parser._engine(Detail.EVERYTHING, False)) == is_shared
    assert list(parser.count(["the"])) == [2]


def test_threads_change_nothing(files):
    sentences = list(wrig.generate("agree.wrig", 5000, seed=1))
    assert (
        wrig.score("agree.wrig", sentences, threads=1) == wrig.score("agree.wrig", sentences, threads=4)
    ).all()


FROZEN = """
feature Gender = m | f
dist Verb = pitman_yor(0.3, 2)
dist Noun = pitman_yor(0.3, 3)
dist Noun[verb] = pitman_yor(0.5, 1, base=Noun)
dist Sex[noun] = once(uniform(Gender))
dist Often = pitman_yor(0.1, 1, base=uniform(1..3))
S -> C[verb] where verb ~ Verb
C[verb] -> NP[noun] VP[verb] where noun ~ Noun[verb]
VP[verb] -> V[verb] | "" @ 0.2 | VP[verb] ADV[k] @ 0.3 where k ~ Often | VP[verb] @ 0.1
NP[noun] -> D[sex] N[noun] where sex ~ Sex[noun]
D[m] -> "le" | "un" @ 2
D[f] -> "la" | ""
ADV[1] -> "often"
stems stem = syllables("a" "b", 1..2)
voice ADV[_] = "seldom"
voice V[verb] = stem(verb)
voice N[noun] = stem(noun) + "b"
"""


@pytest.mark.parametrize("decay", ["", " decay 0.01"])
def test_a_frozen_language_agrees_with_its_reduction(decay):
    """It has homonyms, a verb that no word may show, a unary cycle, and words that decide which rules match."""
    language = wrig.freeze(wrig.loads(FROZEN.replace("@ 0.3", "@ 0.3" + decay)), 40, seed=1)
    sentences = [*wrig.generate(language, 200, seed=2), ("la",), ("le", "often")]
    parser, reduced = wrig.parser(language), wrig.parser(wrig.reduce(language))
    assert parser.score(sentences) == approx(reduced.score(sentences), rel=1e-9)
    assert np.concatenate(list(parser.surprisals(sentences))) == approx(
        np.concatenate(list(reduced.surprisals(sentences))), abs=1e-9
    )
    for sentence in sentences[:3]:
        found, expected = parser.next_tokens(sentence), reduced.next_tokens(sentence)
        columns = [*map(found.vocabulary.index, expected.vocabulary), -1]
        assert found.probabilities[:, columns] == approx(expected.probabilities, rel=1e-9)
        assert found.probabilities.sum(axis=1) == approx(1)
    assert set(parser.count(sentences[:200])) == {math.inf}
    assert parser.posteriors(sentences[0])["S", 0, len(sentences[0])] == approx(1)


def test_pairs_differ_in_one_place_and_only_the_first_is_in_the_language(run, files):
    lines = run(
        "pairs", "agree.wrig", "-n", 200, "--feature", "Number", "--seed", 1, "--format", "jsonl"
    ).stdout
    pairs = list(map(json.loads, lines.splitlines()))
    assert len(pairs) == 200
    assert (wrig.score("agree.wrig", [pair["sentence"] for pair in pairs]) > -math.inf).all()
    assert (wrig.score("agree.wrig", [pair["twin"] for pair in pairs]) == -math.inf).all()
    for pair in pairs:
        (at,), last = pair["positions"], len(pair["sentence"]) - 1
        assert ({at, pair["agrees_with"]}, pair["distance"]) == ({1, last}, last - 1)
        assert {pair["sentence"][at], pair["twin"][at]} in ({"is", "are"}, {"dog", "dogs"}, {"cat", "cats"})
    text = run("pairs", "agree.wrig", "-n", 5, "--feature", "Number", "--seed", 1).stdout
    assert text == "".join(" ".join(p["sentence"]) + "\t" + " ".join(p["twin"]) + "\n" for p in pairs[:5])


def test_pairs_of_a_live_grammar_are_its_own_sentences():
    german = wrig.loads(wrig.example("german"))
    found = wrig.pairs(german, 50, feature="Case", seed=3)
    assert {pair.sentence for pair in found} <= set(wrig.generate(german, 200, seed=3))
    assert all({pair.sentence[k], pair.twin[k]} == {"der", "den"} for pair in found for k in pair.positions)


def test_a_feature_that_gives_no_pairs(run, files, monkeypatch):
    assert "did you mean `Number`" in run("pairs", "agree.wrig", "--feature", "number").stderr
    monkeypatch.setattr("wrig.api.pairs.PATIENCE", 100)
    (files / "free.wrig").write_text(AGREEING.replace("head:V[n] where", "V[m] where m ~ Count,"))
    assert "no change of `Number`" in run("pairs", "free.wrig", "--feature", "Number").stderr
