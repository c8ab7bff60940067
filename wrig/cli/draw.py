"""`wrig draw`."""

import sys
from typing import Any

import click

import wrig
from wrig.api.draw import VIEWS
from wrig.cli.options import grammar_options, max_length_option, output_option, seed_option, told_seed
from wrig.corpus.sniffing import content_of
from wrig.output import Target, write_text


@click.command("draw")
@click.argument("source")
@click.option("--view", type=click.Choice(VIEWS), default="tree", help="What to draw of a grammar.")
@click.option("--sentence", type=click.IntRange(1), default=1, metavar="K", help="Which sentence, from 1.")
@click.option("--text/--svg", default=None, help="Text is the default on a terminal, and SVG elsewhere.")
@seed_option
@max_length_option
@output_option
@grammar_options
def command(
    source: str,
    view: str,
    sentence: int,
    text: bool | None,
    seed: int | None,
    max_length: int | None,
    output: Target,
    settings: Any,
) -> None:
    """Draw a sentence of a treebank or a grammar, or a grammar's graph."""
    if view != "graph" and content_of(source, settings["encoding"]) == "grammar":
        seed = told_seed(seed)
    picture = wrig.draw(source, view, sentence=sentence, seed=seed, max_length=max_length, **settings)
    text = output is sys.stdout.buffer and sys.stdout.isatty() if text is None else text
    write_text(output, (picture.text if text else picture.svg) + "\n")
