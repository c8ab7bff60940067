"""A misspelt feature value on a left side, which would silently match everything."""

from collections.abc import Iterable, Iterator

from formalisms.core.errors import GrammarError
from formalisms.rig.grammar import WRIG
from formalisms.rig.sorts import Kind, infer_sorts
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.semantics.compiler import Compiled
from grammar_lang.semantics.occurrences import Occurrence
from grammar_lang.syntax import ast


def one_letter_apart(a: str, b: str) -> bool:
    """Return whether one letter is added, dropped, changed, or swapped with the next."""
    same = next((k for k, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def near_values(compiled: Compiled) -> Iterator[Diagnostic]:
    if not isinstance(grammar := compiled.grammar, WRIG) or not grammar.features:
        return
    try:
        sorts = infer_sorts(grammar)
    except GrammarError:
        return
    for module in compiled.modules:
        for node in module.statements:
            if isinstance(node, ast.Rules | ast.Voice) and (pattern := _pattern(node)).indices:
                domains = sorts.positions.get((pattern.name, len(pattern.indices)), ())
                for k, (index, domain) in enumerate(zip(pattern.indices, domains, strict=False)):
                    is_variable = isinstance(index, ast.Name) and index.name not in grammar.feature_of
                    if isinstance(index, ast.Name) and is_variable and domain.sort.kind is Kind.FEATURE:
                        feature = domain.sort.name
                        near = [v for v in grammar.features[feature] if one_letter_apart(index.name, v)]
                        if near and _is_lone(index.name, compiled.occurrences.within(module, node)):
                            message = f"`{index.name}` is a variable, so it matches every `{feature}`"
                            hint = f"did you mean `{near[0]}`? If not, write `_`"
                            location = Location(module.source, _pattern(module.placed(node)).indices[k].span)
                            yield Diagnostic("near-value", message, hint, location, severity="warning")


def _pattern(node: ast.Rules | ast.Voice) -> ast.Symbol:
    return node.lhs if isinstance(node, ast.Rules) else node.pattern


def _is_lone(variable: str, found: Iterable[Occurrence]) -> bool:
    return sum(each.entity[:2] == ("variable", variable) for each in found) == 1
