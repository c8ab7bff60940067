"""`wrig synth`."""

from typing import Any

import click

import wrig
from wrig.cli.options import output_option, seed_option, told_seed
from wrig.output import Target


@click.command("synth", context_settings={"show_default": True})
@click.option("--nonterminals", default=10, metavar="K", help="How many, with the start.")
@click.option("--terminals", default=1000, metavar="V", help="How many words.")
@click.option("--alpha", default=0.01, help="The Dirichlet parameter of the rules. More is more ambiguous.")
@click.option("--sigma", default=4.0, help="The deviation of the words' log weights.")
@click.option("--length", default=5.0, help="The parameter of the Poisson distribution of lengths.")
@click.option("--trees", is_flag=True, help="Make a tree grammar.")
@seed_option
@output_option
def command(seed: int | None, output: Target, **options: Any) -> None:
    """Make a random grammar in normal form, to try a learner on."""
    wrig.synth(seed=told_seed(seed), **options).write(output)
