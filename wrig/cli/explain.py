"""`wrig explain`."""

import click

import wrig
from grammar_lang.lint.explanations import explanations, reference


@click.command("explain")
@click.argument("code", required=False)
@click.option("--markdown", is_flag=True, help="Print every explanation as one page.")
def command(code: str | None, markdown: bool) -> None:
    """Explain a diagnostic's CODE, or list the codes."""
    if markdown:
        click.echo(reference(), nl=False)
    elif code:
        click.echo(wrig.explain(code))
    else:
        click.echo("\n".join(f"{each.code:24}{each.severity}" for each in explanations().values()))
