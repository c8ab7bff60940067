"""`wrig learn`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import wrig
from formalisms.core.trees import bracket_safe
from wrig.api.learn import ANCHORS, METHODS
from wrig.cli.options import (
    COUNT,
    encoding_option,
    grammar_options,
    output_option,
    seed_option,
    threads_option,
    told_seed,
)
from wrig.cli.progress import progress_bar
from wrig.output import Target, write_text


@click.group("learn")
def command() -> None:
    """Make a grammar from data."""


@command.command("counts")
@click.argument("treebanks", nargs=-1, required=True)
@click.option(
    "--anchor", type=click.Choice(ANCHORS), default="form", help="The CoNLL column of the terminals."
)
@encoding_option
@output_option
def counts(treebanks: tuple[str, ...], anchor: str, encoding: str | None, output: Target) -> None:
    """Count and normalise: a PCFG from bracketed trees, or an MCFG from a dependency treebank."""
    wrig.learn_counts(*treebanks, anchor=anchor, encoding=encoding).write(output)


def _learner_options(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--method", type=click.Choice(METHODS), default="practical", help="The estimator.")
    @click.option(
        "--nonterminals", type=COUNT, metavar="K", help="How many, with the start. Else it is estimated."
    )
    @click.option(
        "--em", type=COUNT, metavar="ITERATIONS", help="Take so many EM steps from the anchors' estimate."
    )
    @click.option("--max-length", type=COUNT, metavar="N", help="Leave out data of over N words.")
    @seed_option
    @threads_option
    @encoding_option
    @output_option
    @wraps(command)
    def seeding(seed: int | None, **options: Any) -> None:
        by_chance = options["method"] != "exact" and None in (options["nonterminals"], options["em"])
        seed = told_seed(seed) if by_chance else seed
        with progress_bar(None, "parsed") as advance:
            command(seed=seed, progress=advance, **options)

    return seeding


@command.command("strings")
@click.argument("sentences")
@_learner_options
def strings(sentences: str, output: Target, **options: Any) -> None:
    """Learn a PCFG from bare SENTENCES, one a line."""
    wrig.learn_strings(sentences, **options).write(output)


@command.command("trees")
@click.argument("trees")
@_learner_options
def trees(trees: str, output: Target, **options: Any) -> None:
    """Learn a footed tree grammar from bracketed TREES."""
    wrig.learn_trees(trees, **options).write(output)


@command.command("twice")
@click.argument("sentences")
@click.option("--tree-nonterminals", type=COUNT, metavar="K", help="How many the tree grammar has.")
@click.option("--pcfg", metavar="FILE", help="Write the first step's grammar here.")
@click.option("--parses", metavar="FILE", help="Write its best parse of each sentence here.")
@click.option("--derivations", metavar="FILE", help="Write the tree grammar's derivation of each parse here.")
@_learner_options
def twice(
    sentences: str,
    pcfg: str | None,
    parses: str | None,
    derivations: str | None,
    output: Target,
    **options: Any,
) -> None:
    """Learn a PCFG from SENTENCES, and then a tree grammar from its parses."""
    found = wrig.learn_twice(sentences, **options)
    if pcfg:
        found.pcfg.write(pcfg)
    if parses:
        distinct = {id(tree): tree for tree in found.trees}.items()
        lines = {
            key: bracket_safe(tree) if isinstance(tree, str) else str(tree or "") for key, tree in distinct
        }
        write_text(parses, "".join(f"{lines[id(tree)]}\n" for tree in found.trees))
    if derivations:
        write_text(derivations, "".join(f"{each or ''}\n" for each in found.derivations()))
    found.tree_grammar.write(output)


@command.command("em")
@click.argument("grammar")
@click.argument("sentences")
@click.option(
    "--em", type=COUNT, metavar="ITERATIONS", help="Take so many steps. Else it runs to convergence."
)
@click.option("--trees", is_flag=True, help="SENTENCES holds bracketed trees, for a tree grammar.")
@threads_option
@output_option
@grammar_options
def em(grammar: str, sentences: str, output: Target, settings: Any, **options: Any) -> None:
    """Fit the weights of GRAMMAR to SENTENCES by inside-outside."""
    with progress_bar(None, "parsed") as advance:
        found = wrig.learn_em(grammar, sentences, progress=advance, **options, **settings)
    found.write(output)
