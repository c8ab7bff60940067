from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wrig
from formalisms.rig.coinage import tier
from formalisms.rig.stems import shuffled
from wrig import Syllables

syllable_lists = st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=4)


def strings_of(syllables, count):
    return {"".join(parts) for parts in product(syllables, repeat=count)}


def spelled(found):
    return found.spell(np.arange(found.size)) if found.size else []


@given(syllable_lists, st.integers(1, 2), st.integers(0, 2), st.sets(st.text("abc", max_size=4)))
def test_a_tier_numbers_each_new_string_once(syllables, fewest, extra, taken):
    expected = strings_of(syllables, fewest + extra) - taken
    for count in range(fewest, fewest + extra):
        expected -= strings_of(syllables, count)
    assert sorted(spelled(tier([Syllables(syllables, fewest, 3)], 0, fewest + extra, taken))) == sorted(
        expected
    )


@given(syllable_lists, syllable_lists)
def test_two_sources_share_no_string(first, second):
    sources = [Syllables(first, 1, 3), Syllables(second, 1, 3)]
    made = Counter(s for own in (0, 1) for count in (1, 2, 3) for s in spelled(tier(sources, own, count, ())))
    assert max(made.values(), default=1) == 1
    assert strings_of(first, 1) & strings_of(second, 1) <= set(made)


@given(st.integers(1, 3000), st.integers(0, 100))
def test_a_shuffle_is_a_permutation(size, salt):
    assert sorted(shuffled(np.arange(size), size, salt)) == list(range(size))


def lexicon_of(text, n=3000, **options):
    """Return the token of each ground preterminal in a sample."""
    derivations = wrig.generate(wrig.loads(text), n, **{"seed": 1, **options}).derivations()
    nodes = (node for derivation in derivations for node in derivation.steps.subtrees())
    return {str(node.label): node.children[0] for node in nodes if node.label.rule is None}


def voiced(distribution, stems, more=""):
    return f"dist D = {distribution}\nS -> W[w] where w ~ D\nstems s = {stems}\nvoice W[w] = s(w)\n{more}"


def test_ten_thousand_words_from_fifty_syllables():
    syllables = " ".join(f'"{c}{v}"' for c in "bdfgklmnpr" for v in "aeiou")
    corpus = wrig.generate(wrig.loads(voiced("pitman_yor(0, 1e99)", f"syllables({syllables}, 1..2)")), 10_000)
    stems = {stem for (stem,) in corpus}
    assert Counter(map(len, stems)) == {2: 50, 4: 2500, 6: 7450}


@pytest.mark.parametrize("counts", ["1..2", "30"])
def test_huge_word_numbers_and_huge_spaces_of_stems(counts):
    found = lexicon_of(voiced("uniform(0..4294967295)", f'syllables("a" "ab" "b" "ba" "c", {counts})'))
    assert len(set(found.values())) == len(found) > 2990


def test_words_of_different_sorts_and_sources_differ_from_each_other_and_from_terminals():
    found = lexicon_of("""
        feature F = p | q
        dist A = pitman_yor(0.5, 50)
        dist B = pitman_yor(0.5, 50)
        dist C = uniform(1..30)
        dist D = uniform(F)
        S -> W[a] X[b] Y[c] Z[d] V[a] "kamo" where a ~ A, b ~ B, c ~ C, d ~ D
        stems s = syllables("ka" "mo" "ri", 1..2)
        stems t = syllables("ka" "mo" "ri", 1..2)
        voice W[w] = s(w)
        voice X[w] = s(w)
        voice Y[w] = s(w)
        voice Z[w] = s(w)
        voice V[w] = t(w)
    """)
    assert len({"kamo", *found.values()}) == len(found) + 1 > 1000


def test_stems_follow_the_lexicon_and_not_the_seed():
    text = voiced("uniform(1..50)", 'syllables("ka" "mo" "ri" "su", 2..3)')
    assert lexicon_of(text, seed=1) == lexicon_of(text, seed=2) != lexicon_of(text + "lexicon 1")


def test_stems_are_the_same_in_every_release():
    corpus = wrig.generate(wrig.loads(voiced("pitman_yor(0, 1e99)", 'syllables("ka" "mo" "ri", 2..3)')), 4)
    assert [stem for (stem,) in corpus] == ["kaka", "mokaka", "momo", "mokari"]


def test_a_word_list_is_used_in_order_and_runs_out(tmp_path):
    (tmp_path / "nouns.txt").write_bytes("\ufeffcat\r\n\r\ncafe\u0301 \r\ncat\r\ndog".encode())
    (path := tmp_path / "g.wrig").write_text(voiced("pitman_yor(0, 1e99)", 'words("nouns.txt")'))
    assert list(wrig.generate(path, 3)) == [("cat",), ("café",), ("dog",)]
    with pytest.raises(wrig.SourceError, match=r"g.wrig:3:.*used up its 3 words"):
        list(wrig.generate(path, 4))


def test_any_callable_can_be_the_voicebox():
    asked = []

    def voicebox(symbol):
        asked.append(symbol)
        return "" if symbol.indices == (2,) else f"w{symbol.indices[0]}"

    grammar = wrig.loads('dist D = uniform(1..3)\nS -> W[w] "." where w ~ D', voicebox=voicebox)
    assert set(wrig.generate(grammar, 500)) == {("w1", "."), (".",), ("w3", ".")}
    assert len(asked) == 3
    with pytest.raises(wrig.WrigError, match="empty token"):
        list(wrig.generate(grammar, 500, min_length=2))
    with pytest.raises(wrig.WrigError, match="returned 7"):
        list(wrig.generate(grammar, 5, voicebox=lambda _: 7))
