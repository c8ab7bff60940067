"""`wrig enumerate`."""

import click

import wrig
from wrig.cli.options import COUNT, grammar_argument, output_option, trees_option
from wrig.display.entries import probability_text, value_text
from wrig.output import Target, opened


@click.command("enumerate")
@click.option("--max-length", type=COUNT, metavar="N", help="Stop after N tokens, or N nodes with --trees.")
@trees_option
@output_option
@grammar_argument
def command(grammar: "wrig.Grammar", max_length: int | None, trees: bool, output: Target) -> None:
    """List every string of GRAMMAR, shortest first: its probability, a tab, and the string."""
    entries = wrig.enumerate(grammar, max_length, trees=trees)
    with opened(output) as write:
        for entry in entries:
            write(f"{probability_text(entry.log_probability)}\t{value_text(entry.value)}\n".encode())
