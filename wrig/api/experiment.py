"""Running a grid of experiments."""

import logging
from collections.abc import Callable
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from attrs import asdict, frozen

from formalisms.core.cores import usable_cores
from formalisms.core.errors import OptionError, WrigError
from wrig.lab.design import Design, read_design
from wrig.lab.models import NO_TORCH, needs_torch
from wrig.lab.report import Failure, Report, report_of, write_report
from wrig.lab.store import Store

_log = logging.getLogger("wrig")


@frozen
class Experiment(Report):
    """The tables, and what became of the runs."""

    done: int
    """The runs that this call finished."""
    stored: int
    """The runs that were finished before it."""
    missing: int
    """The runs that failed or were not tried."""
    failures: list[Failure]


def experiment(
    config: str | PathLike[str] | Design,
    output: str | PathLike[str],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    run: bool = True,
    encoding: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> Experiment:
    """Do the runs of a TOML file, or of a bundled design, that the folder lacks; then write its tables and plots.

    Runs go to the Dask `scheduler`, or to `workers` new processes, one for each core if left out. Those import
    the main module, so a script calls this under `if __name__ == "__main__"`. A run that fails is in `failures`,
    and is tried again by the next call. With `run=False`, the tables are made from the runs that are stored.
    `progress` is told the number of runs as they end.
    """
    if workers is not None and (workers < 1 or scheduler is not None):
        raise OptionError("give either a scheduler's address, or a number of local workers of at least 1")
    design = config if isinstance(config, Design) else read_design(config, encoding)
    store, runs = Store(Path(output)), design.runs()
    records = store.finished(each for each, _ in runs.values())
    wanted = [each for key, (each, _) in runs.items() if run and key not in records]
    if scheduler is None and any(map(needs_torch, wanted)) and find_spec("torch") is None:
        raise WrigError(NO_TORCH)
    stored, failures, advance = len(records), {}, progress or (lambda _: None)
    advance(stored)
    if wanted:
        from wrig.lab.cluster import connected, outcomes

        store.prepare()
        with connected(scheduler, min(workers or usable_cores(), len(wanted))) as client:
            for ended, outcome in outcomes(client, wanted, design.grammars):
                if "error" in outcome:
                    failures[ended.key] = Failure(runs[ended.key][1], **outcome)
                    _log.warning("failed: %s", failures[ended.key])
                else:
                    store.put(ended, outcome)
                    records[ended.key] = outcome
                advance(1)
    report, failed = report_of(design, records), [failures[key] for key in runs if key in failures]
    if Path(output, "runs").is_dir():
        write_report(report, failed, Path(output))
    tables = asdict(report, recurse=False)
    return Experiment(
        **tables, done=len(records) - stored, stored=stored, missing=len(runs) - len(records), failures=failed
    )
