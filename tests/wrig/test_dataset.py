import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wrig

ORDERS = """
switch a
switch b
switch c
switch polite
feature Gender = m | f
dist Noun = pitman_yor(0.5, 3)
dist Sex[noun] = once(uniform(Gender))
dist Size = uniform(1..3)
S -> NP[noun] "sees" X[size] where noun ~ Noun, size ~ Size flip a flip b (2 3 1)
   | "if" S "then" S @ 0.4 flip c (1 4 3 2)
   | "please" S @ 0.2 if polite flip c
X[1] -> "it" "" "all" flip a
X[size] -> "them"
NP[noun] -> D[gender] N[noun] where gender ~ Sex[noun] flip c
D[m] -> "le" | "un" | "ce"
D[f] -> "la" | "une" | "cette"
stems stem = syllables("ka" "mo" "ri", 2..3)
voice N[noun] = stem(noun)
"""
SMALL = 'switch a\nS -> W W flip a | W W W | W S S @ 0.3 flip a\nW -> "a" | "b" | "c" | "d" | "e" | "f"'
SPLITS = ("train", "dev", "test")


def sentences(made, split, on=None):
    ids = made.token_ids(split, on)
    return [tuple(ids.vocabulary[k] for k in sentence) for sentence in ids]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("text", [ORDERS, wrig.example("word-order")], ids=["dynamic", "word-order"])
def test_every_order_is_what_generate_gives(text):
    kept = ("polite",) * ("polite" in text)
    made = wrig.dataset(grammar := wrig.loads(text, on=kept), 200, seed=3, all_switches=True)
    assert "polite" not in made.switches
    assert made.sizes == {"train": 160, "dev": 20, "test": 20}
    base = sentences(made, "dev")
    for name, on in list(made.orders.items())[:: len(made.orders) // 16 * 2 + 1]:
        found = [sentence for split in SPLITS for sentence in sentences(made, split, name)]
        assert found == list(wrig.generate(grammar, 200, seed=3, on=on + kept))
        places = iter(made.alignment("dev", on).tolist())
        for first, moved in zip(base, sentences(made, "dev", on), strict=True):
            own = [next(places) for _ in moved]
            assert sorted(own) == list(range(len(first)))
            assert tuple(first[place] for place in own) == moved


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.permutations("123")), min_size=3, max_size=6))
def test_flips_that_share_rules_compose(flips):
    clauses = [" ".join(f"flip {s} ({' '.join(order)})" for s, order in flips[k::2]) for k in range(2)]
    grammar = wrig.loads(
        f'switch a\nswitch b\nswitch c\nS -> "x" T "y" {clauses[0]}\nT -> S "z" T {clauses[1]} | "w" @ 3'
    )
    made = wrig.dataset(grammar, 30, seed=1, shares=(1, 0, 0), all_switches=True)
    for on in made.orders.values():
        assert sentences(made, "train", on) == list(wrig.generate(grammar, 30, seed=1, on=on))


def test_disjoint_splits_share_nothing_in_any_order_and_keep_their_sizes():
    grammar = wrig.loads(SMALL)
    plain, made = (wrig.dataset(grammar, 600, seed=1, all_switches=True, disjoint=d) for d in (False, True))
    assert set(sentences(plain, "train")) & set(sentences(plain, "test"))
    assert made.sizes == plain.sizes
    assert sentences(made, "test") == sentences(plain, "test")
    for order in made.orders:
        counts = Counter(sentence for split in SPLITS for sentence in set(sentences(made, split, order)))
        assert max(counts.values()) == 1
    with pytest.raises(wrig.WrigError, match="too few likely sentences"):
        wrig.dataset(wrig.loads('S -> "a" | "b"'), 1000, seed=1, disjoint=True)


def height(tree):
    return 0 if isinstance(tree, str) else 1 + max(map(height, tree.children), default=0)


@pytest.mark.parametrize("by", ["length", "depth"])
@pytest.mark.parametrize("cut", [None, 4])
def test_test_has_exactly_the_sentences_above_the_cut(by, cut):
    corpus = wrig.generate(grammar := wrig.loads(ORDERS), 500, seed=2)
    made = wrig.dataset(grammar, 500, seed=2, by=by, cut=cut)
    measures = list(map(len, corpus) if by == "length" else map(height, corpus.trees()))
    found = made.options["cut"]
    assert found == cut or cut is None
    assert sentences(made, "test") == [s for s, m in zip(corpus, measures, strict=True) if m > found] != []
    assert sum(made.sizes.values()) == 500


