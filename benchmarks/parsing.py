"""Parsing on one core, in CPU time and without loading, beside the peers that are given."""

import argparse
import gzip
import json
import math
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from measuring import report, seconds_of

import wrig

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests import published

cpu_seconds = partial(seconds_of, clock=time.process_time)


def peer(python, name, arguments, sentences):
    """Return a peer's answers, and its seconds for each."""
    script, job = Path(__file__).with_name("parsing_peers.py"), json.dumps([name, arguments, sentences])
    return map(np.array, json.loads(subprocess.check_output([python, script], input=job.encode())))


def tokens(sentences):
    return sum(map(len, sentences))


def base_grammar(data, python):
    grammar = wrig.reduce(data / "grammars/white-cotterell/base-grammar.gr")
    parser, sentences = wrig.parser(grammar, threads=1), list(wrig.generate(grammar, 20_000, seed=7))
    rules = [
        (
            float(rule.weight),
            rule.lhs.name,
            [("n", i.name) if hasattr(i, "name") else ("t", i.text) for i in rule.items],
        )
        for rule in grammar.model.rules
    ]
    jobs = [
        ("sentence probability", parser.score, 150, 500, [("genlm_weights", rules)]),
        (
            "every surprisal",
            lambda own: [-each.sum() for each in parser.surprisals(own)],
            500,
            40,
            [("genlm_surprisals", rules)],
        ),
        (
            "best parse, as text",
            lambda own: [str(parse) and parse.log_probability for parse in parser.parse(own)],
            200,
            40,
            [("nltk_best", rules, name) for name in ("ViterbiParser", "InsideChartParser")],
        ),
    ]
    for name, work, target, few, peers in jobs:
        rate = tokens(sentences) / cpu_seconds(partial(work, sentences))
        report(f"base-grammar, {name}: tokens a second", rate)
        if python:
            results = [tuple(peer(python, job, rest, sentences[:few])) for job, *rest in peers]
            answers, seconds = min(results, key=lambda result: result[1].sum())
            theirs, gap = tokens(sentences[:few]) / seconds.sum(), abs(answers - work(sentences[:few])).max()
            report(
                "  times the peer",
                rate / theirs,
                target,
                detail=f"peer: {theirs:,.0f}; logs differ by {gap:.0e}",
            )


def commandtalk(data, python):
    grammar, sentences, counts = published.commandtalk(data)
    parser = wrig.parser(grammar, threads=1)
    list(parser.count(["go"]))  # The first sentence builds the tables.
    begun = time.process_time()
    assert list(parser.count(sentences)) == counts
    seconds = time.process_time() - begun
    report("CommandTalk counts: milliseconds, first pass", 1000 * seconds)
    if python:
        text = gzip.decompress((data / "grammars/nltk/commandtalk.cfg.gz").read_bytes()).decode("latin-1")
        theirs = list(peer(python, "nltk_counts", [text], sentences))[1].sum()
        report("  times the peer", theirs / seconds, 100, detail=f"peer: {theirs:.1f} s")


def danish(data, python, folder):
    parser = wrig.parser(published.disco_dop_grammar(data, "da_ddt-dev"), threads=1)
    for length in (20, 25, 30):
        sentences = [words for words in published.disco_dop_answers(data)[0] if len(words) == length][:3]
        seconds = cpu_seconds(lambda own=sentences: list(parser.parse(own))) / len(sentences)
        report(f"Danish LCFRS, length {length}: milliseconds", 1000 * seconds)
        if python and folder:
            stem = data / "grammars/discodop/da_ddt-dev"
            theirs = list(peer(python, "disco_dop", [str(folder), str(stem)], sentences))[1].mean()
            report("  times the peer", theirs / seconds, 2, detail=f"peer: {theirs:.2f} s")


def gum(data):
    grammar = wrig.learn_counts(data / "treebanks/gum-open-genres.ptb.gz")
    parser, seconds = wrig.parser(grammar, threads=1), {}
    for length, n in ((10, 300), (40, 20), (80, 5)):
        sentences = list(wrig.generate(grammar, n, seed=1, min_length=length, max_length=length))
        seconds[length] = cpu_seconds(partial(parser.score, sentences)) / n
        report(f"GUM PCFG, length {length}: milliseconds", 1000 * seconds[length])
    for low, high in ((10, 40), (40, 80), (10, 80)):
        report(
            f"  exponent from {low} to {high}", math.log(seconds[high] / seconds[low], high / low), at_most=3
        )


def frozen():
    for name in ("german", "word-order"):
        language = wrig.freeze(wrig.loads(wrig.example(name)), 100_000, seed=1)
        parser, sentences = wrig.parser(language, threads=1), list(wrig.generate(language, 10_000, seed=2))
        report(
            f"frozen {name}: tokens a second",
            tokens(sentences) / cpu_seconds(partial(parser.score, sentences), runs=1),
        )
    english = ["verb_object", "complementizer_first", "prepositions", "noun_relative"]
    for name, on, size, n in (
        ("german", [], 100_000, 2000),
        ("word-order", english, 100_000, 1000),
        ("word-order", [], 100_000, 200),
        ("word-order", [], 20_000, 500),
        ("word-order", [], 300, 2000),
    ):
        language = wrig.freeze(wrig.load(wrig.loads(wrig.example(name)), on=on), size, seed=1)
        parser, sentences = wrig.parser(language, threads=1), list(wrig.generate(language, n, seed=2))
        list(parser.surprisals(sentences[:1]))
        seconds = cpu_seconds(lambda parser=parser, own=sentences: list(parser.surprisals(own)), runs=1)
        order = ", English order" * bool(on)
        report(f"{name}{order}, frozen after {size:,}: surprisals a second", tokens(sentences) / seconds)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder that holds grammars/ and treebanks/")
    options.add_argument("--peers", metavar="PYTHON", help="a Python that has genlm-grammar and NLTK")
    options.add_argument("--disco-dop", type=Path, metavar="FOLDER", help="a checkout built for that Python")
    given = options.parse_args()
    base_grammar(given.data, given.peers)
    commandtalk(given.data, given.peers)
    danish(given.data, given.peers, given.disco_dop)
    gum(given.data)
    frozen()


if __name__ == "__main__":
    main()
