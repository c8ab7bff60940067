"""Two workers against one, on a grid of small LSTMs. It needs torch, two idle cores and about two minutes.

    python benchmarks/experiments.py [--trials N] [--finished DIR]

With the output folder of a finished experiment, it also reports the data's share of its neural runs.
"""

import argparse
import csv
import tempfile
from pathlib import Path

from measuring import WRIG, once, report

GRID = """
grammar = "word-order"
trials = {trials}
sentences = {sentences}
orders.english = ["verb_object", "complementizer_first", "prepositions", "noun_relative"]
orders.japanese = []
models.lstm = {{ width = 64, samples = 512, epochs = 5, patience = 5 }}
"""


def rows_of(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def scaling(folder, trials):
    def seconds(name, workers, **sizes):
        (config := folder / "grid.toml").write_text(GRID.format(**sizes))
        return once([*WRIG, "experiment", config, "-o", folder / name, "--workers", workers])

    seconds("warm", 1, trials=1, sentences=50)
    one, two = (
        seconds(name, workers, trials=trials, sentences=6000) for name, workers in [("one", 1), ("two", 2)]
    )
    same = rows_of(folder / "one/results.csv") == rows_of(folder / "two/results.csv")
    detail = f"{2 * trials} runs in {one:.1f} s and {two:.1f} s; the tables {'agree' if same else 'DIFFER'}"
    report("two workers against one, whole command", one / two, at_least=1.7, detail=detail)


def data_share(folder):
    neural = {row["key"] for row in rows_of(folder / "results.csv") if row.get("epochs")}
    timings = [row for row in rows_of(folder / "timings.csv") if row["key"] in neural]
    data, model = ([float(row[f"{stage}_cpu_seconds"]) for row in timings] for stage in ("data", "model"))
    detail = f"over all {len(data)}: {100 * sum(data) / (sum(data) + sum(model)):.2f}%"
    worst = max(100 * own / (own + rest) for own, rest in zip(data, model, strict=True))
    report("making the data, % of the CPU time of the worst neural run", worst, at_most=2, detail=detail)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=7, help="0 leaves the grid out")
    parser.add_argument("--finished", type=Path)
    options = parser.parse_args()
    if options.finished:
        data_share(options.finished)
    if options.trials:
        with tempfile.TemporaryDirectory() as scratch:
            scaling(Path(scratch), options.trials)
