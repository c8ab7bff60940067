"""`wrig experiment`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import wrig
from wrig.cli.options import encoding_option
from wrig.cli.progress import progress_bar

_MOST_LINES = 40
_SHOWN = ("test_perplexity", "true_perplexity", "excess", "labelled_exact_match", "ceiling")


@click.command("experiment")
@click.argument("config")
@click.option("-o", "--output", metavar="DIR", help="Keep the runs, tables and plots here.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, such as tcp://HOST:8786.")
@click.option(
    "--workers", type=click.IntRange(1, 1024), metavar="N", help="Local processes; one a core if left out."
)
@click.option("--dry-run", is_flag=True, help="Check CONFIG, and count the runs that are left.")
@click.option("--tables-only", is_flag=True, help="Run nothing; make the tables from the stored runs.")
@encoding_option
def command(
    config: str,
    output: str | None,
    scheduler: str | None,
    workers: int | None,
    dry_run: bool,
    tables_only: bool,
    encoding: str | None,
) -> None:
    """Run the grid in CONFIG, a TOML file. A rerun does only what is missing.

    \b
    CONFIG may also name a bundled design:
    smoke, word-order-reduced, word-order, all-orders or clark.
    """
    from wrig.lab.design import read_design
    from wrig.lab.store import Store

    if output is None and not dry_run:
        raise click.UsageError("Missing option '-o' / '--output'.")
    design = read_design(config, encoding)
    runs = [run for run, _ in design.runs().values()]
    if dry_run or output is None:
        stored = len(Store(Path(output)).finished(runs)) if output else 0
        click.echo(f"{len(runs):,} runs: {stored:,} stored, {len(runs) - stored:,} to do")
        return
    with progress_bar(len(runs), "runs") as advance:
        found = wrig.experiment(
            design, output, scheduler=scheduler, workers=workers, run=not tables_only, progress=advance
        )
    _show([row for row in found.summary if row["measure"] in _SHOWN], found.axes, "summary.csv")
    tests = [row for row in found.comparisons if row["measure"] == "test_perplexity"]
    _show(tests, [*found.axes, "baseline"], "comparisons.csv")
    counts = f"{len(runs):,} runs: {found.stored:,} stored, {found.done:,} done"
    if found.failures:
        click.echo(f"error: {counts}, {found.missing:,} failed; see {Path(output, 'failures.txt')}", err=True)
        sys.exit(1)
    click.echo(f"wrig: {counts}" + f", {found.missing:,} to do" * bool(found.missing), err=True)


def _show(rows: Sequence[dict[str, Any]], axes: Sequence[str], file: str) -> None:
    """Print a line for each place in the grid, with a column for each measure."""
    from wrig.lab.tables import columns_of, grouped

    varying = [
        axis for axis in axes if axis in ("order", "baseline", "model") or len(grouped(rows, [axis])) > 1
    ]
    lines = []
    for line, group in grouped(rows, varying):
        for row in group:
            margin = "" if row["high"] is None else f" +- {row['high'] - row['mean']:.3f}"
            line["difference" if "p" in row else row["measure"]] = f"{row['mean']:.3f}{margin}"
            line |= {name: f"{row[name]:.2g}" for name in ("p", "p_holm") if row.get(name) is not None}
        lines.append(line)
    if len(lines) > _MOST_LINES:
        click.echo(f"{file} has {len(lines):,} points, too many to show\n")
    elif lines:
        columns = [[name, *(str(line.get(name, "")) for line in lines)] for name in columns_of(lines)]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        click.echo("".join("  ".join(cells).rstrip() + "\n" for cells in zip(*padded, strict=True)))
