"""Writing a proper PCFG so that NLTK's `PCFG.fromstring` loads it."""

import re
from decimal import Decimal

from formalisms.core.errors import WrigError
from formalisms.core.names import Namer
from formalisms.core.symbols import Symbol, Terminal
from formalisms.wcfg.grammar import WCFG

_NAME = re.compile(r"[\w/][\w/^<>-]*")


def _quoted(text: str) -> str:
    if "\n" in text or "\r" in text or ("'" in text and '"' in text):
        raise WrigError(f"NLTK has no escapes, so it cannot spell the terminal {Terminal(text)}")
    return f'"{text}"' if "'" in text else f"'{text}'"


def nltk_text(pcfg: WCFG) -> str:
    """Names that NLTK cannot read get `_` for their odd characters. Weights never have an exponent."""
    written = dict.fromkeys(rule.lhs.name for rule in pcfg.rules)
    names = {name: name for name in written if _NAME.fullmatch(name) and "->" not in name}
    namer = Namer(names)
    names |= {name: namer.fresh(re.sub(r"\W", "_", name)) for name in written if name not in names}

    def spelled(item: Symbol) -> str:
        return (
            (f" {_quoted(item.text)}" if item.text else "")
            if isinstance(item, Terminal)
            else f" {names[item.name]}"
        )

    lines = [f"%start {names[pcfg.start.name]}\n"]
    for rule in pcfg.rules:
        weight = min(Decimal(rule.weight.numerator) / rule.weight.denominator, Decimal(1))
        lines.append(f"{names[rule.lhs.name]} ->{''.join(map(spelled, rule.items))} [{weight:f}]\n")
    return "".join(lines)
