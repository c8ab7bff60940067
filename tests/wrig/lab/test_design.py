import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from grammar_lang.diagnostics import SourceError
from wrig.lab.design import bundled_designs, read_design

NGRAM = "[models.ngram]\n"


def keys(path):
    return set(read_design(path).runs())


def test_the_grid_is_the_product_of_its_axes(config):
    head = 'grammar = ["small.wrig", "toy"]\nsentences = [100, 200]\ntrials = 2\norders = "all"\n'
    design = read_design(
        config('[params]\nlong = [1, "1/3"]\n[models.lstm]\nwidth = [8, 16]\n' + NGRAM, head)
    )
    assert Counter(cell.labels["grammar"] for cell in design.cells) == {"small.wrig": 4 * 2 * 12, "toy": 12}
    assert len({cell.run.key for cell in design.cells}) == len(design.cells)
    assert {cell.run.sample.on for cell in design.cells if cell.labels["order"] == "10"} == {("head_first",)}


def test_the_bundled_designs_are_the_papers():
    designs = {name: read_design(name) for name in bundled_designs()}
    counts = {name: len(design.cells) for name, design in designs.items()}
    assert counts == {
        "smoke": 12,
        "word-order": 40,
        "word-order-reduced": 60,
        "all-orders": 1280,
        "clark": 900,
    }
    assert {cell.run.sample.sizes for cell in designs["word-order"].cells} == {(80_000, 10_000, 10_000)}
    named = {cell.run.key: cell.labels["order"] for cell in designs["all-orders"].cells}
    pairs = {(cell.labels["order"], named[cell.run.key]) for cell in designs["word-order"].cells}
    assert pairs == {("english", "011101"), ("japanese", "000000")}


@pytest.mark.parametrize(
    "change",
    [
        "seed = 1\n",
        "freeze = 50\n",
        "min_count = 3\n",
        "split = [2, 1, 1]\n",
        "params.long = 0.5\n",
        'orders.x = ["head_first"]\n',
    ],
)
def test_each_input_is_in_the_key(config, change):
    assert not keys(config(NGRAM)) & keys(config(change + NGRAM))


def test_names_defaults_and_more_trials_keep_the_keys(config):
    before = keys(config(NGRAM))
    assert before < keys(
        config('trials = 2\nparams.long = 1.0\norders.x = []\n[models.m]\ntype = "ngram"\nn = [3, 4]')
    )


def test_a_grammar_is_keyed_by_all_that_it_reads(config):
    path = config(NGRAM)
    grammar, part = path.with_name("small.wrig"), path.with_name("part.wrig")
    grammar.write_text('use "part.wrig"\nS -> "a" B\n')
    part.write_text('B -> "b" | "c"\n')
    before = keys(path)
    part.write_text('# A comment.\nB   ->   "b" | "c"\n')
    assert keys(path) == before
    part.write_text('B -> "b" @ 1.000000000001 | "c"\n')
    assert not keys(path) & before


def test_a_model_is_found_by_its_entry_point_and_keyed_by_its_code(config, tmp_path, monkeypatch):
    (info := tmp_path / "site/plug-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[wrig.models]\ncounting = plugged:unigram\n")
    module = Path(shutil.copy(Path(__file__).with_name("own_models.py"), tmp_path / "site/plugged.py"))
    monkeypatch.syspath_prepend(module.parent)
    before = keys(config("[models.counting]\nadd = 2"))
    assert before == keys(config('[models.m]\ntype = "plugged:unigram"\nadd = 2'))
    module.write_text(module.read_text().replace("+ add", "+ 2 * add"))
    assert not before & keys(config("[models.counting]\nadd = 2"))
    del sys.modules["plugged"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("trails = 2\n" + NGRAM, 3, "did you mean `trials`?"),
        ("trials = true\n" + NGRAM, 3, "a whole number from 1"),
        ("trials = = 2", 3, "this is not TOML"),
        ("trials = [", 3, "this is not TOML"),
        ('kind = "simulate"', 3, "did you mean `simulation`?"),
        ("", 1, "`models` is missing"),
        ("split = [9, 1]\n" + NGRAM, 3, "train, dev and test"),
        ("split = [9999, 1, 1]\n" + NGRAM, 2, "leave a part of the split empty"),
        ('orders = "every"\n' + NGRAM, 3, 'give "all"'),
        ('[orders]\na = []\nb = ["head_frist"]\n' + NGRAM, 5, "did you mean `head_first`?"),
        ("[params]\nlnog = 2\n" + NGRAM, 4, "did you mean `long`?"),
        ("[params]\nlong = nan\n" + NGRAM, 3, "nan"),
        ("[params]\nlong = -1\n" + NGRAM, 3, ""),
        (NGRAM + "n = [2, 2]", 4, "none twice"),
        (NGRAM + "[models.lsmt]", 4, "did you mean `lstm`?"),
        (NGRAM + "[models.lstm]\nheads = 2", 5, "unknown key `heads`"),
        ("[models.transformer]\nwidth = 10\nheads = 4", 5, "do not divide"),
        ('[models.m]\ntype = "own_models:absent"', 4, "cannot load the model"),
        ('[models.m]\ntype = "own_models:unigram"\nad = 1', 4, "unexpected keyword argument 'ad'"),
        ('trials = 50_000\norders = "all"\n' + NGRAM, 3, "the limit is 100,000"),
    ],
)
def test_a_mistake_is_shown_with_its_line_before_any_work(config, run, tmp_path, text, line, words):
    result = run("experiment", config(text), "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert f"grid.toml:{line}:" in result.stderr
    assert words in result.stderr
    assert not (tmp_path / "out").exists()


def test_all_mistakes_are_shown_with_the_grammars(config):
    path = config('seed = "x"\n[models.ngram]\nn = 0')
    path.with_name("small.wrig").write_text("S -> Missing\n")
    with pytest.raises(SourceError) as caught:
        read_design(path)
    places = [(Path(found.file).name, found.line) for found in caught.value.diagnostics]
    assert places == [("grid.toml", 1), ("grid.toml", 3), ("grid.toml", 5), ("small.wrig", 1)]


def test_line_ends_and_marks_change_nothing(config):
    before = keys(path := config(NGRAM))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").replace(b" ", b"\t"))
    assert keys(path) == before


def test_a_missing_extra_is_named_before_any_work(config, run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = run("experiment", config(NGRAM + "[models.lstm]"), "-o", tmp_path / "out")
    assert (result.exit_code, "`neural` extra" in result.stderr) == (1, True)
    assert not (tmp_path / "out").exists()
