"""Curves, fitting and data sets, as whole processes, beside generation and White and Cotterell's permuter."""

import argparse
import json
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import PAPER, WRIG, once, report, tokens_in

import wrig

WORD_ORDER = Path(__file__).parent.parent / "specs/word-order.wrig"
RELATIONS = ("amod", "nsubj", "obj")
SENTENCES = 2_200_000
"""Enough for 2^22 amod bigrams."""


def timed(command, **options):
    """Return a command's seconds by the clock and on the processors."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = once(command, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(name, first, second, **target):
    for clock, a, b in zip(("wall", "CPU"), first, second, strict=True):
        report(f"{name}, {clock}", a / b, **target, detail=f"{a:.1f} s against {b:.1f} s")


def curves():
    """Return the time of generating the same bigrams."""
    once([*WRIG, "curves", WORD_ORDER, "--relation", "amod", "--seed", 1])
    generating = timed([*WRIG, "generate", WORD_ORDER, "-n", SENTENCES, "--seed", 1])
    measuring = timed([*WRIG, "curves", WORD_ORDER, "--relation", "amod", "--size", 2**22, "--seed", 1])
    compare("curves at 2^22 bigrams over generating them", measuring, generating, at_most=3)
    return generating


def fit(treebanks, generating, scratch):
    """The fit starts from the paper's values. Generation is flat in its length, so its time is scaled up."""
    train = treebanks / "en_ewt-train-rebuilt.conllu.gz"
    once([*WRIG, "curves", train])
    command = [
        *WRIG,
        "fit",
        WORD_ORDER,
        "--set",
        PAPER,
        "--to",
        train,
        "--seed",
        1,
        "-o",
        scratch / "fitted.wrig",
    ]
    fitting = timed([*command, "--json"], output=scratch / "report")
    compare(
        "fit over generating 20 million sentences",
        fitting,
        [t * 2e7 / SENTENCES for t in generating],
        at_most=1,
    )
    distances("a new fit", json.loads((scratch / "report").read_text())["distances"]["after"])
    natural = wrig.curves(train, relation=RELATIONS, shuffles=50, seed=1)
    shipped = wrig.curves(WORD_ORDER, relation=RELATIONS, size=2**14, runs=400, seed=1)
    distances(
        "as shipped, unshuffled",
        [{"relation": a.relation, **a.distance(b)} for a, b in zip(natural, shipped, strict=True)],
    )


def distances(name, rows):
    for row in rows:
        for statistic in ("type_token_ratio", "singleton_proportion"):
            report(f"{name}: {row['relation']} {statistic} x 1000", 1000 * row[statistic], at_most=4)


def dataset(grammar, peer, scratch):
    command, out = (
        [*WRIG, "dataset", grammar, "--all-switches", "--seed", 1, "-o", scratch / "data"],
        scratch / "data",
    )
    timings = []
    for n in (100, 100_000, 100_000, 100_000):
        shutil.rmtree(out, ignore_errors=True)
        timings.append(timed([*command, "-n", n]))
    ours, tokens = sorted(timings[1:])[1], sum(map(tokens_in, out.glob("*/*.txt")))
    report(
        "64 orders of 100,000 sentences: million tokens a second",
        tokens / ours[0] / 1e6,
        detail=f"{ours[0]:.1f} s",
    )
    if peer:
        sampler = [sys.executable, peer / "data_gen/sample_sentences.py", "-g", grammar, "-b", True]
        once([*sampler, "-n", 1500, "-O", scratch])
        sample = scratch / f"sample_{grammar.stem}.txt"
        theirs = timed(
            [sys.executable, peer / "data_gen/permute_sentences.py", "-s", sample, "-O", scratch / "peer"]
        )
        share = tokens / sum(map(tokens_in, (scratch / "peer").iterdir()))
        compare(
            "the permuter, for as many tokens, over dataset", [t * share for t in theirs], ours, at_least=100
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds grammars/ and treebanks/")
    parser.add_argument("--white-cotterell", type=Path, help="a checkout of artificial-languages")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dataset(
            options.data / "grammars/white-cotterell/base-grammar.gr", options.white_cotterell, Path(folder)
        )
        fit(options.data / "treebanks", curves(), Path(folder))


if __name__ == "__main__":
    main()
