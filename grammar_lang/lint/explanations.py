"""What each code means. `wrig explain`, the docs' list and the tests all read explanations.toml."""

import tomllib
from functools import cache
from importlib.resources import files

from attrs import frozen

from formalisms.core.errors import OptionError, suggestion


@frozen
class Explanation:
    code: str
    severity: str
    text: str
    wrong: str = ""
    right: str = ""
    command: str = "check"
    """What to run on the examples."""

    def __str__(self) -> str:
        parts = [f"{self.code} ({self.severity})", self.text]
        if self.wrong:
            under = "" if self.command == "check" else f", for `wrig {self.command}`"
            for heading, example in ((f"Wrong{under}:", self.wrong), ("Right:", self.right)):
                parts += [heading, "\n".join(f"    {line}" for line in example.strip("\n").split("\n"))]
        return "\n\n".join(parts)


@cache
def explanations() -> dict[str, Explanation]:
    table = tomllib.loads(files(__package__).joinpath("explanations.toml").read_text("utf-8"))
    return {code: Explanation(code, **entry) for code, entry in sorted(table.items())}


def explain(code: str) -> Explanation:
    """Return what a diagnostic's code means, with a wrong and a right example."""
    if code not in (known := explanations()):
        raise OptionError(
            f"there is no code `{code}`; {suggestion(code, known, '`wrig explain` lists them')}"
        )
    return known[code]


def reference() -> str:
    """Return the docs' page of diagnostics."""
    sections = ("## " + str(explanation) for explanation in explanations().values())
    return "\n\n".join(["# Diagnostics", "`wrig explain --markdown` writes this page.", *sections]) + "\n"
