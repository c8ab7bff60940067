from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wrig
from grammar_lang.bundled import libraries


def paradigms(text, preterminals, words):
    """A row of tokens for each word of an open class, in the order of their numbers."""
    grammar = wrig.loads(f"dist New = pitman_yor(0, 1e30)\nS -> {preterminals} where w ~ New\n{text}")
    return list(wrig.generate(grammar, words, seed=1))


@settings(max_examples=25)
@given(st.sets(st.text("abc", min_size=1, max_size=3), min_size=2, max_size=5), st.integers(1, 2))
def test_shortest_stems_are_all_the_strings_in_order_of_length(syllables, fewest):
    strings = {"".join(parts) for count in range(fewest, 6) for parts in product(syllables, repeat=count)}
    expected = {text for text in strings if len(text) <= 5} - {"ab"}
    listed = " ".join(f'"{syllable}"' for syllable in sorted(syllables))
    text = f'stems stem = shortest({listed}, {fewest})\nvoice W[w] = stem(w)\nvoice Other = "ab"'
    *stems, later = (stem for (stem,) in paradigms(text, "W[w]", len(expected) + 1))
    assert (set(stems), len(later) > 5) == (expected, True)
    assert stems == sorted(stems, key=len)


def test_the_first_rule_that_fits_applies_at_each_join():
    text = """stems stem = listed("box" "day" "city" "cat")
    stems other = listed("fox" "fly" "ply" "sly")
    spell stem: "" + "s" = "es" after "x" "sh"
    spell stem: "y" + "s" = "ys" after "a"
    spell stem: "y" + "s" = "ies"
    spell stem: "n" + "b" = "mb"
    spell stem: "s" + "" = "s'"
    voice A[w] = "in" + stem(w) + "" + "s" + "x"
    voice B[w] = stem(w) + "s"
    voice C[w] = other(w) + "s"
    """
    assert paradigms(text, "A[w] B[w] C[w]", 4) == [
        ("imboxes'x", "boxes", "foxs"),
        ("indays'x", "days", "flys"),
        ("incities'x", "cities", "plys"),
        ("incats'x", "cats", "slys"),
    ]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('spell stem: "a" + "s" = ""', "out-of-range"),
        ('spell stme: "a" + "s" = "x"', "undefined-stems"),
        ('spell stem: "a" + "s" = "x" before "b"', "syntax"),
    ],
)
def test_wrong_spelling_rules(line, code):
    with pytest.raises(wrig.SourceError) as caught:
        wrig.loads(f'S -> spell[1]\nstems stem = listed("a")\nvoice spell[w] = stem(w) + "s"\n{line}')
    assert [(each.code, each.line) for each in caught.value.diagnostics] == [(code, 4)]


@pytest.mark.parametrize(
    ("library", "preterminals", "endings"),
    [
        ("english", "NOUN[w, sg] NOUN[w, pl]", ["bex bexes", "mory mories", "dal dals"]),
        (
            "english",
            "VERB[w] VERB[w, sg, past] GERUND[w]",
            ["bine bined bining", "nify nified nifying", "dap dapped dapping"],
        ),
        (
            "german",
            "VERB[w] VERB[w, sg, past] PARTICIPLE[w]",
            ["leiten leitete geleitet", "lösen löste gelöst"],
        ),
        ("german", "NOUN[w, pl] NOUN[w, sg, gen, neut]", ["knollen knolles", "mausen mauses"]),
        (
            "japanese",
            "VERB[w] VERB[w, sg, past] POLITE[w, present]",
            ["neku neita nekimasu", "yomu yonda yomimasu"],
        ),
        (
            "japanese",
            "VERB[w] PARTICIPLE[w] NEGATIVE[w, present]",
            ["bewaru bewatte bewaranai", "makeru makete makenai"],
        ),
    ],
)
def test_the_libraries_inflect_and_keep_words_apart(library, preterminals, endings):
    rows = paradigms(f"use {library}_voice", preterminals, 5000)
    assert set(endings) <= set(map(" ".join, rows))
    assert all(len(set(column)) == len(rows) for column in zip(*rows, strict=True))


@pytest.mark.parametrize("library", libraries())
def test_one_grammar_takes_any_library_and_frequent_words_are_short(library, tmp_path):
    (path := tmp_path / "g.wrig").write_text(
        f"use {library.replace('-', '_')}\ndist Noun = pitman_yor(0.6, 20)\ndist Few = zipf(1..30, 1)\n"
        "S -> NOUN[n, pl] VERB[k, sg, past] ADJ[k] ADV[k] ADP[k] PARTICIPLE[k] where n ~ Noun, k ~ Few\n"
    )
    assert (wrig.check(path), wrig.fmt(libraries()[library], check=True)[0].changed) == ([], False)
    sentences = list(wrig.generate(path, 20_000, seed=1))
    lengths = [len(noun) for noun, _ in Counter(sentence[0] for sentence in sentences).most_common()]
    assert sum(lengths[:50]) + 50 < sum(lengths[-50:])
    assert list(wrig.generate(wrig.loads(wrig.load(path).dumps()), 200, seed=1)) == sentences[:200]
