"""A binary heap of integers in an array, for kernels. The caller keeps its size."""

from formalisms.core.arrays import Int, Ints
from formalisms.core.compiler import helper


@helper
def push(heap: Ints, size: int, key: Int) -> None:
    while size and heap[(size - 1) >> 1] > key:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = key


@helper
def pop(heap: Ints, size: int) -> int:
    least: int = heap[0]
    key, at, child = heap[size - 1], 0, 1
    while child < size - 1:
        child += heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = key
    return least
