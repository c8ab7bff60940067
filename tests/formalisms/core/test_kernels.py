"""Interpreting kernels, and caching them. `tests/shadow.py` compares the real ones with their machine code."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wrig
from formalisms.core.arrays import record
from formalisms.core.compiler import kernel, mix
from formalisms.core.interpreter import GaveUp, Trial

_ROW = record(narrow="u1", signed="i4", hash="u8", log="f8")


def _awkward(numbers, rows):
    """Each line means something else to numpy's own scalars."""
    for k in range(len(rows)):
        row = rows[k]
        row["narrow"] = numbers[k] - 300
        row["signed"] = (numbers[k] * 4 + 1) >> 1
        row["hash"] = mix(np.uint64(np.int64(numbers[k]) - 7) + numbers[k])
        row["log"] = math.log(numbers[k]) + (numbers[k] > 0) + (numbers[k] > 1)
    return np.uint32(-len(rows))


awkward = kernel(_awkward)


@given(st.lists(st.sampled_from([0, 1, 2**31, 2**32 - 1]) | st.integers(0, 2**32 - 1), max_size=5))
def test_interpreted_numbers_wrap_and_widen_as_compiled_ones_do(values):
    numbers, first, second = np.array(values, np.uint32), *np.zeros((2, len(values)), _ROW)
    assert Trial(1000).run(_awkward, (numbers, first)) == awkward.compiled(numbers, second)
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(("steps", "size"), [(steps, 3) for steps in range(30)] + [(1000, 2)])
def test_a_trial_that_is_too_long_or_fails_is_undone(steps, size):
    rows = np.ones(3, _ROW)
    with pytest.raises(GaveUp):
        Trial(steps).run(_awkward, (np.full(size, 9, np.uint32), rows))
    assert rows.tolist() == [(1, 1, 1, 1.0)] * 3


def python(script, folder):
    env = {**os.environ, "NUMBA_CACHE_DIR": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    script = (
        f"import logging, sys; logging.basicConfig(level='INFO'); sys.path.append({str(folder)!r})\n{script}"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True
    )
    return result.stdout.splitlines(), "compiling" in result.stderr


@pytest.mark.parametrize("name", ["german", "word-order", "swiss-german-tag"])
def test_five_sentences_need_neither_numba_nor_scipy(name, tmp_path):
    corpus = f"wrig.generate(wrig.loads(wrig.example({name!r})), 5, seed=3)"
    lines, _ = python(f"import wrig; print(list({corpus})); print(*sys.modules)", tmp_path)
    assert lines[0] == str(list(wrig.generate(wrig.loads(wrig.example(name)), 5, seed=3)))
    assert not {"numba", "scipy"} & set(lines[1].split())


ADDING = """
from formalisms.core.compiler import kernel
from amounts import amount

@kernel
def add(values, times):
    for _ in range(times):
        values[0] += amount()
"""


def test_a_job_that_outgrows_the_interpreter_is_compiled_once_and_again_after_an_edit(tmp_path):
    def run(times, step):
        (tmp_path / "adding.py").write_text(ADDING)
        (tmp_path / "steps.py").write_text(f"STEP = {step}")
        (tmp_path / "amounts.py").write_text(
            "from formalisms.core.compiler import helper\nfrom steps import STEP\namount = helper(lambda: STEP)"
        )
        return python(
            f"import adding, numpy; adding.add(v := numpy.zeros(1), {times}); print(v[0])", tmp_path
        )

    assert run(150_000, 1) == (["150000.0"], False)
    assert run(10**6, 1) == (["1000000.0"], True)
    assert run(10**6, 1) == (["1000000.0"], False)
    assert run(10**6, 2) == (["2000000.0"], True)
