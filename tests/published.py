"""Readers of the public grammars and answers that wrig itself has no format for."""

import warnings

import wrig
from formalisms.mcfg.grammar import child_variables


def commandtalk(data):
    """Return the grammar, the sentences, and their published numbers of parses."""
    with warnings.catch_warnings(action="ignore", category=wrig.GrammarWarning):
        grammar = wrig.load(data / "grammars/nltk/commandtalk.cfg.gz", encoding="latin-1")
    lines = (data / "grammars/nltk/commandtalk_sentences.txt").read_text("latin-1").splitlines()
    rows = [line.split(":") for line in lines if line.strip() and not line.startswith("#")]
    return grammar, [text.split() for _, text in rows], [int(count) for count, _ in rows]


def disco_dop_grammar(data, name):
    """A yield function has a 0 or a 1 for each component of the first or the second child, in order."""
    rules = []
    for line in (data / f"grammars/discodop/{name}.rules").read_text().splitlines():
        head, *names, function, count = line.split("\t")
        variables = [child_variables(k, function.count(str(k))) for k in range(len(names))]
        unused = list(map(iter, variables))
        components = [[next(unused[int(k)]) for k in part] for part in function.split(",")]
        rules.append(wrig.TupleRule(head, components, map(wrig.Child, names, variables), int(count)))
    for line in (data / f"grammars/discodop/{name}.lex").read_text().splitlines():
        word, tag, count = line.split()
        rules.append(wrig.TupleRule(tag, [[wrig.Terminal(word)]], (), int(count)))
    return wrig.MCFG(rules, start="ROOT")


def disco_dop_answers(data):
    """Return Danish sentences of tags, and the log-probability of each one's best derivation."""
    lines = (data / "grammars/discodop/da_ddt-test.viterbi.tsv").read_text().splitlines()[1:]
    rows = [line.split("\t") for line in lines]
    return [row[3].split() for row in rows], [-float(row[1]) for row in rows]
