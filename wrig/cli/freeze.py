"""`wrig freeze`."""

import click

import wrig
from wrig.cli.options import COUNT, grammar_argument, max_length_option, output_option, seed_option, told_seed
from wrig.cli.progress import progress_bar
from wrig.output import Target


@click.command("freeze")
@click.option("-n", type=COUNT, required=True, metavar="N", help="The number of sentences to run first.")
@seed_option
@max_length_option
@output_option
@grammar_argument
def command(
    grammar: "wrig.Grammar", n: int, seed: int | None, max_length: int | None, output: Target
) -> None:
    """Run N sentences of GRAMMAR, and fix its Pitman-Yor processes. The result is a GRAMMAR."""
    with progress_bar(n, "sentences") as advance:
        frozen = wrig.freeze(grammar, n, seed=told_seed(seed), max_length=max_length, progress=advance)
    frozen.write(output)
