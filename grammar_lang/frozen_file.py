"""The file of a frozen language: JSON, with the grammar's text and the counts of its Pitman-Yor processes."""

import json
from collections.abc import Iterator, Mapping
from operator import index
from typing import Any

import numpy as np
from attrs import evolve

from formalisms.core.arrays import Ints, owners_of, starts_of
from formalisms.core.errors import WrigError
from formalisms.core.symbols import MAX_INDEX
from formalisms.rig.distributions import PitmanYor
from formalisms.rig.frozen import Process, Seating
from formalisms.rig.grammar import WRIG
from formalisms.rig.sorts import Kind, Sorts, infer_sorts
from grammar_lang.source import Source

FORMAT, VERSION = "wrig-frozen", 1
_MOST_CUSTOMERS = 2**48


def is_frozen(source: Source) -> bool:
    return source.text[:1000].lstrip().startswith("{") and f'"{FORMAT}"' in source.text


def frozen_text(grammar: WRIG, text: str) -> Iterator[str]:
    """Yield the parts of a frozen grammar's file, given the text of its statements."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "on": sorted(grammar.on),
        "grammar": text.split("\n"),
    }
    yield json.dumps(header, ensure_ascii=False, indent=1).removesuffix("\n}") + ',\n "processes": ['
    for k, ((row, layer), seating) in enumerate((grammar.frozen or {}).items()):
        arrays = {"keys": seating.keys.ravel(), "sizes": np.diff(seating.starts), "values": seating.values}
        arrays |= {"customers": seating.customers, "tables": seating.tables}
        entry = {"row": row, "layer": layer, **{name: array.tolist() for name, array in arrays.items()}}
        yield ("," if k else "") + "\n  " + json.dumps(entry, separators=(",", ":"))
    yield "\n ]\n}\n"


class FrozenFile:
    def __init__(self, source: Source) -> None:
        self.name = source.name
        try:
            self.data = json.loads(source.text)
            if (version := index(self.data["version"])) != VERSION:
                raise WrigError(
                    f"{self.name} is a frozen language of version {version}; upgrade wrig to read it"
                )
            self.source = Source.of("\n".join(self.data["grammar"]), f"{self.name} (grammar)", source.folder)
        except json.JSONDecodeError as error:
            raise WrigError(
                f"{self.name}:{error.lineno}: this frozen language is cut short or damaged"
            ) from None
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> WrigError:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        return WrigError(f"{self.name}: this frozen language is damaged: {cause}")

    def frozen(self, grammar: WRIG) -> WRIG:
        """Return the grammar that the file's text compiles to, with the file's switches and counts."""
        sorts = infer_sorts(grammar)
        try:
            seatings = dict(_seating(grammar, sorts, entry) for entry in self.data["processes"])
            return evolve(grammar.switched(self.data["on"]), frozen=seatings)
        except (LookupError, TypeError, ValueError, AttributeError, WrigError) as error:
            raise self._damaged(error) from None


def _integers(entry: Mapping[str, Any], name: str, low: int, high: int) -> Ints:
    array = np.array(entry[name])
    if array.ndim != 1 or (
        len(array) and (array.dtype != np.int64 or array.min() < low or array.max() > high)
    ):
        raise ValueError(f"the {name} of row {entry['row']} are not whole numbers from {low} to {high}")
    return array.astype(np.int64)


def _seating(grammar: WRIG, sorts: Sorts, entry: Mapping[str, Any]) -> tuple[Process, Seating]:
    row, layer = index(entry["row"]), index(entry["layer"])
    if min(row, layer) < 0 or not isinstance(list(grammar.distributions[row].layers())[layer], PitmanYor):
        raise ValueError(f"layer {layer} of row {row} is no Pitman-Yor process")
    sort = sorts.rows[row]
    names = grammar.features[sort.name] if sort.kind is Kind.FEATURE else None
    values = _integers(entry, "values", 0, len(names) - 1 if names else MAX_INDEX)
    starts = starts_of(_integers(entry, "sizes", 1, len(values)))
    keys = _integers(entry, "keys", 0, MAX_INDEX).reshape(
        len(starts) - 1, len(grammar.distributions[row].key.indices)
    )
    customers, tables = (_integers(entry, name, 1, _MOST_CUSTOMERS) for name in ("customers", "tables"))
    if not starts[-1] == len(values) == len(customers) == len(tables) or (tables > customers).any():
        raise ValueError(f"the counts of row {row} do not agree")
    if (np.diff((owners_of(starts) << 32) + values) <= 0).any():
        raise ValueError(f"the values of row {row} are out of order")
    return (row, layer), Seating(keys, starts, values, customers, tables, names)
