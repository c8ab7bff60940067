"""The tables of an experiment: a row for each run, means over trials, and paired tests between orders."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from formalisms.core.errors import WrigError
from wrig.lab.design import Cell
from wrig.lab.runs import Training
from wrig.lab.store import Record

Row = dict[str, Any]
MAX_PAIRED_ORDERS = 256
"""With more orders, each is compared with the first alone."""


def _perplexity(log_probability: float, tokens: int) -> float:
    return math.exp(loss) if (loss := -log_probability / tokens) < 700 else math.inf


def result_row(cell: Cell, records: Mapping[str, Record]) -> Row:
    found: Row = records[cell.run.key]["measures"]
    if not isinstance(cell.run, Training):
        return cell.labels | found | {"key": cell.run.key}
    tokens, details = found["test_tokens"], found.get("details", {})
    row = cell.labels | {
        "test_perplexity": _perplexity(found["test_log_probability"], tokens),
        "dev_perplexity": _perplexity(found["dev_log_probability"], found["dev_tokens"]),
    }
    if cell.truth and cell.truth.key in records:
        true = records[cell.truth.key]["measures"]
        if true.get("test_digest") != found.get("test_digest"):
            raise WrigError(
                f"the runs {cell.run.key} and {cell.truth.key} scored different sentences, so different releases "
                "of wrig made them; delete the older of their files, and run this again"
            )
        # An unknown word is any of the language's other words, each with the same chance.
        spelling = found["test_unknown"] * math.log(max(1, true["vocabulary"] - found["vocabulary"]))
        own, least = found["test_log_probability"] - spelling, true["test_log_probability"]
        row |= {"full_perplexity": _perplexity(own, tokens), "true_perplexity": _perplexity(least, tokens)}
        row |= {
            "excess": row["full_perplexity"] - row["true_perplexity"],
            "excess_nats": (least - own) / tokens,
        }
    row |= {name: found[name] for name in ("vocabulary", "train_tokens", "test_tokens", "test_unknown")}
    row |= {name: details[name] for name in ("parameters", "epochs", "best_epoch") if name in details}
    return row | {"key": cell.run.key}


def columns_of(rows: Iterable[Row]) -> list[str]:
    """Return the names in all rows. One that some rows lack stays after its neighbour."""
    columns: list[str] = []
    for names in dict.fromkeys(map(tuple, rows)):
        at = 0
        for name in names:
            if name not in columns:
                columns.insert(at, name)
            at = columns.index(name) + 1
    return columns


def grouped(rows: Iterable[Row], names: Sequence[str]) -> list[tuple[Row, list[Row]]]:
    """Return the rows that agree on some columns, with those values, in the order of first appearance."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[repr([row.get(name) for name in names])].append(row)
    return [
        ({name: group[0][name] for name in names if name in group[0]}, group) for group in groups.values()
    ]


def _estimate(values: Sequence[float]) -> tuple[Row, float | None]:
    """Return the mean with Student's 95% interval, and the two-sided p-value of a true mean of zero."""
    count, mean = len(values), float(np.mean(values))
    if count < 2 or not math.isfinite(mean):
        return {"trials": count, "mean": mean, "low": None, "high": None}, None
    error = float(np.std(values, ddof=1)) / math.sqrt(count)
    margin = error * float(stdtrit(count - 1, 0.975))
    p = 2 * float(stdtr(count - 1, -abs(mean) / error)) if error else float(mean == 0)
    return {"trials": count, "mean": mean, "low": mean - margin, "high": mean + margin}, p


def summary(rows: Sequence[Row], axes: Sequence[str], measures: Sequence[str]) -> list[Row]:
    return [
        labels | {"measure": measure} | _estimate(values)[0]
        for labels, group in grouped(rows, axes)
        for measure in measures
        if (values := [row[measure] for row in group if row.get(measure) is not None])
    ]


def comparisons(rows: Sequence[Row], axes: Sequence[str], measure: str) -> list[Row]:
    """Return a paired t-test of `order` minus `baseline` for each two orders, on the trials that both have."""
    tests: list[Row] = []
    for labels, group in grouped(
        (row for row in rows if measure in row), [axis for axis in axes if axis != "order"]
    ):
        trials = {
            order["order"]: {row["trial"]: row[measure] for row in own}
            for order, own in grouped(group, ["order"])
        }
        first, *others = trials
        pairs = (
            combinations(trials, 2)
            if len(trials) <= MAX_PAIRED_ORDERS
            else [(first, other) for other in others]
        )
        for baseline, order in pairs:
            before, after = trials[baseline], trials[order]
            if gaps := [_gap(after[trial], before[trial]) for trial in before if trial in after]:
                estimate, p = _estimate(gaps)
                names = {"order": order, "baseline": baseline, "measure": measure}
                tests.append(
                    labels
                    | names
                    | estimate
                    | {"lower_in": sum(gap < 0 for gap in gaps), "p": p, "p_holm": None}
                )
    ranked, least = sorted((test for test in tests if test["p"] is not None), key=lambda test: test["p"]), 0.0
    for rank, test in enumerate(ranked):
        test["p_holm"] = least = max(least, min(1.0, test["p"] * (len(ranked) - rank)))
    return tests


def _gap(one: float, other: float) -> float:
    """Rounding error is no effect, however steady it is."""
    return 0.0 if math.isclose(one, other, rel_tol=1e-11) else one - other


def csv_text(rows: Sequence[Row]) -> str:
    writer = csv.DictWriter(text := io.StringIO(), columns_of(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
