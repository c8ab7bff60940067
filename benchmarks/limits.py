"""Passes each limit under a cap on memory and time. Each must end with its own message, and not with the cap's."""

import gzip
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import WRIG

MEMORY, SECONDS = 8 << 30, 90
X = 'S -> S S @ 0.4 | "x" @ 0.6'
DENSE_TAG = 'grammar g : cftg\nS -> A("")\nA(x) -> A(A(x)) @ 0.1 | "g"("x", "f"(x)) | "g"("f"(x), "x")'
STEMS = 'stems s = syllables("a" "b", 1..3)\n'


def lines(template, n, separator="\n"):
    return separator.join(template.format(k=k, next=k + 1) for k in range(n))


def doubling(levels, leaf):
    return lines("A{k} -> A{next} A{next}", levels) + f"\nA{levels} -> {leaf}"


def cycle(size):
    return lines('A{k} -> A{next} | "w{k}"', size) + f"\nA{size} -> A0"


CASES = {
    "a grammar file": ("check huge.wrig.gz", "", ""),
    "brackets": ("check G", "grammar g : cftg\nS -> " + '"f"(' * 101 + '"a"' + ")" * 101, ""),
    "digits": ("check G", 'S -> "a" @ ' + "1" * 1001, ""),
    "an exponent": ("check G", 'S -> "a" @ 1e999999999', ""),
    "an index": ("check G", f'S -> A[{2**32}]\nA[_] -> "a"', ""),
    "indices": ("check G", f'S -> A[{lines("1", 65, ",")}]\nA[{lines("_", 65, ",")}] -> "a"', ""),
    "draws": ("check G", f'dist D = uniform(1..2)\nS -> "a" where {lines("z{k} ~ D", 65, ",")}', ""),
    "bases": (
        "check G",
        lines("dist D{k} = pitman_yor(0, 1, base=D{next})", 101)
        + '\ndist D101 = uniform(1..2)\nS -> "a" where z ~ D0',
        "",
    ),
    "zipf": ("check G", 'dist D = zipf(1..10000001, 1)\nS -> "a" where z ~ D', ""),
    "decay": ("check G", 'S -> S "a" decay 0.999 | "a"', ""),
    "syllables": ("check G", 'S -> A[1]\nstems s = syllables("a" "b", 1..33)\nvoice A[k] = s(k)', ""),
    "letters": (
        "generate G",
        'S -> A[999]\ndist D = uniform(1..999)\nS -> A[k] where k ~ D\nstems s = shortest("a")\nvoice A[k] = s(k)',
        "",
    ),
    "nodes in a derivation": ("generate G -n 1", doubling(40, '"a"'), ""),
    "ground rules": (
        "reduce G",
        f"dist D = uniform(1..9999)\nS -> A[x, y] where x ~ D, y ~ D\n{STEMS}voice A[x, y] = s(x) + s(y)",
        "",
    ),
    "unary chains, to convert": ("convert G --to cnf", cycle(3000), ""),
    "unary chains, to parse": ("score G I", cycle(3000), "w1"),
    "length tables": ("generate G --min-length 100000000", X, ""),
    "a unary cycle, for lengths": ("generate G --max-length 5", cycle(5001), ""),
    "strings": ("compare G G --max-length 9", "S -> W W W\nW -> " + lines('"w{k}"', 999, " | "), ""),
    "tokens": ("score G I", X, "x " * 5001),
    "tokens, under a tree grammar": ("score G I", DENSE_TAG, "x " * 1001),
    "a given tree": ("score G I --trees", DENSE_TAG, "(f " * 500_001 + "x" + ")" * 500_001),
    "edges of spans": ("parse G I --best 2", X, "x " * 2000),
    "edges of tuples": ("score G I", DENSE_TAG, "x " * 200),
    "candidates": ("parse G I --best 1000000000", X, "x " * 40),
    "nodes in a parse": ("parse G I", doubling(40, '""'), "\n"),
    "forms": (
        "score G I",
        f"dist D = uniform(1..99999999)\nS -> A[x] where x ~ D\n{STEMS}voice A[x] = s(x)",
        "a",
    ),
    "sentences without a twin": (
        "pairs G --feature F",
        'feature F = a | b\nS -> A[a] | A[b]\nA[a] -> "x"\nA[b] -> "y"',
        "",
    ),
    "words in a treebank": ("nestedness I", "", lines("{next}\ta\t_\t_\t_\t_\t{k}\tdep\t_\t_", 20_001)),
    "sentences in a data set": ("dataset G -n 100000001 -o out", X, ""),
    "switches": (
        "dataset G -n 9 --all-switches -o out",
        lines('switch s{k}\nS -> "a" "b" flip s{k}', 11),
        "",
    ),
    "disjoint draws": ("dataset G -n 999 --disjoint -o out", 'S -> "a" | "b"', ""),
    "a rare relation": ("curves G --relation amod", 'S -> "a" | amod:"a" "b" @ 1e-9', ""),
    "cells": ("experiment I -o out", "", 'grammar = "toy"\nsentences = 9\ntrials = 100001\n[models.ngram]'),
    "a picture": ("draw G --seed 1", lines("A{k} -> A{next}", 101) + '\nA101 -> "a"', ""),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def attempt(command, grammar, text):
    Path("G").write_text(grammar)
    Path("I").write_text(text)
    with subprocess.Popen(
        [*WRIG, *command.split()], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=cap
    ) as process:
        told = process.stderr.read().decode()
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    is_refused = process.returncode in (1, 2) and "Traceback" not in told and "not enough memory" not in told
    message = next((line for line in told.splitlines() if "error" in line.lower()), told[-200:])
    return is_refused, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3, message


def main():
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("huge.wrig.gz").write_bytes(gzip.compress(b"#" * 10**7) * 101)
        for name in sys.argv[1:] or CASES:
            is_refused, seconds, megabytes, message = attempt(*CASES[name])
            failures += not is_refused
            verdict = f"{'refused' if is_refused else 'FAILED':8}{seconds:6.1f} s {megabytes:6.0f} MB"
            print(f"{name:30} {verdict}  {message[:120]}", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