@pytest.mark.parametrize("format", ["text", "jsonl", "parquet"])
@pytest.mark.parametrize("options", [[], ["--all-switches", "--disjoint", "--by", "length"]])
def test_files_and_making_them_again(run, tmp_path, format, options):
    (path := tmp_path / "g.wrig").write_text(SMALL + ' | "é\\"%" | "" @ 3', encoding="utf-8")
    first, second = tmp_path / "first", tmp_path / "second"
    assert not run("dataset", path, "-n", 100, "--seed", 1, "-o", first, "--format", format, *options).output
    path.unlink()
    made, order = wrig.dataset(first / "manifest.json"), "1" if options else ""
    file, alignment = first / order / "train", made.alignment("train", order).tolist()
    if format == "text":
        rows = [{"text": line, "tokens": line.split()} for line in read_lines(file.with_suffix(".txt"))]
        for row, line in zip(rows, read_lines(file.with_suffix(".align")) if options else [], strict=False):
            row["alignment"] = list(map(int, line.split()))
    elif format == "jsonl":
        rows = list(map(json.loads, read_lines(file.with_suffix(".jsonl"))))
    else:
        rows = pytest.importorskip("pyarrow.parquet").read_table(file.with_suffix(".parquet")).to_pylist()
    assert [tuple(row["tokens"]) for row in rows] == sentences(made, "train", order)
    assert all(row["text"] == " ".join(row["tokens"]) for row in rows)
    assert [k for row in rows for k in row.get("alignment", [])] == (alignment if options else [])
    assert f'path: "{Path(order, "dev").as_posix()}.' in (first / "README.md").read_text()
    assert run("dataset", first / "manifest.json", "-o", second).exit_code == 0
    assert contents(first) == contents(second)


def read_lines(path):
    return path.read_text(encoding="utf-8").split("\n")[:-1]


def test_a_manifest_of_version_1_still_makes_its_data(tmp_path):
    stored = Path(__file__).with_name("manifest-v1.json")
    assert wrig.dataset(stored).sizes == {"train": 40, "dev": 5, "test": 5}
    for old, new, message in [
        ('"seed": 1', '"seed": 2', "not those that this manifest records"),
        ("@ 0.3", "@ 0.2", "does not have its hash"),
        ('"options"', '"other"', "it has no 'options'"),
        ('"version": 1', '"version": 2', "upgrade wrig"),
        ("]\n}", "", "cut short"),
    ]:
        (path := tmp_path / "manifest.json").write_text(stored.read_text().replace(old, new))
        with pytest.raises(wrig.WrigError, match=message):
            wrig.dataset(path)


def test_only_an_earlier_data_set_is_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    wrig.dataset(wrig.loads(SMALL), 20, seed=1, all_switches=True).write(tmp_path)
    (made := wrig.dataset(wrig.loads(SMALL), 20, seed=1, shares=(1, 0, 1))).write(tmp_path)
    names = {"notes.txt", "README.md", "manifest.json", "train.txt", "test.txt"}
    assert {path.name for path in tmp_path.iterdir()} == names
    (tmp_path / "manifest.json").unlink()
    before = contents(tmp_path)
    with pytest.raises(wrig.WrigError, match="is in the way"):
        made.write(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 2, "how many sentences"),
        (["-n", 9, "--shares", "1,2"], 2, "three shares"),
        (["-n", 9, "--cut", 2], 2, "needs a measure"),
        (["-n", 9, "--all-switches"], 2, "one word order"),
        (["-n", 9, "--by", "length"], 1, "every sentence has length 1"),
    ],
)
def test_wrong_calls(run, tmp_path, options, status, message):
    result = run("dataset", "-", "--seed", 1, "-o", tmp_path / "out", *options, stdin='S -> "a" | "b"')
    assert (result.exit_code, message in result.stderr, list(tmp_path.iterdir())) == (status, True, [])
