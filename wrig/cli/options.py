"""The options that several commands share."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, BinaryIO

import click

import wrig
from formalisms.core.hashing import fresh_seed
from grammar_lang.formats import READERS


def _settings(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    settings = {}
    for setting in (setting for text in texts for setting in text.split(",")):
        name, equals, value = setting.rpartition("=")
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, not `{setting}`")
        settings[name.strip()] = value
    return settings


class _Count(click.ParamType):  # type: ignore[type-arg]
    """Unlike a range, it does not put its bounds in the help."""

    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return click.IntRange(0, 2**62).convert(value, param, ctx)


encoding_option = click.option("--encoding", metavar="NAME", help="The input's encoding, if not UTF-8.")


def grammar_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that go with a grammar. It receives them as `settings`."""

    @click.option("--on", multiple=True, metavar="SWITCH,...", help="Turn switches on.")
    @click.option(
        "--set", "params", multiple=True, metavar="NAME=VALUE", callback=_settings, help="Set a param."
    )
    @click.option("--from", "source_format", type=click.Choice(list(READERS)), help="The grammar's format.")
    @encoding_option
    @wraps(command)
    def gathering(on: tuple[str, ...], **others: Any) -> None:
        settings = {name: others.pop(name) for name in ("params", "source_format", "encoding")}
        command(settings={"on": ",".join(on) if on else None, **settings}, **others)

    return gathering


def grammar_argument(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a GRAMMAR and its options. It receives the loaded grammar."""

    @click.argument("grammar")
    @grammar_options
    @wraps(command)
    def loading(grammar: str, settings: Any, **others: Any) -> None:
        command(wrig.load(grammar, **settings), **others)

    return loading


def _target(_context: click.Context, _option: click.Parameter, path: str) -> str | BinaryIO:
    return sys.stdout.buffer if path == "-" else path


output_option = click.option(
    "-o",
    "--output",
    default="-",
    metavar="FILE",
    callback=_target,
    help="Write here, gzipped if it ends in .gz.",
)
seed_option = click.option("--seed", type=int, help="Fixes the result. Without it, a fresh one is printed.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
trees_option = click.option("--trees", is_flag=True, help="Take a tree grammar's trees, and not its strings.")
threads_option = click.option(
    "--threads", type=click.IntRange(1, 1024), metavar="N", help="All cores if left out."
)
COUNT = _Count()
max_length_option = click.option(
    "--max-length", type=COUNT, metavar="N", help="Condition on at most N tokens."
)


def told_seed(seed: int | None) -> int:
    """Return the seed, or a fresh one after printing it."""
    if seed is None:
        seed = fresh_seed()
        click.echo(f"wrig: seed {seed}", err=True)
    return seed
