"""`wrig convert`."""

import click

import wrig
from wrig.api.convert import FORMS
from wrig.cli.options import grammar_argument, output_option
from wrig.output import Target


@click.command("convert")
@click.option("--to", required=True, type=click.Choice(list(FORMS)), help="The form to write.")
@output_option
@grammar_argument
def command(grammar: "wrig.Grammar", to: str, output: Target) -> None:
    """Write GRAMMAR in another form, keeping every string's probability."""
    wrig.convert(grammar, to).write(output)
