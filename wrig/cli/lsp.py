"""`wrig lsp`."""

import click

import wrig


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False, help="Some editors always pass this.")
def command() -> None:
    """Run the language server on standard input and output."""
    wrig.lsp()
