"""The learner's speed on 10^5 strings of a random grammar, in CPU seconds on one core, beside Clark's code.

    python benchmarks/learning.py [--locallearner FOLDER] [--syntheticpcfg FOLDER]

The folders are alexc17/locallearner, with Johnson's `lib/io` built in it, and alexc17/syntheticpcfg.
Each takes about a minute.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from measuring import WRIG, once, report

import wrig
from formalisms.learn.inside_outside import Batches
from formalisms.learn.rules import Listed
from wrig.api.samples import strings_of

STRINGS, IO_STRINGS, ALPHA = 100_000, 10_000, 0.1
ONE_THREAD = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def cpu_seconds(command, output=os.devnull, runs=1, **env):
    """Return the least CPU time of some runs of a command."""
    timings = []
    for _ in range(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        once(command, output, {**ONE_THREAD, **env})
        timings.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(timings)


def pass_seconds(grammar, sentences):
    """Time one E-step and M-step, on data that have been read."""
    sample = strings_of(sentences, None)
    dense, batches, timings = Listed.of(wrig.load(grammar).model).dense(sample.atoms), Batches.of(sample), []
    for _ in range(4):
        begun = time.process_time()
        batches.run(dense).counts.normalised()
        timings.append(time.process_time() - begun)
    return min(timings)


def clark(folder, sentences, work):
    """Return the seconds to output A, those of `io` for output B, and the strings a second of one `io` pass."""
    scripts, first, grammar = folder / "locallearner", work / "a.pcfg", work / "a.io"
    anchors, weights = work / "anchors.json", work / "a.wcfg"
    steps = [
        ("run_find_kernels.py", sentences, anchors, "--nonterminals", 10, "--seed", 1),
        ("run_make_wcfg.py", sentences, anchors, weights, "--seed", 1),
        ("convert_wcfg_to_pcfg.py", weights, first),
        ("convert_pcfg_to_mjio.py", first, grammar),
    ]
    to_a = sum(cpu_seconds([sys.executable, scripts / script, *arguments]) for script, *arguments in steps)
    # With -e, `io` makes exactly one pass. Clark's pipeline leaves out sentences of over 10 words.
    one_pass = [folder / "lib/io", "-e", "-g", grammar]
    to_b = cpu_seconds([*one_pass, "-l", 10, sentences])
    some = work / "some.txt"
    some.write_text("".join(sentences.read_text().splitlines(keepends=True)[:IO_STRINGS]))
    return to_a, to_b, IO_STRINGS / cpu_seconds([*one_pass, some])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locallearner", type=Path)
    parser.add_argument("--syntheticpcfg", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        grammar, sentences = work / "target.wrig", work / "strings.txt"
        synth = cpu_seconds([*WRIG, "synth", "--alpha", ALPHA, "--seed", 201], grammar, runs=3)
        once([*WRIG, "generate", grammar, "-n", STRINGS, "--seed", 1], sentences)
        learn = [*WRIG, "learn", "strings", sentences, "--threads", 1, "--seed", 1]
        told = cpu_seconds([*learn, "--nonterminals", 10, "--em", 1], work / "b.wrig", runs=3)
        rate = STRINGS / pass_seconds(work / "b.wrig", sentences)
        report("synth, seconds", synth)
        report("strings to output B, seconds", told)
        report("the same, not told the nonterminals", cpu_seconds([*learn, "--em", 1]))
        report("strings to convergence, not told, seconds", cpu_seconds(learn))
        report("one EM pass, strings a second", rate)
        if given.locallearner:
            to_a, to_b, io_rate = clark(given.locallearner, sentences, work)
            report("one EM pass, times io", rate / io_rate, 80, detail=f"{io_rate:,.0f} strings a second")
            detail = f"{to_a:.0f} s to output A, and {to_b:.0f} s of io"
            report("strings to output B, times locallearner", (to_a + to_b) / told, 20, detail=detail)
        if given.syntheticpcfg:
            script = [sys.executable, "-m", "syntheticpcfg.sample_fullgrammar", work / "theirs.pcfg"]
            options = ["--terminals", 1000, "--dirichletbinary", ALPHA, "--seed", 1]
            # wrig fits the lengths to a divergence of 0.05. The script's own default is ten times looser.
            for divergence in (0.05, 0.5):
                command = [*script, *options, "--length_em_termination_kld", divergence]
                theirs = cpu_seconds(command, PYTHONPATH=str(given.syntheticpcfg))
                report(
                    f"synth, times syntheticpcfg at KL {divergence}",
                    theirs / synth,
                    50,
                    detail=f"{theirs:.0f} s",
                )


if __name__ == "__main__":
    main()
