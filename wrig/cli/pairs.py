"""`wrig pairs`."""

import json

import click
from attrs import asdict

import wrig
from formalisms.core.trees import line_safe
from wrig.cli.options import COUNT, grammar_argument, max_length_option, output_option, seed_option, told_seed
from wrig.cli.progress import progress_bar
from wrig.output import Target, write_text


def _text(pair: "wrig.Pair") -> str:
    return "\t".join(" ".join(map(line_safe, tokens)) for tokens in (pair.sentence, pair.twin))


@click.command("pairs")
@click.option("-n", type=COUNT, default=10, metavar="N", help="The number of pairs; 10 if left out.")
@click.option("--feature", required=True, metavar="F", help="The feature whose agreement is broken.")
@seed_option
@click.option("--format", type=click.Choice(["text", "jsonl"]), default="text", help="The output's format.")
@output_option
@max_length_option
@grammar_argument
def command(
    grammar: "wrig.Grammar",
    n: int,
    feature: str,
    seed: int | None,
    format: str,
    output: Target,
    max_length: int | None,
) -> None:
    """Print minimal pairs: a sentence, a tab, and a twin that is outside the language."""
    with progress_bar(n, "pairs") as advance:
        found = wrig.pairs(
            grammar, n, feature=feature, seed=told_seed(seed), max_length=max_length, progress=advance
        )
    lines = (
        _text(pair) if format == "text" else json.dumps(asdict(pair), ensure_ascii=False) for pair in found
    )
    write_text(output, "".join(f"{line}\n" for line in lines))
