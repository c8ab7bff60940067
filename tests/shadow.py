"""Every test also checks that the kernels it reaches give the same bits interpreted as compiled."""

from collections import defaultdict

import numpy as np

from formalisms.core import machine_code
from formalisms.core.interpreter import GaveUp, Trial, _Array


def both_ways(steps):
    """Return a way to call kernels that interprets so many steps of each, and holds its machine code to them."""
    left = defaultdict(lambda: steps)
    machine_code.may_compile.set()

    def call(kernel, *arguments):
        if left[kernel] <= 0:
            return kernel.compiled(*arguments)
        trial = Trial(left[kernel])
        try:
            result = trial.run(kernel.function, arguments)
        except GaveUp as error:
            left[kernel] = 0
            if not isinstance(error.__cause__, GaveUp | NotImplementedError):
                raise  # It would make a small job wait for the compiler.
            return kernel.compiled(*arguments)
        left[kernel] = trial.steps
        written = _written(trial)
        trial.undo()
        assert kernel.compiled(*arguments) == result, kernel.__name__
        assert _written(trial) == written, kernel.__name__
        return result

    return call


def forbid_negative_indices(monkeypatch):
    """They compile as unsigned, so Python would be right and the machine code would read anywhere."""

    def checked(access):
        def call(array, index, *value):
            assert all(k >= 0 for k in (index if isinstance(index, tuple) else [index]) if isinstance(k, int))
            return access(array, index, *value)

        return call

    for name in ("__getitem__", "__setitem__"):
        monkeypatch.setattr(_Array, name, checked(getattr(_Array, name)))


def _written(trial):
    return [_bits(array[index]) for array, index, _ in trial.writes]


def _bits(value):
    """A record's padding holds anything."""
    return (
        [_bits(field) for field in value.item()] if isinstance(value, np.void) else np.array(value).tobytes()
    )
