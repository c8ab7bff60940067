"""Finished runs, each in a JSON file named by its key."""

import json
import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from attrs import frozen

from formalisms.core.errors import WrigError
from wrig.lab.runs import Run
from wrig.output import write_text

FORMAT, VERSION = "wrig-run", 1
Record = dict[str, Any]
_log = logging.getLogger("wrig")


@frozen
class Store:
    folder: Path

    def _path(self, run: Run) -> Path:
        return self.folder / "runs" / f"{run.key}.json"

    def prepare(self) -> None:
        """Make the folder, and find out before any work whether it takes files."""
        try:
            (self.folder / "runs").mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder / "runs").close()
        except OSError as error:
            raise WrigError(f"cannot write in {self.folder}: {error.strerror}") from None

    def finished(self, runs: Iterable[Run]) -> dict[str, Record]:
        return {run.key: record for run in runs if (record := self.get(run))}

    def put(self, run: Run, result: Record) -> None:
        record = {"format": FORMAT, "version": VERSION, "key": run.key, "inputs": run.inputs, **result}
        write_text(self._path(run), json.dumps(record, ensure_ascii=False, indent=1) + "\n")

    def get(self, run: Run) -> Record | None:
        """Return a run's record, or None if it is missing or damaged."""
        path = self._path(run)
        try:
            record: Record = json.loads(path.read_bytes())
            if record["format"] == FORMAT and record["version"] > VERSION:
                raise WrigError(f"{path} is a run of version {record['version']}; upgrade wrig to read it")
            if record["key"] == run.key and run.is_result(record["measures"]) and {**record["timing"]}:
                return record
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise WrigError(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        _log.warning("%s is damaged, so its run will be done again", path)
        return None
