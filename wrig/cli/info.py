"""`wrig info`."""

import json

import click

import wrig
from wrig.cli.options import COUNT, grammar_argument, json_option, output_option
from wrig.display.report import report
from wrig.output import Target, write_text


@click.command("info")
@json_option
@click.option("--all", "whole", is_flag=True, help="Print whole tables, not only their top rows.")
@click.option("--max-length", type=COUNT, metavar="N", help="Give the probability of each length up to N.")
@click.option("--plot", metavar="FILE", help="Plot the lengths to a .png, .svg or .pdf file.")
@click.option("--conditions", is_flag=True, help="Check Clark's three conditions on a CNF grammar.")
@output_option
@grammar_argument
def command(
    grammar: "wrig.Grammar",
    as_json: bool,
    whole: bool,
    max_length: int | None,
    plot: str | None,
    conditions: bool,
    output: Target,
) -> None:
    """Give exact answers about GRAMMAR: Z, expected counts, lengths, entropy and spectral radius."""
    found = wrig.info(grammar, max_length=max_length, conditions=conditions)
    if plot:
        found.plot(plot)
    if as_json:
        return write_text(output, json.dumps(found.as_json(), ensure_ascii=False, allow_nan=False) + "\n")
    return write_text(output, (report(found, None) if whole else report(found)) + "\n")
