"""The files that an experiment leaves beside its stored runs. They are made afresh from those each time."""

import re
from collections.abc import Mapping
from pathlib import Path

from attrs import field, frozen

from wrig.lab.design import Design
from wrig.lab.plots import caption, point_plots
from wrig.lab.store import Record
from wrig.lab.tables import Row, columns_of, comparisons, csv_text, grouped, result_row, summary
from wrig.output import write_text

_PERPLEXITIES = ("test_perplexity", "full_perplexity", "true_perplexity", "excess", "excess_nats")
_OWN_FILES = re.compile(
    r"(results|summary|comparisons|timings)\.csv|failures\.txt|(perplexity|excess|differences|accuracy)(-\d+)?\.png"
)


@frozen
class Failure:
    labels: Row
    error: str
    traceback: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{caption(self.labels)}: {self.error}"


@frozen
class Report:
    """The rows of each table, as they are in its file."""

    axes: list[str]
    """The columns that give a row's place in the grid, apart from its trial."""
    results: list[Row] = field(repr=False)
    summary: list[Row] = field(repr=False)
    comparisons: list[Row] = field(repr=False)
    timings: list[Row] = field(repr=False)


def report_of(design: Design, records: Mapping[str, Record]) -> Report:
    labels = columns_of(cell.labels for cell in design.cells)
    axes = [name for name in labels if name != "trial"]
    rows = [result_row(cell, records) for cell in design.cells if cell.run.key in records]
    timings = [
        names | records[key]["timing"] | {"key": key}
        for key, (_, names) in design.runs().items()
        if key in records
    ]
    if design.kind == "simulation":
        measures = [name for name in columns_of(rows) if name not in (*labels, "key")]
        return Report(axes, rows, summary(rows, axes, measures), [], timings)
    tests = [*comparisons(rows, axes, "test_perplexity"), *comparisons(rows, axes, "excess")]
    return Report(axes, rows, summary(rows, axes, _PERPLEXITIES), tests, timings)


def write_report(report: Report, failures: list[Failure], folder: Path) -> None:
    """Write the tables and the plots, and remove those of an earlier design that this one lacks."""
    written = []
    for name in ("results", "summary", "comparisons", "timings"):
        if rows := getattr(report, name):
            written.append(folder / f"{name}.csv")
            write_text(written[-1], csv_text(rows))
    if failures:
        written.append(folder / "failures.txt")
        write_text(written[-1], "".join(f"{failure}\n{failure.traceback}\n" for failure in failures))
    written += (_plot_perplexities if "model" in report.axes else _plot_accuracy)(report, folder)
    for path in folder.iterdir():
        if _OWN_FILES.fullmatch(path.name) and path not in written:
            path.unlink()


def _of(measure: str, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["measure"] == measure]


def _plot_perplexities(report: Report, folder: Path) -> list[Path]:
    axes, paths = report.axes, []
    models = [axis for axis in axes if axis.startswith("model")]
    # Orders go along the axis. With one order, it takes the first thing that varies.
    candidates = ["order", "sentences", *(axis for axis in axes if axis not in models)]
    x = next((axis for axis in candidates if len(grouped(report.results, [axis])) > 1), "order")
    for name, measure, title in (
        ("perplexity", "test_perplexity", "test perplexity"),
        ("excess", "excess", "excess over the true perplexity"),
    ):
        paths += point_plots(_of(measure, report.summary), axes, x, models, title, folder / f"{name}.png")
    if tests := _of("test_perplexity", report.comparisons):
        first = tests[0]["baseline"]
        against, title = (
            [row for row in tests if row["baseline"] == first],
            f"test perplexity minus that of {first}",
        )
        paths += point_plots(against, axes, "order", models, title, folder / "differences.png", zero=True)
    return paths


def _plot_accuracy(report: Report, folder: Path) -> list[Path]:
    learned = _of("labelled_exact_match", report.summary)
    rows = [row | {"model": f"em {row['em']}"} for row in learned]
    axes = [axis for axis in report.axes if axis != "em"]
    rows += [group[0] | {"model": "ceiling"} for _, group in grouped(_of("ceiling", report.summary), axes)]
    return point_plots(rows, axes, "alpha", ["model"], "labelled exact match", folder / "accuracy.png")
