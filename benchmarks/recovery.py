"""How well the learner recovers random grammars of 10 nonterminals and 1,000 words. These runs take minutes.

    python benchmarks/recovery.py strings [--grammars 10]             the default learner, not told their number
    python benchmarks/recovery.py trees --grammars 3 --alphas 0.01    the same, on tree grammars
    python benchmarks/recovery.py million --grammars 3 --plot FILE    outputs A, B and C from 10^6 strings
    python benchmarks/recovery.py scale                               time and memory, from 10^5 to 10^6 strings
    python benchmarks/recovery.py recursive                           a recursive tree grammar, as the sample grows
    python benchmarks/recovery.py crossing --grammars 2               learning twice, on a cross-serial language

The learner was tuned on seeds below 10, and these begin at 101.
"""

import argparse
import math
import re
import statistics
import tempfile
import time
from pathlib import Path

from learning import cpu_seconds
from matplotlib.figure import Figure
from measuring import WRIG, peak_bytes, report

import wrig
from wrig.display.plots import save

FIRST_SEED = 101
MOST_GAP, LEAST_RIGHT = {0.01: 1, 0.1: 3}, {0.01: 80, 0.1: 80}
OUTPUTS = {"A": 0, "B": 1, "C": 10}
RECURSIVE = """grammar recursive : cftg
S -> F(A, B) @ 0.7 | "s" @ 0.3
A -> "a" @ 0.5 | "c" @ 0.2 | G(A, B) @ 0.3
B -> "b" @ 0.6 | "c" @ 0.4
F(x1, x2) -> "f"(x1, x2) @ 0.5 | "k"(x1, x2) @ 0.1 | H(B, F(x1, x2)) @ 0.25 | F(G(x1, x2), A) @ 0.15
G(x1, x2) -> "g"(x1, x2)
H(x1, x2) -> "h"(x1, x2) @ 0.7 | "k"(x1, x2) @ 0.3
"""
CROSSING = """grammar crossing : cftg
S -> F("es", "malt")
F(x, y) -> "m"(x, y) @ 2 | "p"("em", F("q"(x, y), "hilft")) | "p"("de", F("q"(x, y), "laat"))
"""


def measured(alpha, seed, n, trees=False, **options):
    target = wrig.synth(alpha=alpha, seed=seed, trees=trees)
    begun, learn = time.process_time(), wrig.learn_trees if trees else wrig.learn_strings
    learned = learn(wrig.generate(target, n, seed=seed), seed=seed, threads=1, **options)
    seconds, found = time.process_time() - begun, wrig.evaluate(learned, target, seed=seed)
    print(
        f"  alpha {alpha}, seed {seed}, {options}: {found.nonterminals} nonterminals, exact match "
        f"{found.labelled_exact_match:.3f} of {found.ceiling:.3f}, ambiguity {found.ambiguity:.2f}, "
        f"string KL {found.string_kl:.3f}, {seconds:.1f} s",
        flush=True,
    )
    return found, seconds


def gap(found):
    return 100 * (found.ceiling - found.labelled_exact_match)


def default_learner(given, seeds):
    trees = given.run == "trees"
    for alpha in given.alphas:
        results, seconds = zip(*(measured(alpha, seed, 10**5, trees) for seed in seeds), strict=True)
        gaps, right = (
            list(map(gap, results)),
            [each.nonterminals == each.target_nonterminals for each in results],
        )
        detail = (
            f"worst {max(gaps):.1f}, ceiling {100 * statistics.median(each.ceiling for each in results):.1f}"
        )
        most, least = (None, None) if trees else (MOST_GAP.get(alpha), LEAST_RIGHT.get(alpha))
        report(f"alpha {alpha}: median points below the ceiling", statistics.median(gaps), None, most, detail)
        report(f"alpha {alpha}: right number of nonterminals, %", 100 * statistics.mean(right), least)
        report(f"alpha {alpha}: median string KL", statistics.median(each.string_kl for each in results))
        report(f"alpha {alpha}: median CPU seconds", statistics.median(seconds))


