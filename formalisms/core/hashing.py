"""Counter-based randomness. These functions run unchanged on numpy arrays and inside kernels."""

import secrets
from hashlib import blake2b
from typing import Any

import numpy as np

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""The increment of SplitMix64."""


def mix(bits: Any) -> Any:
    """Scramble 64 bits with the output function of SplitMix64, a bijection."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def below(bits: Any, size: Any) -> Any:
    """Map 64 random bits to floor(size * bits / 2^64), for a size of at most 2^32."""
    half = np.uint64(32)
    return ((bits >> half) * size + (((bits & np.uint64(0xFFFFFFFF)) * size) >> half)) >> half


def unit(bits: Any) -> Any:
    """Map 64 random bits to a float in [0, 1)."""
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


def digest(*parts: str | int) -> int:
    """Return 64 bits that depend on the parts alone, the same in every process and release."""
    text = "\0".join(map(str, parts))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")


def fresh_seed() -> int:
    return secrets.randbits(32)
