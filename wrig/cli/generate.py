"""`wrig generate`."""

import click

import wrig
from wrig.cli.options import (
    COUNT,
    grammar_argument,
    max_length_option,
    output_option,
    seed_option,
    threads_option,
    told_seed,
)
from wrig.cli.progress import progress_bar
from wrig.corpus.formats import WRITERS
from wrig.output import Target


@click.command("generate")
@click.option("-n", type=COUNT, default=10, metavar="N", help="The number of sentences; 10 if left out.")
@seed_option
@click.option("--format", type=click.Choice(list(WRITERS)), default="text", help="The output's format.")
@output_option
@click.option("--min-length", type=COUNT, default=0, metavar="N", help="Condition on at least N tokens.")
@max_length_option
@threads_option
@grammar_argument
def command(
    grammar: "wrig.Grammar",
    n: int,
    seed: int | None,
    format: str,
    output: Target,
    min_length: int,
    max_length: int | None,
    threads: int | None,
) -> None:
    """Sample sentences from exactly the distribution that GRAMMAR defines (- is standard input)."""
    corpus = wrig.generate(
        grammar, n, seed=told_seed(seed), min_length=min_length, max_length=max_length, threads=threads
    )
    with progress_bar(n, "sentences", output) as advance:
        corpus.write(output, format, advance)
