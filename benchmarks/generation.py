"""Generation, as whole processes that write to a file, beside the peers that are given."""

import argparse
import json
import os
import sys
import tempfile
from collections import deque
from pathlib import Path

from measuring import PAPER, WRIG, median, once, peak_bytes, report, seconds_of, tokens_in

import wrig

WORD_ORDER = Path(__file__).parent.parent / "specs/word-order.wrig"
ENGLISH = ["--on", "verb_object,complementizer_first,prepositions,noun_relative", "--set", PAPER]


def generate(grammar, n, out, *options, runs=3):
    once([*WRIG, "generate", grammar, *options])
    return median([*WRIG, "generate", grammar, "-n", n, "--seed", 1, *options], out, runs=runs)


def testperanto_rate(folder, data, scratch):
    """Its own `white.json` needs two changes to run: the names of the families, and the verb's features."""
    text = (data / "grammars/testperanto/white.json").read_text()
    grammar = json.loads(
        text.replace("(TENSE present)", "(TENSE present_simple) (POLARITY pos) (VOICE active)")
    )
    for distribution in grammar["distributions"]:
        distribution["name"] = distribution["name"].replace("$y1", "$y0")
    (path := scratch / "white.json").write_text(json.dumps(grammar))
    script = [sys.executable, folder / "scripts/generate.py", "-c", path, "-s", "011101", "-v", "english"]
    seconds = once(
        [*script, "-n", 3000, "--sents"], out := scratch / "peer", {**os.environ, "PYTHONPATH": str(folder)}
    )
    return tokens_in(out) / seconds


def white_cotterell_rate(folder, grammar, scratch):
    """It writes brackets, in which a token is what is neither a bracket nor a label."""
    seconds = once(
        [sys.executable, folder / "data_gen/sample_sentences.py", "-g", grammar, "-n", 100_000, "-O", scratch]
    )
    atoms = (scratch / f"sample_{grammar.stem}.txt").read_text().split()
    return (len(atoms) - 3 * atoms.count("(")) / seconds


def headline(name, grammar, n, options, out, peer_rate, target):
    seconds = generate(grammar, n, out, *options, runs=5)
    rate = tokens_in(out) / seconds
    report(f"{name}: million tokens a second", rate / 1e6, detail=f"{n:,} sentences in {seconds:.2f} s")
    if peer_rate:
        report(
            f"{name}: times the peer",
            rate / peer_rate,
            target,
            detail=f"peer: {peer_rate:,.0f} tokens a second",
        )


def starting(name, grammar):
    """An empty cache is what a new install has."""
    for n in (5, 10_000):
        command = [*WRIG, "generate", grammar, "-n", n, "--seed", 1]
        with tempfile.TemporaryDirectory() as folder:
            env = {**os.environ, "NUMBA_CACHE_DIR": folder}
            report(f"{name}: seconds for -n {n}, the first time", once(command, env=env))
            report(f"{name}: seconds for -n {n}, later", median(command, env=env, runs=5))


def formats(name, grammar, n, options, out):
    rates = {}
    for format in ("text", "tree", "conllu", "derivation", "jsonl"):
        seconds = generate(grammar, n, out, *options, "--format", format)
        rates[format] = out.stat().st_size / seconds
        if format != "text":
            target = 0.5 if format in ("tree", "conllu") else None
            report(f"{name}: bytes a second, {format} over text", rates[format] / rates["text"], target)


def scaling(name, grammar, out, memory_target):
    """Start-up would hide any slowing, so the times are also taken without it."""
    found = []
    for n in (10**5, 10**7):
        seconds = generate(grammar, n, out, runs=3 if n < 10**6 else 1)
        corpus, tokens = wrig.generate(grammar, n, seed=1), tokens_in(out)
        inner = seconds_of(lambda corpus=corpus: corpus.write(os.devnull), 5 if n < 10**6 else 1)
        found.append((seconds / tokens, inner / tokens))
    report(f"{name}: time a token, 10^7 over 10^5 sentences", found[1][0] / found[0][0], at_most=1.5)
    report(f"{name}: the same without start-up", found[1][1] / found[0][1], at_most=1.5)
    small, large = (peak_bytes([*WRIG, "generate", grammar, "-n", n, "--seed", 1]) for n in (10**5, 10**7))
    extra, detail = (
        (large - small) / tokens,
        f"peak {small / 1e6:.0f} MB at 10^5, {large / 1e6:.0f} MB at 10^7",
    )
    report(f"{name}: bytes of memory a token at 10^7", extra, at_most=memory_target, detail=detail)


def from_python(name, grammar):
    corpus = wrig.generate(grammar, 500_000, seed=1)
    tokens = len(corpus.token_ids().ids)
    report(f"{name}: token_ids(), million tokens a second", tokens / seconds_of(corpus.token_ids) / 1e6)
    report(f"{name}: tuples, million tokens a second", tokens / seconds_of(lambda: deque(corpus, 0)) / 1e6)


def conditioning(grammar):
    def cost(n, **lengths):
        corpus = wrig.generate(grammar, n, seed=1, **lengths)
        return seconds_of(lambda: corpus.write(os.devnull)) / len(corpus.token_ids().ids)

    plain = cost(2_000_000)
    for n in (5, 20, 100, 200):
        ratio = cost(10_000_000 // n, min_length=n, max_length=n) / plain
        report(
            f"base-grammar: time a token at length {n}, over plain", ratio, at_most=5 if n <= 100 else None
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds grammars/")
    parser.add_argument("--testperanto", type=Path, help="a checkout of testperanto")
    parser.add_argument("--white-cotterell", type=Path, help="a checkout of artificial-languages")
    parser.add_argument("--headline", action="store_true", help="only the comparison with the peers")
    options = parser.parse_args()
    base = options.data / "grammars/white-cotterell/base-grammar.gr"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        out = scratch / "out"
        peer = options.testperanto and testperanto_rate(options.testperanto, options.data, scratch)
        headline("word-order", WORD_ORDER, 3_000_000, ENGLISH, out, peer, 2000)
        peer = options.white_cotterell and white_cotterell_rate(options.white_cotterell, base, scratch)
        headline("base-grammar", base, 10_000_000, [], out, peer, 200)
        if options.headline:
            return
        for name, grammar, n, memory in [
            ("word-order", WORD_ORDER, 500_000, 10),
            ("base-grammar", base, 2_000_000, 1),
        ]:
            starting(name, grammar)
            formats(name, grammar, n, [], out)
            scaling(name, grammar, out, memory)
            from_python(name, grammar)
        conditioning(base)


if __name__ == "__main__":
    main()
