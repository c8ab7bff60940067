"""`wrig parse`."""

from collections.abc import Iterable
from decimal import Decimal

import click

import wrig
from wrig.cli.parsing import line_by_line


@click.command("parse")
@click.option(
    "--best", type=click.IntRange(1), metavar="K", help="Print up to K parses, and then an empty line."
)
@click.option("--count", is_flag=True, help="Print the number of derivations.")
@click.option("--scores", is_flag=True, help="Put a log-probability and a tab before each parse.")
@click.option(
    "--format", type=click.Choice(["tree", "derivation"]), default="tree", help="How a parse is shown."
)
@line_by_line
def command(
    parser: "wrig.Parser", sentences: str, best: int | None, count: bool, scores: bool, format: str
) -> Iterable[str]:
    """Print the best tree of each line of SENTENCES, or an empty line outside the language."""
    if count and (best or scores):
        raise click.UsageError("--count prints no parses, so it takes neither --best nor --scores")
    if count:
        # Unlike `str`, a Decimal prints any number of digits.
        return (str(n if isinstance(n, float) else Decimal(n)) for n in parser.count(sentences))

    def shown(parse: "wrig.Parse") -> str:
        text = parse.derivation_text if format == "derivation" else str(parse)
        return f"{parse.log_probability!r}\t{text}" if scores else text

    if best is None:
        return (shown(parse) if parse else "" for parse in parser.parse(sentences))
    return (line for parses in parser.best(sentences, best) for line in (*map(shown, parses), ""))
