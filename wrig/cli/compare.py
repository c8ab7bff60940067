"""`wrig compare`."""

import json
import math
from typing import Any

import click

import wrig
from wrig.cli.options import COUNT, grammar_options, json_option, trees_option
from wrig.display.entries import probability_text, value_text


@click.command("compare")
@click.argument("first")
@click.argument("second")
@click.option(
    "--max-length", type=COUNT, required=True, metavar="N", help="Compare up to N tokens, or N nodes."
)
@click.option("--unweighted", is_flag=True, help="Compare the sets of strings, and not their probabilities.")
@trees_option
@json_option
@grammar_options
def command(
    first: str, second: str, max_length: int, unweighted: bool, trees: bool, as_json: bool, settings: Any
) -> None:
    """Say whether two grammars are equal up to a length, or give a shortest string on which they differ."""
    found = wrig.compare(first, second, max_length, trees=trees, weights=not unweighted, **settings)
    witness, logs = (
        None if found.witness is None else value_text(found.witness),
        found.log_probabilities or (),
    )
    if as_json:
        data = {"equal": bool(found), "max_length": max_length, "witness": witness}
        click.echo(json.dumps(data | {"probabilities": [math.exp(log) for log in logs] or None}))
    elif found:
        click.echo(f"equal up to length {max_length}")
    else:
        click.echo(f"they differ on: {witness or '(the empty string)'}")
        for name, log in zip((first, second), logs, strict=True):
            click.echo(f"{probability_text(log)}\t{name}")
