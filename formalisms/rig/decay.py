"""Depth as a hidden finite index."""

import math
from fractions import Fraction

from formalisms.core.numbers import log
from formalisms.rig.rules import Rules

MAX_DECAY_DEPTH = 4096


def deepest(decay: Fraction) -> int:
    """Return ceil(-53 / log2 F): the depth at which a decay F below 1 has spent a double's precision."""
    bits = -math.log2(decay) if decay > 1e-300 else -log(decay) / math.log(2)
    return math.ceil(53 / max(bits, 1e-18))


def depth_limit(rules: Rules) -> int:
    """Return the depth D beyond which no weight changes: 0 if nothing decays."""
    decays = [rules[number].decay for number in rules.decaying]
    return deepest(max(decays)) if decays else 0
