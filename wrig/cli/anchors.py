"""`wrig anchors`."""

import json

import click
from attrs import asdict

import wrig
from formalisms.core.trees import line_safe
from wrig.cli.options import COUNT, encoding_option, json_option, output_option
from wrig.output import Target, write_text


@click.command("anchors")
@click.argument("treebanks", nargs=-1, required=True)
@click.option("--min-count", type=COUNT, default=1, metavar="N", help="An anchor occurs at least N times.")
@click.option("--functions", is_flag=True, help="Keep function tags, as in NP-SBJ.")
@json_option
@encoding_option
@output_option
def command(
    treebanks: tuple[str, ...],
    min_count: int,
    functions: bool,
    as_json: bool,
    encoding: str | None,
    output: Target,
) -> None:
    """For each label of bracketed trees: how often it spans one word, and the word that signals it best."""
    rows = wrig.anchors(*treebanks, functions=functions, min_count=min_count, encoding=encoding)
    if as_json:
        return write_text(output, json.dumps(list(map(asdict, rows)), ensure_ascii=False) + "\n")
    width = max(5, *(len(row.label) for row in rows))
    lines = [f"{'label':{width}}      nodes  one word  reliability      times  anchor"]
    for row in rows:
        best = f"{row.reliability:13.1%}{row.anchor_count:11,}  {line_safe(row.anchor)}" if row.anchor else ""
        lines.append(f"{line_safe(row.label):{width}}{row.count:11,}{row.one_word:10.1%}{best}")
    return write_text(output, "\n".join(lines) + "\n")
