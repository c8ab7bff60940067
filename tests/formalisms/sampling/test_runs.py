"""Seeds, threads, blocks and sizes."""

import io
import threading
from itertools import islice
from unittest.mock import patch

import numpy as np
import pytest

import wrig
from formalisms.rig.families import Grounds
from formalisms.sampling import run

PCFG = 'switch s\nS -> A S @ 2 flip s | A "." "!" "?" "x" A flip s (2 3 4 5 6 1)\nA -> "a" | "b" A | ""'
VOICED = 'dist D = zipf(1..9999, 1)\nS -> W[w] S where w ~ D | "."\nvoice W[w] = s(w)\n'
VOICED += 'stems s = syllables("a" "b", 2)'
GRAMMARS = [PCFG, VOICED, wrig.example("toy"), wrig.example("word-order")]


def written(grammar, n, format="text", **options):
    wrig.generate(grammar, n, **{"seed": 7, **options}).write(file := io.BytesIO(), format)
    return file.getvalue()


@pytest.mark.parametrize("format", ["text", "tree", "derivation", "conllu", "jsonl"])
@pytest.mark.parametrize("text", GRAMMARS, ids=["pcfg", "voiced", "toy", "word-order"])
def test_a_seed_fixes_the_bytes_whatever_the_threads_and_blocks(text, format, monkeypatch):
    grammar = wrig.loads(text)
    expected = written(grammar, 3000, format, threads=1)
    assert expected.startswith(written(grammar, 10, format))
    assert expected != written(grammar, 3000, format, seed=8)
    monkeypatch.setattr(run, "BLOCK_NODES", 500)
    assert written(grammar, 3000, format, threads=5) == expected


@pytest.mark.parametrize("text", GRAMMARS, ids=["pcfg", "voiced", "toy", "word-order"])
def test_all_views_show_the_same_sentences(text, monkeypatch):
    corpus = wrig.generate(wrig.loads(text), 500, seed=3)
    sentences, found = list(corpus), corpus.token_ids()
    assert len(sentences) == len(corpus) == len(found) == 500
    assert [tree.leaves() for tree in corpus.trees()] == sentences
    assert [tree for block in corpus.tree_blocks() for tree in block] == list(corpus.trees())
    assert [derivation.steps.leaves() for derivation in corpus.derivations()] == sentences
    assert [tuple(found.vocabulary[k] for k in ids) for ids in found] == sentences
    assert list(islice(wrig.generate(corpus.grammar, seed=3), 500)) == sentences
    monkeypatch.setattr(run, "BLOCK_NODES", 100)
    assert np.array_equal(corpus.token_ids().ids, found.ids)


@pytest.mark.parametrize("options", [{}, {"min_length": 9, "max_length": 30}])
@pytest.mark.parametrize("text", [PCFG, wrig.example("word-order")], ids=["pcfg", "word-order"])
def test_corpora_that_differ_in_flips_are_parallel(text, options):
    grammar = wrig.loads(text)
    plain, flipped = (
        list(wrig.generate(grammar, 500, seed=1, on=on, **options)) for on in ([], grammar.switches)
    )
    assert plain != flipped
    assert list(map(sorted, plain)) == list(map(sorted, flipped))


def test_a_reader_who_stops_leaves_no_thread():
    before = threading.active_count()
    sentences = iter(wrig.generate(wrig.loads(wrig.example("german"))))
    assert len(list(islice(sentences, 50_000))) == 50_000
    del sentences
    assert threading.active_count() == before


def test_a_very_deep_derivation():
    grammar = wrig.loads('dist D = uniform(1..9)\nS -> T[k] where k ~ D\nT[k] -> "x" T[k] @ 100000 | "y"')
    corpus = wrig.generate(grammar, 6, seed=1)
    deepest = max(corpus.trees(), key=lambda tree: len(tree.leaves()))
    assert len(deepest.leaves()) > 100_000
    assert str(deepest).encode() in written(grammar, 6, "tree", seed=1).splitlines()
    assert max(map(len, written(grammar, 6, "derivation", seed=1).splitlines())) > 10**6


def test_blocks_split_around_large_sentences(monkeypatch):
    grammar = wrig.loads('S -> S S @ 0.499 | "x" @ 0.501')
    expected = written(grammar, 3000)
    monkeypatch.setattr(run, "BLOCK_NODES", 200)
    assert written(grammar, 3000) == expected


def test_a_derivation_past_the_limit_stops_the_run_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "MAX_NODES", 2_000_000)
    with pytest.raises(wrig.WrigError, match=r"sentence 1 has more than .* nodes"):
        wrig.generate(wrig.loads('S -> "x" S @ 1e12 | "y"'), 100).write(tmp_path / "out.txt")
    assert not list(tmp_path.iterdir())


def test_no_sentences():
    corpus = wrig.generate(wrig.loads(PCFG), 0)
    assert (list(corpus), len(corpus.token_ids()), written(corpus.grammar, 0)) == ([], 0, b"")


def test_a_grounding_past_the_limit_is_refused_with_its_rule_and_count():
    text = 'dist D = uniform(1..100000)\nS -> A[x, y] where x ~ D, y ~ D\nA[x, x] -> "a"'
    with pytest.raises(wrig.SourceError, match=r":2:1: error\[too-large\].*10,000,000,000 rules"):
        wrig.generate(wrig.loads(text), 1)


def test_a_blow_up_in_steps_is_refused_before_its_levels_are_ground():
    steps = "S -> A[x] where x ~ D\nA[x] -> B[x, y] where y ~ D\nB[x, y] -> C[x, y, z] where z ~ D\n"
    grammar = wrig.loads(f'dist D = uniform(1..1000)\n{steps}C[x, x, x] -> "a"')
    with patch.object(Grounds, "expand", autospec=True, side_effect=Grounds.expand) as spy:
        with pytest.raises(wrig.SourceError, match=r":4:1: error\[too-large\]"):
            wrig.generate(grammar, 1)
        assert spy.call_count < 20_000


def test_scouting_changes_no_rule():
    text = "dist D = uniform(1..200)\nS -> A[x] where x ~ D\nA[x] -> B[x, y] where y ~ D\n"
    text += 'B[x, x] -> "a"\nB[_, _] -> "b"'
    assert wrig.info(wrig.loads(text)).word_counts == pytest.approx({"a": 1 / 400, "b": 399 / 400})
