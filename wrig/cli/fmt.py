"""`wrig fmt`."""

import sys

import click

import wrig
from grammar_lang.source import STDIN
from wrig.cli.options import encoding_option
from wrig.output import write_text


@click.command("fmt")
@click.argument("grammars", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file is not laid out.")
@encoding_option
def command(grammars: tuple[str, ...], check: bool, encoding: str | None) -> None:
    """Give `.wrig` files and folders the one layout. Standard input goes to standard output."""
    results = wrig.fmt(*grammars, check=check, encoding=encoding)
    for result in results:
        if result.file == STDIN and not check:
            write_text(sys.stdout.buffer, result.text)
        elif result.changed:
            click.echo(f"{'would reformat' if check else 'reformatted'} {result.file}", err=True)
    sys.exit(int(check and any(result.changed for result in results)))
