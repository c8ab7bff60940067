"""The bundled grammars."""

from formalisms.core.errors import OptionError, suggestion
from grammar_lang.bundled import bundled, libraries


def examples() -> dict[str, str]:
    """Return the name of each bundled grammar, with a line about it."""
    return {name: example(name).partition("\n")[0].removeprefix("# ") for name in bundled()}


def example(name: str) -> str:
    """Return the text of a bundled grammar, of which `loads` makes a grammar, or of a voice library."""
    paths = bundled() | libraries()
    if (path := paths.get(name.removesuffix(".wrig").replace("_", "-"))) is None:
        hint = suggestion(name, paths, f"the examples are {', '.join(paths)}")
        raise OptionError(f"there is no example `{name}`; {hint}")
    return path.read_text(encoding="utf-8")
