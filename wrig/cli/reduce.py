"""`wrig reduce`."""

import click

import wrig
from wrig.cli.options import grammar_argument, output_option
from wrig.output import Target


@click.command("reduce")
@click.option("--backbone", is_flag=True, help="Give the PCFG of the structure, without the voiced words.")
@click.option("--derivations", is_flag=True, help="Give the PCFG of the derivation trees.")
@output_option
@grammar_argument
def command(grammar: "wrig.Grammar", backbone: bool, derivations: bool, output: Target) -> None:
    """Write the proper PCFG that is equivalent to GRAMMAR, or a tree grammar with proper weights."""
    wrig.reduce(grammar, backbone=backbone, derivations=derivations).write(output)
