import csv
import json
import math
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import wrig
from wrig.lab.data import END, UNKNOWN, splits_of
from wrig.lab.design import read_design
from wrig.lab.runs import Sample, Simulation, Training
from wrig.lab.store import Store
from wrig.lab.tables import comparisons, summary
from wrig.lab.work import perform

NGRAM = "[models.ngram]\n"


def test_orders_share_their_words_and_rare_words_are_unknown(config):
    path = config("").with_name("small.wrig")
    both = [
        splits_of(Sample("", (), 200, (80, 10, 30), 7), wrig.load(path, on=on)) for on in ("", "head_first")
    ]
    (train, dev, test), (_, _, flipped) = (splits.encoded(2) for splits in both)
    assert (len(train), len(dev), len(test)) == (80, 10, 30)
    assert test.vocabulary == flipped.vocabulary
    assert [sorted(ids) for ids in test] == [sorted(ids) for ids in flipped]
    assert test.ids.tolist() != flipped.ids.tolist()
    counts = Counter(both[0].train.vocabulary[k] for k in both[0].train.ids)
    expected = [
        [word if counts[word] >= 2 else "<unk>" for word in words] + ["</s>"]
        for words in both[0].test_sentences()
    ]
    assert [[test.vocabulary[k] for k in ids] for ids in test] == expected
    assert {END, UNKNOWN} < set(train.ids.tolist()) & set(test.ids.tolist())


def test_intervals_and_paired_tests_are_students():
    values = np.random.default_rng(0).normal([[0], [0.1], [2]], size=(3, 8))
    rows = [
        {"order": "abc"[k], "trial": trial, "x": values[k, trial]} for k in range(3) for trial in range(8)
    ]
    first = summary(rows, ["order"], ["x"])[0]
    assert (first["low"], first["high"]) == approx(stats.ttest_1samp(values[0], 0).confidence_interval())
    # A trial that one order lacks is left out of that order's pairs alone.
    tests = comparisons(rows[:8] + rows[:8:-1], ["order"], "x")
    expected = [
        stats.ttest_rel(values[k, skip:], values[base, skip:])
        for base, k, skip in [(0, 2, 0), (0, 1, 1), (2, 1, 1)]
    ]
    assert [(test["order"], test["baseline"], test["trials"]) for test in tests] == [
        ("c", "a", 8),
        ("b", "a", 7),
        ("b", "c", 7),
    ]
    for test, oracle in zip(tests, expected, strict=True):
        assert (test["p"], test["low"], test["high"]) == approx(
            (oracle.pvalue, *oracle.confidence_interval())
        )
    ranked = sorted(tests, key=lambda test: test["p"])
    holm = np.maximum.accumulate(
        [min(1, times * test["p"]) for times, test in zip((3, 2, 1), ranked, strict=True)]
    )
    assert [test["p_holm"] for test in ranked] == approx(holm)


def test_the_excess_of_a_model_is_its_divergence_from_the_language(config, serially):
    path = config("[models.ngram]\nn = [1, 2]", 'grammar = "pairs.wrig"\nsentences = 20_000\n')
    path.with_name("pairs.wrig").write_text('S -> "a" "b" | "c" "d"\n')
    unigram, bigram = serially(path).results
    assert unigram["true_perplexity"] == approx(2 ** (1 / 3))
    assert unigram["excess_nats"] == approx(math.log(6 * 6 * 3 / 2) / 3, abs=1e-3)
    assert bigram["excess"] == approx(0, abs=1e-3)


def test_a_model_gains_nothing_by_knowing_no_words(config, serially):
    path = config(NGRAM, 'grammar = "one.wrig"\nsentences = 1000\nmin_count = 1000\n')
    path.with_name("one.wrig").write_text("S -> " + " | ".join(f'"w{k}"' for k in range(49)))
    (row,) = serially(path).results
    assert row["test_perplexity"] == approx(1, abs=0.01)
    assert (row["full_perplexity"], row["true_perplexity"]) == approx((7, 7), abs=0.05)


def test_only_a_fixed_language_has_a_true_perplexity(config, serially, tmp_path):
    head = 'trials = 2\norders = "all"\n'
    found = serially(config("freeze = 300\n" + head + NGRAM))
    assert all(1 < row["true_perplexity"] < row["full_perplexity"] for row in found.results)
    assert Counter(row["measure"] for row in found.comparisons) == {"test_perplexity": 6, "excess": 6}
    assert {path.stem for path in tmp_path.glob("serial/*.png")} == {"perplexity", "excess", "differences"}
    assert not any("excess" in row for row in serially(config(head + NGRAM)).results)
    assert not (tmp_path / "serial/excess.png").exists()


