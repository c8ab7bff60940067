"""`wrig curves`."""

import json
from collections.abc import Iterator
from typing import Any

import click
from attrs import asdict

import wrig
from wrig.api.curves import Curves, is_grammar
from wrig.cli.options import COUNT, grammar_options, json_option, max_length_option, seed_option, told_seed
from wrig.corpus.curves import SMALLEST, STATISTICS, Shuffles
from wrig.display.tables import STATISTIC_TITLES, plot_format, table

relation_option = click.option(
    "--relation", multiple=True, metavar="NAME,...", help="Take these relations' bigrams, subtypes included."
)


def _plot_name(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    if path is not None:
        plot_format(path)
    return path


plot_option = click.option(
    "--plot", metavar="FILE", callback=_plot_name, help="Draw the curves: .png, .svg or .pdf."
)


def _shuffles(_context: click.Context, _option: click.Parameter, text: str) -> Shuffles:
    if text != "all" and not (text.isascii() and text.isdigit()):
        raise click.BadParameter(f"write a whole number or `all`, not `{text}`")
    return "all" if text == "all" else int(text)


def _tables(found: Curves) -> Iterator[str]:
    for curve in found:
        what = "words" if curve.relation is None else f"{curve.relation} bigrams"
        rows = zip(curve.sizes, curve.type_token_ratio, curve.singleton_proportion, strict=True)
        yield f"{curve.name}: {curve.count:,} {what}\n" + table(["size", *STATISTIC_TITLES], rows)
    if found.distances:
        pairs = (
            (each.relation or "words", each.first, each.second, *(getattr(each, name) for name in STATISTICS))
            for each in found.distances
        )
        yield "Mean absolute differences\n" + table(["of", "between", "and", *STATISTIC_TITLES], pairs)


@click.command("curves")
@click.argument("corpora", nargs=-1, required=True)
@relation_option
@click.option("--shuffles", default="0", metavar="K|all", callback=_shuffles, help="Average over shuffles.")
@click.option("--size", type=click.IntRange(SMALLEST, 2**62), metavar="N", help="Count at most N items.")
@click.option("-n", type=COUNT, metavar="N", help="Sample a grammar for N sentences, and not to --size.")
@click.option(
    "--runs", type=click.IntRange(1), default=1, metavar="K", help="Average K samples of a grammar."
)
@max_length_option
@seed_option
@plot_option
@json_option
@grammar_options
def command(
    corpora: tuple[str, ...], seed: int | None, plot: str | None, as_json: bool, settings: Any, **options: Any
) -> None:
    """Measure the type-token and singleton curves of treebanks, token files and grammars.

    A grammar is sampled to 65,536 words or bigrams unless --size or -n says otherwise.
    """
    if options["shuffles"] not in (0, "all") or any(is_grammar(path, settings) for path in corpora):
        seed = told_seed(seed)
    found = wrig.curves(*corpora, seed=seed, **options, **settings)
    if plot:
        found.plot(plot)
    data = {"curves": list(map(asdict, found)), "distances": list(map(asdict, found.distances))}
    alone = asdict(found[0]) if len(found) == 1 else {}
    click.echo(json.dumps(alone or data) if as_json else "\n\n".join(_tables(found)))
