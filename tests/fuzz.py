"""Fuzzes one reader and the lints with atheris: `python tests/fuzz.py wrig -max_total_time=300`.

Anything but a diagnostic is a find. Keep each as a small test.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["formalisms", "grammar_lang"]):
    from grammar_lang.foreign import clark, gr, nltk  # noqa: F401
    from grammar_lang.formats import parse_as
    from grammar_lang.lint.explanations import explanations
    from grammar_lang.lint.linter import Linter
    from grammar_lang.semantics.compiler import compile_module
    from grammar_lang.source import Source
    from grammar_lang.syntax.formatter import formatted

SEEDS = {
    "wrig": [text for each in explanations().values() for text in (each.wrong, each.right)],
    "nltk": ["%start S\nS -> A 'x' [0.5] | \\\n S S [0.5] # c\nA -> | \"y\""],
    "gr": ["1\tROOT\tS\n2\tS\tS a\t1\n0.5\tS\tb # c\n"],
    "clark": ["# c\n0.2 S -> S A\n1e-1 S -> s\n1 A -> a\n"],
}


def try_input(data):
    source = Source.of(data.decode(errors="ignore"))
    module = parse_as(source, FORMAT)
    for diagnostic in Linter(compile_module(module), limit=2000).run():
        assert str(diagnostic)
    if FORMAT == "wrig" and not module.diagnostics:
        once = Source.of(formatted(source))
        assert (parse_as(once, FORMAT).statements, formatted(once)) == (module.statements, once.text)


if __name__ == "__main__":
    FORMAT = sys.argv.pop(1)
    with tempfile.TemporaryDirectory() as corpus:
        for number, text in enumerate(SEEDS[FORMAT]):
            Path(corpus, str(number)).write_text(text, encoding="utf-8")
        atheris.Setup([*sys.argv, corpus], try_input)
        atheris.Fuzz()