def test_the_smoke_design_runs_and_a_rerun_does_nothing(run, tmp_path):
    first = run("experiment", "smoke", "-o", tmp_path, "--workers", 2)
    assert "18 runs: 0 stored, 18 done" in first.stderr
    table = (tmp_path / "results.csv").read_text()
    assert len(list(csv.DictReader(table.splitlines()))) == 12
    again = run("experiment", "smoke", "-o", tmp_path)
    assert "18 runs: 18 stored, 0 done" in again.stderr
    assert (again.stdout, (tmp_path / "results.csv").read_text()) == (first.stdout, table)


def test_a_changed_grammar_is_not_served_old_results(config, serially, run, tmp_path):
    serially(path := config(NGRAM))
    assert (
        run("experiment", path, "-o", tmp_path / "serial", "--dry-run").stdout
        == "1 runs: 1 stored, 0 to do\n"
    )
    grammar = path.with_name("small.wrig")
    grammar.write_text(grammar.read_text().replace("sleeps", "naps"))
    found = wrig.experiment(path, tmp_path / "serial", run=False)
    assert (found.results, found.missing) == ([], 1)
    assert not (tmp_path / "serial/results.csv").exists()


@pytest.mark.parametrize(
    "damage", [lambda text: text[:50], lambda text: "[]", lambda text: text.replace("test_tokens", "x")]
)
def test_a_damaged_run_counts_as_missing(config, serially, tmp_path, caplog, damage):
    serially(path := config(NGRAM))
    (file,) = tmp_path.glob("serial/runs/*")
    file.write_text(damage(file.read_text()))
    assert wrig.experiment(path, tmp_path / "serial", run=False).missing == 1
    assert "is damaged" in caplog.text


def test_a_run_of_version_1_keeps_its_key_and_opens(tmp_path):
    pinned = Path(__file__).with_name("run-v1.json")
    record = json.loads(pinned.read_text())
    run = Training(Sample(**record["inputs"]["sample"]), 2, "ngram", None, {"n": 3})
    (store := Store(tmp_path)).prepare()
    file = Path(shutil.copy(pinned, tmp_path / f"runs/{record['key']}.json"))
    assert store.get(run) == record
    file.write_text(json.dumps(record | {"version": 2}))
    with pytest.raises(wrig.WrigError, match="upgrade wrig"):
        store.get(run)


def test_a_simulation_keeps_its_key_while_the_learner_is_the_same():
    assert (
        Simulation(0.1, 1.0, 5.0, 10, 1000, 100_000, None, False, 1).key == "d00532f712a88366e013de9b01372a64"
    )


def test_the_same_key_still_gives_the_same_result(config):
    """If this fails, stored runs are out of date: raise `Run.revision`."""
    record = json.loads(Path(__file__).with_name("run-v1.json").read_text())
    design = read_design(config("freeze = 300\n" + NGRAM))
    run = design.cells[0].run
    measures = perform(run, run.key, design.grammars[run.sample.grammar])["measures"]
    assert measures["test_digest"] == record["measures"]["test_digest"]
    assert measures["test_log_probability"] == approx(record["measures"]["test_log_probability"])


@pytest.mark.parametrize(
    ("fault", "words"), [("nan", "finite"), ("losses", "at most 0"), ("one", "shape ()")]
)
def test_wrong_scores_fail_the_run(config, fault, words):
    design = read_design(config(f'[models.m]\ntype = "own_models:faulty"\nfault = "{fault}"'))
    run = design.cells[0].run
    assert words in perform(run, run.key, design.grammars[run.sample.grammar])["error"]


def test_wrong_calls_are_refused(config, run, tmp_path):
    path = config(NGRAM)
    assert run("experiment", path).exit_code == 2
    assert run("experiment", path, "-o", tmp_path, "--scheduler", "tcp://127.0.0.1:port").exit_code == 2
    assert (
        run("experiment", path, "-o", tmp_path, "--scheduler", "127.0.0.1:1", "--workers", 2).exit_code == 2
    )
    assert "cannot write in" in run("experiment", path, "-o", path).stderr
    assert "did you mean `smoke`" in run("experiment", "smok", "-o", tmp_path).stderr


def test_a_simulation_learns_a_grammar_and_evaluates_it(config, serially, tmp_path):
    head = 'kind = "simulation"\nsentences = 5000\nalpha = 0.01\nnonterminals = 4\nterminals = 30\n'
    before, after = serially(config("em = [0, 10]", head)).results
    assert before["ceiling"] == after["ceiling"] > 0.5
    assert after["string_kl"] < min(before["string_kl"], 0.2)
    assert (tmp_path / "serial/accuracy.png").exists()
