"""Prefix probabilities from a context-free chart (Jelinek and Lafferty 1991; Stolcke 1995).

The *demand* for a symbol at a position is the probability of the words so far, with that symbol to come next.
It comes from the items that wait there, and flows down through left corners. Left recursion is a linear
system, whose sparse LU factors give a fixed program of multiplications and additions, none of them negative.
"""

import math
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ints, Records, log_sum_by, record
from formalisms.core.compiler import kernel
from formalisms.core.errors import WrigError
from formalisms.parsing.batches import Batch
from formalisms.parsing.forest import NONE
from formalisms.parsing.normal_form import NormalForm
from formalisms.parsing.scaled import LOG_BASE, add_product, from_logs, normalise
from formalisms.parsing.spans import Chart, Job, Rules, lexical_range
from formalisms.weighted import graph
from formalisms.weighted.matrices import log_solve

TOO_CERTAIN = "a left recursion is too close to certain for prefix probabilities to be computed"
_FLOW = record(source="u4", target="u4")
"""Adds to the target's demand. One from a symbol to itself scales it instead."""
_LOWER, _UPPER, _ONWARD = range(3)


class Corners(NamedTuple):
    flows: Records
    weights: Records


def _log_totals(form: NormalForm) -> Floats:
    """Return the probability that each symbol is not empty. Taking the rest from 1 would lose the small ones."""
    rules, is_null = form.binary.rules, np.append(form.binary.is_null, False)
    if not is_null.any():
        return np.zeros(form.size)
    # Whatever follows the first child that is not empty has a total of 1, empty or not.
    firsts = np.where(is_null[rules["left"]], rules["right"], rules["left"]).astype(np.int64)
    can_finish = np.isin(firsts, form.symbols[form.steps["head"]]) | (rules["word"] != NONE)
    kept = can_finish & ~is_null[rules["head"]] & ~is_null[rules["right"]]
    rules, firsts = rules[kept], firsts[kept]
    heads, is_word = rules["head"].astype(np.int64), rules["word"] != NONE
    logs = (
        rules["log_weight"]
        + np.where(is_null, form.static.log_inside[np.cumsum(is_null)], 0.0)[rules["left"]]
    )
    words = log_sum_by(heads[is_word], logs[is_word], len(is_null))
    return log_solve(heads[~is_word], firsts[~is_word], logs[~is_word], words)[form.symbols]


def corners_of(form: NormalForm, log_weight: Floats) -> Corners:
    """Return the program of a proper grammar, given each rule's weight times that of its static child."""
    steps = form.steps[form.steps["left"] != NONE]
    sources, targets = steps["head"].astype(np.int64), steps["left"].astype(np.int64)
    logs = log_weight[steps["rule"]] + np.append(_log_totals(form), 0.0)[steps["right"]]
    labels, _ = graph.components(form.size, sources, targets)
    onward = labels[sources] != labels[targets]
    parts = [
        (sources[onward], targets[onward], logs[onward], np.full(onward.sum(), _ONWARD), sources[onward])
    ]
    if not onward.all():
        parts += _factors(sources[~onward], targets[~onward], logs[~onward])
    sources, targets, logs, phases, ranks = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.lexsort((sources != targets, ranks, phases, -labels[sources]))
    flows = np.empty(len(order), _FLOW)
    flows["source"], flows["target"] = sources[order], targets[order]
    return Corners(flows, from_logs(logs[order]))


def _factors(sources: Ints, targets: Ints, logs: Floats) -> list[tuple[Ints, Ints, Floats, Ints, Ints]]:
    from scipy.sparse import csc_array, eye_array, linalg

    members, (columns, rows) = np.unique(np.stack([sources, targets]), return_inverse=True)
    flow = csc_array((np.exp(logs), (rows, columns)), shape=(len(members), len(members)))
    refusal = WrigError(TOO_CERTAIN)
    try:
        # An M-matrix needs no pivoting, and without it the factors keep their signs.
        system, options = csc_array(eye_array(len(members)) - flow), {"SymmetricMode": True, "Equil": False}
        factors = linalg.splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    except RuntimeError:
        raise refusal from None
    if factors.U.diagonal().min() < 1e-11:
        raise refusal
    symbols, parts = members[np.argsort(factors.perm_c)], []
    for phase, sign, factor in ((_LOWER, 1, factors.L.tocoo()), (_UPPER, -1, factors.U.tocoo())):
        is_pivot = factor.row == factor.col
        kept = (factor.data < 0) | (is_pivot & (phase == _UPPER))
        row, column, logs = (
            factor.row[kept],
            factor.col[kept].astype(np.int64),
            np.log(abs(factor.data[kept])),
        )
        logs = np.where(is_pivot[kept], -logs, logs)
        parts.append((symbols[column], symbols[row], logs, np.full(len(row), phase), sign * column))
    return parts


@kernel
def follow(
    rules: Rules,
    corners: Corners,
    chart: Chart,
    job: Job,
    batch: Batch,
    span: tuple[int, int],
    demand: Records,
    logs: Floats,
) -> None:
    """Write the log-probability of each prefix of some sentences, at the position where it ends.

    `demand` has a row for each position, and is left as the last sentence needs it. Its last column is scratch.
    """
    for sentence in range(span[0], span[1]):
        at = batch.starts[sentence]
        length = batch.starts[sentence + 1] - at
        for end in range(length + 1):
            here, position = demand[end], at + sentence + end
            total = here[rules.size]
            for symbol in range(rules.size):
                here[symbol]["mantissa"], here[symbol]["exponent"] = 0.0, 0
            here[rules.start]["mantissa"] = end == 0
            for k in range(job.wait_ends[position - (end > 0)], job.wait_ends[position]):
                wait = chart.waits[k]
                total["mantissa"] = 0.0
                for j in range(wait["first"], wait["last"]):
                    left = chart.lefts[j]
                    add_product(total, demand[left["start"], wait["head"]], left)
                add_product(here[wait["right"]], total, job.weights[wait["rule"]])
            for k in range(len(corners.flows)):
                flow, weight = corners.flows[k], corners.weights[k]
                source = here[flow["source"]]
                if flow["source"] != flow["target"]:
                    add_product(here[flow["target"]], source, weight)
                else:
                    source["mantissa"] *= weight["mantissa"]
                    source["exponent"] += weight["exponent"]
                    normalise(source)
            if end < length:
                total["mantissa"] = 0.0
                low, high = lexical_range(rules, batch.words[at + end])
                for k in range(low, high):
                    add_product(total, here[rules.lexical[k]["head"]], job.weights[rules.lexical[k]["rule"]])
                logs[position + 1] = math.log(total["mantissa"]) + total["exponent"] * LOG_BASE
