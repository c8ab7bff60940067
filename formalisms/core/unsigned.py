"""A compiler pass that takes every index to be unsigned.

Numba lets an index count from the end, and pays for that with three instructions on the way to each element. No
kernel may do that, and `tests/shadow.py` fails one that does.
"""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types(list(map(_unsigned, index)))
    return types.uint64 if isinstance(index, types.Integer) else index


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):  # type: ignore[misc]
    _name = "wrig_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            is_access = isinstance(node, ir.SetItem) or (isinstance(node, ir.Expr) and node.op == "getitem")
            if is_access and isinstance(signature.args[0], types.Array):
                array, index, *value = state.calltypes.pop(node).args
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


class Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, NopythonTypeInference)
        passes.finalize()
        return [passes]
