"""`wrig nestedness`."""

import json
from collections.abc import Iterator
from typing import Any

import click
from attrs import asdict

import wrig
from formalisms.core.trees import line_safe
from wrig.api.nestedness import GrammarNestedness, IllNestedSentence, TreebankNestedness
from wrig.cli.options import grammar_options, json_option


def _grammar_data(found: GrammarNestedness) -> dict[str, Any]:
    rules = [
        {"rule": each.rule, "variables": each.variables, "line": each.diagnostic and each.diagnostic.line}
        for each in found.ill_nested
    ]
    return {"well_nested": found.well_nested, **asdict(found, recurse=False), "ill_nested": rules}


def _grammar_lines(found: GrammarNestedness) -> Iterator[str]:
    for name, value in _grammar_data(found).items():
        if name != "ill_nested":
            yield f"{name.replace('_', ' '):18}{('no', 'yes')[value] if isinstance(value, bool) else value}"
    yield from (f"\n{each.diagnostic}" for each in found.ill_nested)


def _treebank_data(found: TreebankNestedness) -> dict[str, Any]:
    degrees = {name: dict(sorted(getattr(found, name).items())) for name in ("gap_degree", "edge_degree")}
    cyclic = {"cyclic": len(found.cyclic), "cyclic_lines": [f"{file}:{line}" for file, line in found.cyclic]}
    return asdict(found, recurse=False) | {"projective": found.projective} | degrees | cyclic


def _treebank_lines(found: TreebankNestedness) -> Iterator[str]:
    rows = {"trees": found.trees, "projective": found.projective}
    for name, counts in (("gap", found.gap_degree), ("edge", found.edge_degree)):
        rows |= {f"{name} degree {degree}": count for degree, count in sorted(counts.items())}
    rows |= {
        "well-nested": found.well_nested,
        "  with gap degree <= 1": found.well_nested_gap_degree_at_most_1,
    }
    rows |= {"several roots": found.several_roots} if found.several_roots else {}
    yield from (f"{name:24}{count:10,}{count / max(found.trees, 1):9.2%}" for name, count in rows.items())
    if found.cyclic:
        yield f"{'cyclic, counted apart':24}{len(found.cyclic):10,}"


def _show(sentence: IllNestedSentence) -> None:
    words, marks = list(map(line_safe, sentence.words)), dict(zip(sentence.witness, "ABAB", strict=True))
    first, second = (f"{top} `{words[top - 1]}`" for top in sentence.tops)
    click.echo(f"{sentence.file}:{sentence.line}: the yields of A = {first} and B = {second} interleave")
    click.echo(
        "  " + " ".join(f"[{word}]{marks[k]}" if k in marks else word for k, word in enumerate(words, 1))
    )


@click.command("nestedness")
@click.argument("files", nargs=-1, required=True)
@click.option("--show", is_flag=True, help="Print each ill-nested sentence, with four words that show it.")
@json_option
@grammar_options
def command(files: tuple[str, ...], show: bool, as_json: bool, settings: Any) -> None:
    """Measure the dimension and well-nestedness of one grammar, or of CoNLL-U and CoNLL-X treebanks."""
    shown: list[IllNestedSentence] = []
    found = wrig.nestedness(*files, show=(shown.append if as_json else _show) if show else None, **settings)
    if isinstance(found, GrammarNestedness):
        return click.echo(json.dumps(_grammar_data(found)) if as_json else "\n".join(_grammar_lines(found)))
    for file, line in found.cyclic:
        click.echo(f"{file}:{line}: warning: this sentence has a cycle, and is counted apart", err=True)
    data = _treebank_data(found) | ({"ill_nested_sentences": list(map(asdict, shown))} if show else {})
    return click.echo(json.dumps(data) if as_json else "\n".join(_treebank_lines(found)))
