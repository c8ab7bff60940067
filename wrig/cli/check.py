"""`wrig check`."""

import json
import sys
from collections import Counter
from typing import Any

import click

import wrig
from wrig.cli.options import grammar_options, json_option

_KEYS = ("code", "severity", "message", "file", "line", "column", "hint")


@click.command("check")
@click.argument("grammars", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--fix", is_flag=True, help="Make the safe fixes in place first.")
@json_option
@grammar_options
def command(grammars: tuple[str, ...], strict: bool, fix: bool, as_json: bool, settings: Any) -> None:
    """Report everything that is wrong, or may be, with grammar files and folders."""
    found = wrig.check(*grammars, fix=fix, **settings)
    counts = Counter(each.severity for each in found)
    if as_json:
        click.echo(json.dumps([{key: getattr(each, key) for key in _KEYS} for each in found]))
    else:
        click.echo("".join(f"{each}\n\n" for each in found), nl=False)
        summary = ", ".join(f"{count:,} {name}{'s' * (count > 1)}" for name, count in sorted(counts.items()))
        click.echo(summary or "no findings", err=True)
    sys.exit(1 if counts["error"] or (strict and counts["warning"]) else 0)
