"""`wrig evaluate`."""

import json
from typing import Any

import click

import wrig
from wrig.api.evaluate import Evaluation
from wrig.cli.options import COUNT, grammar_options, json_option, output_option
from wrig.output import Target, write_text


def _report(found: Evaluation) -> str:
    rows = {
        "learned": (
            found.labelled_exact_match,
            found.labelled_brackets,
            found.unlabelled_exact_match,
            found.unlabelled_brackets,
        ),
        "ceiling": (
            found.ceiling,
            found.labelled_brackets_ceiling,
            found.unlabelled_ceiling,
            found.unlabelled_brackets_ceiling,
        ),
        **{name.replace("_", " "): (None, None, *scores) for name, scores in found.baselines.items()},
    }
    nats = {
        "string KL": found.string_kl,
        "bracketing KL": found.bracketing_kl,
        "tree KL": found.tree_kl,
        "ambiguity": found.ambiguity,
    }
    figures = {
        "nonterminals": f"{found.nonterminals}, for {found.target_nonterminals}",
        "coverage": f"{found.coverage:.1%} of {found.sentences:,}",
        **{name: f"{value:z.4f}" for name, value in nats.items() if value is not None},
    }
    lines = [f"{'':15}{'labelled':>20}{'unlabelled':>20}", " " * 15 + "     exact  brackets" * 2]
    for name, shares in rows.items():
        lines.append(
            f"{name:15}" + "".join(" " * 10 if share is None else f"{share:10.1%}" for share in shares)
        )
    return "\n".join(
        [*map(str.rstrip, lines), "", *(f"{name:15}{figure}" for name, figure in figures.items())]
    )


@click.command("evaluate")
@click.argument("learned")
@click.option("--target", required=True, metavar="GRAMMAR", help="The true grammar.")
@click.option("-n", type=COUNT, default=1000, show_default=True, help="How many test sentences.")
@click.option(
    "--max-length", type=COUNT, default=20, show_default=True, metavar="N", help="Their most tokens."
)
@click.option("--strings", is_flag=True, help="Compare two tree grammars on strings, and not on trees.")
@click.option("--seed", default=0, show_default=True, help="Fixes the test sentences.")
@json_option
@output_option
@grammar_options
def command(learned: str, target: str, as_json: bool, output: Target, settings: Any, **options: Any) -> None:
    """Score the LEARNED grammar against the true one, whose settings the grammar options are."""
    found = wrig.evaluate(learned, target, **options, **settings)
    text = json.dumps(found.as_json(), ensure_ascii=False, allow_nan=False) if as_json else _report(found)
    write_text(output, text + "\n")
