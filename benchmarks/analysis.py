"""`info` and `reduce` on large grammars, beside the time to load their files."""

import argparse
import random
import sys
import tempfile
import warnings
from pathlib import Path

from measuring import WRIG, median, report, seconds_of

import wrig


def random_grammar(nonterminals, rules_each, seed=1):
    """Return a grammar that is one well-mixed component and is not normalised, so nothing comes cheaply."""
    chance, lines = random.Random(seed), ["weights absolute"]
    for lhs in range(nonterminals):
        for k in range(rules_each):
            children = [f"N{chance.randrange(nonterminals)}" for _ in range(chance.choice([1, 2, 2, 3]))]
            right = " ".join(children) if k % 2 else f'"w{chance.randrange(20_000)}"'
            lines.append(
                f"N{lhs} -> {right} @ {chance.uniform(0.2, 1) * (1.2 if k % 2 else 2) / rules_each:.6f}"
            )
    return "\n".join(lines)


def compare(name, path, encoding):
    script = f"import sys, wrig; wrig.load(sys.argv[1], encoding={encoding!r})"
    load = median([sys.executable, "-c", script, path])
    inner = seconds_of(lambda: wrig.load(path, encoding=encoding), 1)
    model = wrig.load(path, encoding=encoding).model
    for command in ("info", "reduce"):
        work = seconds_of(lambda command=command: getattr(wrig, command)(model), 1)
        whole = median([*WRIG, command, path, "--encoding", encoding])
        report(
            f"{name}: {command}() over load()", work / inner, at_most=2, detail=f"{work:.2f} s, {inner:.2f} s"
        )
        detail = f"{whole:.2f} s, {load:.2f} s"
        report(
            f"{name}: `wrig {command}`, with loading, over loading", whole / load, at_most=2, detail=detail
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds grammars/")
    warnings.simplefilter("ignore", wrig.GrammarWarning)
    compare("CommandTalk", parser.parse_args().data / "grammars/nltk/commandtalk.cfg.gz", "latin-1")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "large.wrig").write_text(random_grammar(10_000, 10))
        compare("10^5 rules", path, "utf-8")


if __name__ == "__main__":
    main()
