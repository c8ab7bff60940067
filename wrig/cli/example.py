"""`wrig example`."""

import click

import wrig
from wrig.cli.options import output_option
from wrig.output import Target, write_text


@click.command("example")
@click.argument("name", required=False)
@output_option
def command(name: str | None, output: Target) -> None:
    """List the bundled grammars, or print one."""
    if name is not None:
        return write_text(output, wrig.example(name))
    examples = wrig.examples()
    width = max(map(len, examples))
    return write_text(output, "".join(f"{name:{width}}  {summary}\n" for name, summary in examples.items()))
