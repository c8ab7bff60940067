"""`wrig score`."""

from collections.abc import Iterable

import click

import wrig
from wrig.cli.parsing import line_by_line


@click.command("score")
@click.option("--per-token", is_flag=True, help="Print the surprisal of each token, and of the end.")
@line_by_line
def command(parser: "wrig.Parser", sentences: str, per_token: bool) -> Iterable[str]:
    """Print the natural log of the probability of each line of SENTENCES, or -inf outside the language."""
    if per_token:
        return (" ".join(map(repr, values.tolist())) for values in parser.surprisals(sentences))
    return (repr(value) for block in parser.score_blocks(sentences) for value in block.tolist())
