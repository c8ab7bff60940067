"""A data set's folder: its manifest, the card that Hugging Face `datasets` reads, and writing it whole."""

import json
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from formalisms.core.errors import WrigError
from grammar_lang.source import Source, read_source

FORMAT, VERSION = "wrig-dataset", 1
MANIFEST, CARD = "manifest.json", "README.md"
_HUB_NAMES = {"dev": "validation"}


def manifest_in(source: Source) -> dict[str, Any] | None:
    """Return a file's content if it is a manifest."""
    head = source.text[:100]
    if not (head.lstrip().startswith("{") and f'"{FORMAT}"' in source.text):
        return None
    try:
        data: dict[str, Any] = json.loads(source.text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise WrigError(f"{source.name}:{line}: this manifest is cut short or damaged") from None
    if data.get("format") != FORMAT:
        return None
    if data.get("version") != VERSION:
        raise WrigError(
            f"{source.name} is a manifest of version {data.get('version')}; upgrade wrig to read it"
        )
    return data


def card(files: Mapping[str, Mapping[str, str]]) -> str:
    """Return the README for the files of each split of each configuration. The first is the default."""
    lines = ["---", "configs:"]
    for number, (name, paths) in enumerate(files.items()):
        lines += [f'- config_name: "{name}"', *["  default: true"] * (not number), "  data_files:"]
        for split, path in paths.items():
            lines += [f"  - split: {_HUB_NAMES.get(split, split)}", f'    path: "{path}"']
    about = f"Sentences of an artificial language. `wrig dataset {MANIFEST} -o FOLDER` makes them again."
    return "\n".join([*lines, "---", "", about, ""])


def files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _earlier_files(folder: Path) -> list[str]:
    """Return the files of the data set that a folder holds, if any. None lies outside the folder."""
    with suppress(WrigError, KeyError, TypeError):
        if (folder / MANIFEST).is_file() and (earlier := manifest_in(read_source(folder / MANIFEST))):
            return sorted({MANIFEST, CARD, *earlier["files"]}.intersection(files_under(folder)))
    return []


def _move_in(draft: Path, folder: Path, earlier: list[str]) -> None:
    names = files_under(draft)
    for name in names:
        if name not in earlier and (folder / name).exists():
            raise WrigError(
                f"{folder / name} is in the way, and is not part of a data set; choose another folder"
            )
    for name in earlier:
        (folder / name).unlink()
    for inner in {(folder / name).parent for name in earlier} - {folder}:
        with suppress(OSError):
            inner.rmdir()
    for name in sorted(names, key=lambda name: name == MANIFEST):
        (folder / name).parent.mkdir(exist_ok=True)
        (draft / name).replace(folder / name)


@contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """Yield a place for files, which then replace those of any data set in the folder. Others are kept."""
    exists = folder.is_dir()
    if folder.exists() and not exists:
        raise WrigError(f"cannot write {folder}: it is a file, and a data set is a folder")
    earlier = _earlier_files(folder)
    draft = (folder if exists else folder.parent) / f".dataset.{secrets.token_hex(4)}.part"
    try:
        draft.mkdir(parents=True)
        yield draft
        if exists:
            _move_in(draft, folder, earlier)
        else:
            draft.rename(folder)
    except OSError as error:
        raise WrigError(f"cannot write {folder}: {error.strerror or error}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
