"""`wrig dataset`."""

from typing import Any

import click

import wrig
from wrig.api.dataset import SHARES
from wrig.cli.options import COUNT, grammar_options, max_length_option, seed_option, told_seed
from wrig.cli.progress import progress_bar
from wrig.corpus.split_files import FORMATS
from wrig.corpus.splits import MEASURES


def _shares(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[float, ...]:
    try:
        return SHARES if text is None else tuple(map(float, text.split(",")))
    except ValueError:
        raise click.BadParameter(f"write three numbers, such as 80,10,10, not `{text}`") from None


@click.command("dataset")
@click.argument("grammar")
@click.option("-n", type=COUNT, metavar="N", help="The number of sentences in all three splits.")
@seed_option
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@click.option("--format", type=click.Choice(list(FORMATS)), help="The files' format; text if left out.")
@click.option("--shares", metavar="TRAIN,DEV,TEST", callback=_shares, help="80,10,10 if left out.")
@click.option("--all-switches", is_flag=True, help="Write every word order, with word alignments.")
@click.option("--disjoint", is_flag=True, help="Let no sentence be in two splits.")
@click.option("--by", type=click.Choice(MEASURES), help="Give test the longest or the deepest sentences.")
@click.option("--cut", type=COUNT, metavar="N", help="With --by, the most that train and dev have.")
@click.option("--min-length", type=COUNT, default=0, metavar="N", help="Condition on at least N tokens.")
@max_length_option
@grammar_options
def command(
    grammar: str,
    n: int | None,
    seed: int | None,
    output: str,
    format: str | None,
    settings: Any,
    **options: Any,
) -> None:
    """Write train, dev and test splits of GRAMMAR, with a manifest. Given a manifest, make them again."""
    made = wrig.dataset(grammar, n, seed=seed if n is None else told_seed(seed), **options, **settings)
    with progress_bar(sum(made.sizes.values()) * len(made.orders), "sentences") as advance:
        made.write(output, format, advance)
