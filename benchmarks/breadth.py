"""Every command and its Python function, on a small input, a usual one and one ten times that, with peak memory.

All inputs are made here from a seed, so another seed gives inputs that nothing was tuned to.
"""

import argparse
import os
import random
import shutil
import tempfile
import time
import warnings
from collections import deque
from functools import cache
from pathlib import Path
from typing import NamedTuple

from analysis import random_grammar
from measuring import WRIG, once, usage_of

import wrig

NULL = os.devnull


class Inputs:
    """Each method makes a file of a given size, and returns its name."""

    def __init__(self, seed):
        self.seed = seed

    def _written(self, name, text):
        Path(name).write_text(text, "utf-8")
        return name

    @cache  # noqa: B019
    def __call__(self, kind, size=None):
        return getattr(self, kind)(size)

    def rules(self, size):
        return self._written(f"rules{size}.wrig", random_grammar(size // 10, 10, self.seed))

    def words(self, size):
        """A language with so many strings."""
        options = " | ".join(f'"w{k}" @ {random.Random(k).randint(1, 9)}' for k in range(round(size**0.5)))
        return self._written(f"words{size}.wrig", f"S -> W W\nW -> {options}")

    def live(self, _):
        return self._written("live.wrig", wrig.example("word-order"))

    def tag(self, _):
        return self._written("tag.wrig", wrig.example("swiss-german-tag"))

    def frozen(self, _):
        return self._written("frozen.wrig", wrig.freeze(self("live"), 20_000, seed=self.seed).dumps())

    def pcfg(self, _):
        return self._written("pcfg.wrig", wrig.synth(nonterminals=6, terminals=200, seed=self.seed).dumps())

    def cftg(self, _):
        return self._written(
            "cftg.wrig", wrig.synth(nonterminals=6, terminals=200, trees=True, seed=self.seed).dumps()
        )

    def design(self, size):
        return self._written(
            f"design{size}.toml", f'grammar = "word-order"\nsentences = {size}\ntrials = 2\n[models.ngram]'
        )

    def __getattr__(self, name):
        """`pcfg_text` is a sample of that grammar in that format."""
        grammar, form = name.split("_")

        def sample(size):
            path = f"{name}{size}.{ {'text': 'txt', 'tree': 'ptb'}.get(form, form) }"
            wrig.generate(self(grammar), size, seed=self.seed + 1).write(path, form)
            return path

        return sample


class Job(NamedTuple):
    """In `command`, {n} is the size, and each other name in braces is a kind of input, passed on to `function`."""

    command: str
    function: object
    unit: str
    sizes: tuple[int, int]


def drain(items):
    deque(items, maxlen=0)


RULES, SENTENCES = ("rules", (50, 3_000)), ("sentences", (5, 20_000))
JOBS = [
    Job("example", lambda n: wrig.examples(), "", (1, 1)),
    Job("explain critical", lambda n: wrig.explain("critical"), "", (1, 1)),
    Job("check {rules}", lambda n, g: wrig.check(g), *RULES),
    Job("fmt {rules}", lambda n, g: wrig.fmt(g), *RULES),
    Job("info {rules}", lambda n, g: wrig.info(g), *RULES),
    Job("reduce {rules}", lambda n, g: wrig.reduce(g).write(NULL), *RULES),
    Job("convert {rules} --to binary", lambda n, g: wrig.convert(g, "binary").write(NULL), *RULES),
    Job("convert {rules} --to tag", lambda n, g: wrig.convert(g, "tag").write(NULL), *RULES),
    Job("draw {rules} --view graph", lambda n, g: wrig.draw(g, "graph").svg, *RULES),
    Job("enumerate {words}", lambda n, g: drain(wrig.enumerate(g)), "strings", (9, 20_000)),
    Job(
        "compare {words} {words} --max-length 2",
        lambda n, g, h: wrig.compare(g, h, 2),
        "strings",
        (9, 20_000),
    ),
    Job(
        "generate {live} -n {n} --seed 1",
        lambda n, g: wrig.generate(g, n).write(NULL),
        "sentences",
        (5, 200_000),
    ),
    Job(
        "generate {tag} -n {n} --seed 1 --format tree",
        lambda n, g: wrig.generate(g, n).write(NULL, "tree"),
        "sentences",
        (5, 200_000),
    ),
    Job(
        "freeze {live} -n {n} --seed 1",
        lambda n, g: wrig.freeze(g, n).write(NULL),
        "sentences",
        (100, 100_000),
    ),
    Job(
        "dataset {live} -n {n} --seed 1 --disjoint -o out",
        lambda n, g: wrig.dataset(g, n, disjoint=True).write("out"),
        "sentences",
        (100, 100_000),
    ),
    Job(
        "pairs {live} -n {n} --seed 1 --feature Number",
        lambda n, g: wrig.pairs(g, n, feature="Number"),
        "pairs",
        (5, 1_000),
    ),
    Job(
        "curves {live_conllu} --relation det",
        lambda n, c: wrig.curves(c, relation="det"),
        "sentences",
        (200, 20_000),
    ),
    Job(
        "fit {live} --to {live_conllu} --relation amod --seed 1",
        lambda n, g, c: wrig.fit(g, c, relation="amod"),
        "sentences",
        (200, 2_000),
    ),
    Job("nestedness {live_conllu}", lambda n, c: wrig.nestedness(c), *SENTENCES),
    Job("score {pcfg} {pcfg_text}", lambda n, g, s: wrig.score(g, s), *SENTENCES),
    Job("score {pcfg} {pcfg_text} --per-token", lambda n, g, s: wrig.score(g, s, per_token=True), *SENTENCES),
    Job("score {frozen} {frozen_text}", lambda n, g, s: wrig.score(g, s), "sentences", (5, 5_000)),
    Job("parse {pcfg} {pcfg_text}", lambda n, g, s: drain(map(str, wrig.parse(g, s))), *SENTENCES),
    Job("parse {pcfg} {pcfg_text} --count", lambda n, g, s: wrig.parse(g, s, count=True), *SENTENCES),
    Job(
        "parse {pcfg} {pcfg_text} --best 10", lambda n, g, s: wrig.parse(g, s, best=10), "sentences", (5, 500)
    ),
    Job("parse {tag} {tag_text}", lambda n, g, s: drain(map(str, wrig.parse(g, s))), "sentences", (5, 5_000)),
    Job(
        "score {cftg} {cftg_tree} --trees", lambda n, g, s: wrig.score(g, s, trees=True), "trees", (5, 5_000)
    ),
    Job("learn counts {live_tree}", lambda n, t: wrig.learn_counts(t).write(NULL), "trees", (5, 5_000)),
    Job("learn counts {live_conllu}", lambda n, t: wrig.learn_counts(t).write(NULL), "trees", (5, 2_000)),
    Job("anchors {live_tree}", lambda n, t: wrig.anchors(t), "trees", (5, 5_000)),
    Job("learn em {pcfg} {pcfg_text} --em 3", lambda n, g, s: wrig.learn_em(g, s, em=3), *SENTENCES),
    Job(
        "learn strings {pcfg_text} --seed 1",
        lambda n, s: wrig.learn_strings(s, seed=1),
        "sentences",
        (2_000, 10_000),
    ),
    Job(
        "learn trees {cftg_tree} --seed 1", lambda n, t: wrig.learn_trees(t, seed=1), "trees", (2_000, 5_000)
    ),
    Job(
        "learn twice {pcfg_text} --seed 1 --em 1",
        lambda n, s: wrig.learn_twice(s, seed=1, em=1),
        "sentences",
        (2_000, 5_000),
    ),
    Job(
        "synth --terminals {n} --seed 1", lambda n: wrig.synth(terminals=n).write(NULL), "words", (50, 1_000)
    ),
    Job(
        "evaluate {pcfg} --target {pcfg} -n {n}",
        lambda n, g, h: wrig.evaluate(g, h, n=n),
        "sentences",
        (5, 1_000),
    ),
    Job("experiment {design} -o out", lambda n, c: wrig.experiment(c, "out"), "sentences", (100, 20_000)),
]
_UNSIZED = {"live", "tag", "frozen", "pcfg", "cftg"}


def measure(job, inputs, size, clock):
    kinds = [word[1:-1] for word in job.command.split() if word.startswith("{") and word != "{n}"]
    files = [inputs(kind) if kind in _UNSIZED else inputs(kind, size) for kind in kinds]
    command = [*WRIG, *job.command.format(n=size, **dict(zip(kinds, files, strict=True))).split()]
    if size in job.sizes:
        once(command)  # It may have to compile, and the function's first call to import.
        shutil.rmtree("out", ignore_errors=True)
        job.function(size, *files)
    shutil.rmtree("out", ignore_errors=True)
    wall, cpu, peak = usage_of(command)
    shutil.rmtree("out", ignore_errors=True)
    begun = clock()
    job.function(size, *files)
    seconds = clock() - begun
    shutil.rmtree("out", ignore_errors=True)
    return cpu if clock is time.process_time else wall, seconds, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="time only the commands that begin so")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cpu", action="store_true", help="give CPU time, on a busy machine")
    given = parser.parse_args()
    inputs, clock = Inputs(given.seed), time.process_time if given.cpu else time.perf_counter
    warnings.simplefilter("ignore", wrig.GrammarWarning)
    print("| Command | Usual size | Seconds | From Python | Peak MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for job in (job for job in JOBS if job.command.startswith(tuple(given.only) or "")):
            sizes = (*job.sizes, 10 * job.sizes[1]) if job.unit else job.sizes[:1]
            columns = zip(*(measure(job, inputs, size, clock) for size in sizes), strict=True)
            cells = [
                ", ".join(f"{value:.{digits}f}" for value in column)
                for column, digits in zip(columns, (2, 2, 0), strict=True)
            ]
            name = " ".join(
                job.command.replace(" --seed 1", "").replace(" -o out", "").replace(" -n {n}", "").split()
            )
            size = f"{job.sizes[1]:,} {job.unit}" * bool(job.unit)
            print(
                f"| `{name.replace('{', '').replace('}', '')}` | {size} | {' | '.join(cells)} |", flush=True
            )


if __name__ == "__main__":
    main()
