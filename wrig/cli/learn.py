"""`wrig learn`."""

import click

import wrig
from wrig.api.learn import ANCHORS
from wrig.cli.options import encoding_option, output_option
from wrig.output import Target


@click.group("learn")
def command() -> None:
    """Make a grammar from data."""


@command.command("counts")
@click.argument("treebanks", nargs=-1, required=True)
@click.option(
    "--anchor", type=click.Choice(ANCHORS), default="form", help="The CoNLL column of the terminals."
)
@encoding_option
@output_option
def counts(treebanks: tuple[str, ...], anchor: str, encoding: str | None, output: Target) -> None:
    """Count and normalise: a PCFG from bracketed trees, or an MCFG from a dependency treebank."""
    wrig.learn_counts(*treebanks, anchor=anchor, encoding=encoding).write(output)