def million(given, seeds):
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="ambiguity: H(tree | string), in nats", ylabel="labelled exact match")
    for name, em in OUTPUTS.items():
        results = []
        for alpha in given.alphas:
            results += (own := [measured(alpha, seed, 10**6, nonterminals=10, em=em)[0] for seed in seeds])
            report(f"alpha {alpha}, output {name}: median points below", statistics.median(map(gap, own)))
        ambiguity = [each.ambiguity for each in results]
        axes.scatter(ambiguity, [each.labelled_exact_match for each in results], label=f"{name}: --em {em}")
    axes.scatter(
        ambiguity, [each.ceiling for each in results], 120, "black", marker="_", label="the true grammar"
    )
    axes.set(ylim=(0, 1), title="Learning from a million strings")
    axes.legend()
    if given.plot:
        save(figure, given.plot)


def scale(_given, seeds):
    target = wrig.synth(alpha=0.1, seed=seeds[0])
    with tempfile.TemporaryDirectory() as folder:
        learn = [*WRIG, "learn", "strings", path := Path(folder, "strings.txt"), "--seed", 1]
        for n in (10**5, 3 * 10**5, 10**6):
            wrig.generate(target, n, seed=1).write(path)
            seconds = cpu_seconds([*learn, "--threads", 1, "--nonterminals", 10, "--em", 10])
            report(f"{n:,} strings to output C, CPU seconds", seconds)
        report("peak memory of the default learner on them, GB", peak_bytes(learn) / 1e9, at_most=2)


def recursive(_given, seeds):
    def weights(grammar):
        """Call each nonterminal by its anchor's capital."""
        texts = (
            re.sub(r"[NF]_(\w)", lambda found: found[1].upper(), str(rule)) for rule in grammar.model.rules
        )
        return dict(zip(texts, (rule.weight for rule in grammar.model.rules), strict=True))

    true = weights(target := wrig.loads(RECURSIVE))
    for n in (10**3, 10**4, 10**5):
        found = [
            weights(wrig.learn_trees(wrig.generate(target, n, seed=seed), seed=seed)) for seed in seeds[:3]
        ]
        errors = [
            max(abs(each.get(rule, 0) - true.get(rule, 0)) for rule in {*each, *true}) for each in found
        ]
        detail = (
            f"{sum(each.keys() == true.keys() for each in found)} of {len(found)} have just the true rules"
        )
        report(
            f"{n:,} trees: median of the worst error, points",
            100 * float(statistics.median(errors)),
            detail=detail,
        )


def crossing(_given, seeds):
    target = wrig.loads(CROSSING)

    def shares(grammar, n):
        """Of a grammar's sentences of n pairs: those with as many objects as verbs, and those that are right."""
        sample = list(wrig.generate(grammar, 2000, seed=1, min_length=2 * n + 2, max_length=2 * n + 2))
        balanced = statistics.mean(words.index("es") == n for words in sample if "es" in words)
        return f"{balanced:.0%} balanced, {(wrig.score(target, sample) > -math.inf).mean():.0%} right"

    for seed in seeds:
        corpus = wrig.generate(target, 5000, seed=seed)
        twice, direct = wrig.learn_twice(corpus, seed=seed), wrig.learn_trees(corpus, seed=seed)
        for name, grammar in (("PCFG", twice.pcfg), ("twice", twice.tree_grammar), ("true trees", direct)):
            print(f"seed {seed}, {name}:", "; ".join(shares(grammar, n) for n in (1, 2, 4)), flush=True)


def main():
    runs = {"strings": default_learner, "trees": default_learner, "million": million, "scale": scale}
    runs |= {"recursive": recursive, "crossing": crossing}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--grammars", type=int, default=10, help="how many for each alpha")
    parser.add_argument("--alphas", type=float, nargs="+", default=[0.01, 0.1, 1.0])
    parser.add_argument("--plot")
    given = parser.parse_args()
    runs[given.run](given, range(FIRST_SEED, FIRST_SEED + given.grammars))


if __name__ == "__main__":
    main()
