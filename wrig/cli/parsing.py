"""What `parse` and `score` share."""

from collections.abc import Callable, Iterable
from functools import wraps
from itertools import islice
from typing import Any

import click

import wrig
from wrig.cli.options import grammar_options, output_option, threads_option, trees_option
from wrig.cli.progress import progress_bar
from wrig.output import Target, opened


def line_by_line(answers: Callable[..., Iterable[str]]) -> Callable[..., None]:
    """Make a command of a function from a parser and a file of sentences to lines."""

    @click.argument("grammar")
    @click.argument("sentences", default="-")
    @trees_option
    @output_option
    @threads_option
    @grammar_options
    @wraps(answers)
    def command(
        grammar: str,
        sentences: str,
        trees: bool,
        output: Target,
        threads: int | None,
        settings: Any,
        **others: Any,
    ) -> None:
        if grammar == sentences == "-":
            raise click.UsageError("the grammar and the sentences cannot both be standard input")
        parser = wrig.parser(grammar, trees=trees, threads=threads, **settings)
        with progress_bar(None, "sentences", output) as parser.progress, opened(output) as write:
            lines = iter(answers(parser, sentences, **others))
            while block := list(islice(lines, 256)):
                write(("\n".join(block) + "\n").encode())

    return command
