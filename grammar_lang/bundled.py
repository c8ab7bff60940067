"""The grammars that come with wrig."""

from pathlib import Path

_ROOT = Path(__file__).parent.parent


def bundled() -> dict[str, Path]:
    """Return the bundled `.wrig` files by name. A wheel has them inside `wrig`, and a checkout beside it."""
    folder = _ROOT / "wrig" / "specs"
    return {
        path.stem: path for path in sorted((folder if folder.is_dir() else _ROOT / "specs").rglob("*.wrig"))
    }


def libraries() -> dict[str, Path]:
    """Return the voice libraries by name. They have no rules, and are there to be used."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "libraries").glob("*.wrig"))}
