"""testperanto's single-file JSON grammars, read for what they mean where that tool has a bug.

`file` reads the JSON, `flattening` turns trees into rules of items, `keys` and `naming` find the distributions
and the sorts, `inflection` has the voicebox's tables, and `translation` writes the statements.
"""

from attrs import evolve

from grammar_lang.diagnostics import Mistake
from grammar_lang.foreign.testperanto.file import read_file
from grammar_lang.foreign.testperanto.translation import Translation
from grammar_lang.source import Source
from grammar_lang.syntax import ast


def parse(source: Source) -> ast.Module:
    file = read_file(source)
    if not file.mistakes:
        try:
            translation = Translation(file)
            statements = translation.statements()
            warnings = [evolve(each.diagnostic(source), severity="warning") for each in translation.warnings]
            return ast.Module(source, statements, warnings, foreign=True)
        except Mistake as mistake:
            file.mistakes.append(mistake)
    return ast.Module(source, [], [mistake.diagnostic(source) for mistake in file.mistakes], foreign=True)
