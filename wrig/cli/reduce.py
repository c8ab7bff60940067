"""`wrig reduce`."""

from typing import Any

import click

import wrig
from wrig.cli.options import grammar_argument, output_option
from wrig.output import Target


@click.command("reduce")
@click.option("--backbone", is_flag=True, help="Give the PCFG of the structure, without the voiced words.")
@click.option("--derivations", is_flag=True, help="Give the PCFG of the derivation trees.")
@click.option("--well-nested", is_flag=True, help="Keep only the derivations whose rules are well-nested.")
@click.option(
    "--max-dimension", type=click.IntRange(1), metavar="K", help="Keep only those within K components."
)
@output_option
@grammar_argument
def command(grammar: "wrig.Grammar", output: Target, **options: Any) -> None:
    """Write the proper PCFG that is equivalent to GRAMMAR, or a tree or tuple grammar with proper weights."""
    wrig.reduce(grammar, **options).write(output)
