"""`wrig fit`."""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import click
from attrs import asdict

import wrig
from grammar_lang.syntax.words import number_text
from wrig.api.curves import GRAMMAR_SIZE
from wrig.api.fit import Fit
from wrig.cli.curves import plot_option, relation_option
from wrig.cli.options import grammar_options, json_option, output_option, seed_option, told_seed
from wrig.cli.progress import progress_bar
from wrig.corpus.curves import SMALLEST, STATISTICS
from wrig.display.tables import STATISTIC_TITLES, table
from wrig.output import Target

_LISTS = ("--to", "--test")


class _Command(click.Command):
    """`--to` and `--test` take all the files that follow them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled, option = list[str](), ""
        for argument in args:
            if argument.startswith("-") and argument != "-":
                option = argument.partition("=")[0]
            elif option in _LISTS and spelled[-1] != option:
                spelled.append(option)
            spelled.append(argument)
        return super().parse_args(ctx, spelled)


def _data(found: Fit) -> dict[str, Any]:
    curves = {name: getattr(found, name) for name in ("target", "held_out", "before", "after")}
    return {
        "params": {
            name: {"before": float(old), "after": float(new)} for name, (old, new) in found.params.items()
        },
        "distances": {name: list(map(asdict, own)) for name, own in found.distances.items()},
        "sample_distances": list(map(asdict, found.sample_distances)),
        "fresh_seeds": len(found.samples),
        "standard_error": found.standard_error,
        "curves": {name: list(map(asdict, own)) for name, own in curves.items() if own},
        "sentences": found.sentences,
        "baseline": _data(found.baseline) if found.baseline else None,
    }


def _report(found: Fit) -> str:
    distances = found.distances | {"one_seed": found.sample_distances}
    params = ((name, *map(number_text, pair)) for name, pair in found.params.items())
    rows = (
        (curve.relation or "words", title, *(getattr(own[k], statistic) for own in distances.values()))
        for k, curve in enumerate(found.target)
        for statistic, title in zip(STATISTICS, STATISTIC_TITLES, strict=True)
    )
    heading = f"Mean absolute differences from the natural curves, on {len(found.samples)} fresh seeds"
    heading += f" (standard errors up to {found.standard_error:.4f})"
    differences = table(["of", "curve", *(name.replace("_", " ") for name in distances)], rows)
    notes = ["`corpora` is the difference between the two natural corpora."] * ("corpora" in distances)
    notes.append(
        "`one seed` is that of a single sample, on average; the others are those of the samples' mean."
    )
    return "\n".join(
        [table(["param", "before", "after"], params), "", heading, differences, *notes, found.reach]
    )


@click.command("fit", cls=_Command)
@click.argument("grammar")
@click.option("--to", multiple=True, required=True, metavar="TREEBANK...", help="The corpus to fit.")
@relation_option
@click.option("--tune", metavar="PARAM,...", help="Tune only these params.")
@click.option("--test", multiple=True, metavar="TREEBANK...", help="A held-out corpus to report on.")
@click.option("--baseline", metavar="GRAMMAR", help="Another grammar to fit in the same way, and compare.")
@click.option(
    "--size", type=click.IntRange(SMALLEST), default=GRAMMAR_SIZE, metavar="N", help="Fit the curves up to N."
)
@seed_option
@output_option
@plot_option
@json_option
@grammar_options
def command(
    grammar: str,
    seed: int | None,
    output: Target,
    plot: str | None,
    as_json: bool,
    settings: Any,
    **options: Any,
) -> None:
    """Tune the params of GRAMMAR to a treebank's curves, and write its file with the new numbers.

    The report goes to standard output with -o, and else to standard error.
    """
    with ExitStack() as stack:
        bars: list[Callable[[int], None]] = []

        def advance(_done: int, total: int) -> None:
            if not bars:
                bars.append(stack.enter_context(progress_bar(total, "samples")))
            bars[0](1)

        found = wrig.fit(grammar, seed=told_seed(seed), progress=advance, **options, **settings)
    found.write(output)
    click.echo(json.dumps(_data(found)) if as_json else _report(found), err=output is sys.stdout.buffer)
    if plot:
        found.plot(plot)
