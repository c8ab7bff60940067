"""From the statements of a grammar's files to its typed rule objects."""

from collections.abc import Callable
from typing import Literal, TypeVar

from attrs import evolve

from formalisms.core.errors import suggestion
from formalisms.core.filled import Filled
from formalisms.core.numbers import ONE
from formalisms.core.symbols import Key, Nonterminal, Symbol, Terminal
from formalisms.rig.distributions import Row
from formalisms.rig.grammar import WRIG
from formalisms.rig.rules import Condition, Draw, Flip, Rule
from formalisms.rig.voicebox import Spelling, Stem, Stems, Voice
from grammar_lang.semantics.calls import Calls
from grammar_lang.semantics.origins import Origins
from grammar_lang.semantics.scope import Scope
from grammar_lang.syntax import ast

_Single = TypeVar("_Single", ast.Header, ast.Start, ast.Weights, ast.Lexicon)
_Statement = TypeVar("_Statement", ast.Rules, ast.TreeRules, ast.TupleRule, ast.Elementary)
_Rule = TypeVar("_Rule")


class Lowering:
    """A statement with an error is left out, and the name that it defines is not reported as missing."""

    def __init__(self, scope: Scope, encoding: str | None) -> None:
        self.scope = scope
        self.origins = Origins(scope.modules[0].source)
        self.calls = Calls(scope, self.origins, encoding)
        self._plain, self._terminals = Filled(Nonterminal), Filled(Terminal)
        self._indexed: dict[int, Nonterminal] = {}
        """The symbols of the sound nodes, which sketches share, by their identity."""

    def single(
        self, kind: type[_Single], keyword: str, used: Literal["ignored", "yield", "agree"]
    ) -> _Single | None:
        """Return the one statement of a kind, given what becomes of those in used files."""
        scope, found = self.scope, None
        for statement in scope.each(kind):
            if used == "ignored" and scope.source is not self.origins.main:
                continue
            if found is None:
                found, first, module = statement, scope.at(statement), scope.module
            elif statement != found and (used == "agree" or scope.source is first.source):
                scope.report(
                    "conflict", f"there is another, different `{keyword}`", "keep one", statement, first
                )
        if found:
            scope.module = module
            self.origins.nodes[keyword,] = (
                first.source,
                found.symbol if isinstance(found, ast.Start) else found,
            )
        return found

    def weights(self) -> Literal["relative", "absolute"]:
        weights = self.single(ast.Weights, "weights", "agree")
        if weights and weights.mode.name not in ("relative", "absolute"):
            self.scope.report(
                "unknown-form", "weights are `relative` or `absolute`", "choose one", weights.mode
            )
        return "absolute" if weights and weights.mode.name == "absolute" else "relative"

    def lowered(self, kind: type[_Statement], lower: Callable[[_Statement], list[_Rule]]) -> list[_Rule]:
        """Return the rules of the statements of a kind, and note where each came from."""
        scope, origins, rules = self.scope, self.origins, list[_Rule]()
        for statement in scope.each(kind):
            known = len(scope.diagnostics)
            rules += lower(statement)
            if len(scope.diagnostics) > known:  # A sketch could not say where.
                del scope.diagnostics[known:]
                lower(scope.module.placed(statement))
            origins.statements.append((scope.module, statement))
            origins.rule_starts.append(len(rules))
        return rules

    def grammar(self) -> WRIG:
        scope, rules = self.scope, self.lowered(ast.Rules, self.rules)
        start = Nonterminal("")
        if written := self.single(ast.Start, "start", "ignored"):
            start = scope.symbol(Nonterminal, written.symbol)
        elif rules:
            start = rules[0].lhs
        lexicon = self.single(ast.Lexicon, "lexicon", "yield")
        number = scope.integer(lexicon.number) if lexicon else 0
        return WRIG(
            rules,
            start=start,
            weights=self.weights(),
            lexicon=number,
            distributions=self.rows(),
            features=scope.features,
            stems=self.stems(),
            voices=self.voices(),
            switches=scope.switches,
        )

    def nonterminal(self, node: ast.Symbol) -> Nonterminal:
        if not node.indices:
            return self._plain[node.name]
        if (symbol := self._indexed.get(id(node))) is None:
            known, symbol = len(self.scope.diagnostics), self.scope.symbol(Nonterminal, node)
            if len(self.scope.diagnostics) == known:
                self._indexed[id(node)] = symbol
        return symbol

    def item(self, node: ast.Symbol | ast.String) -> Symbol:
        if isinstance(node, ast.String):
            return self._terminals[node.text]
        return self.nonterminal(node) if node.indices else self._plain[node.name]

    def rules(self, group: ast.Rules) -> list[Rule]:
        scope, lhs, rules = self.scope, self.nonterminal(group.lhs), []
        for node in group.alternatives:
            rule = Rule(
                lhs,
                [self.item(item) for item in node.items],
                scope.number(node.weight) if node.weight else ONE,
            )
            has_clauses = node.draws or node.labels or node.decay or node.flips or node.conditions
            rules.append(self.with_clauses(rule, node) if has_clauses else rule)
        return rules

    def with_clauses(self, rule: Rule, node: ast.Alternative) -> Rule:
        scope = self.scope
        return Rule(
            rule.lhs,
            rule.items,
            rule.weight,
            [Draw(scope.variable(draw.variable), scope.symbol(Key, draw.key)) for draw in node.draws],
            labels=tuple([label.name if label else None for label in node.labels]),
            decay=scope.number(node.decay) if node.decay else ONE,
            flips=tuple(map(self.flip, node.flips)),
            conditions=tuple([Condition(scope.switch(c.switch), c.on) for c in node.conditions]),
        )

    def flip(self, node: ast.Flip) -> Flip:
        order = None if node.order is None else tuple(map(self.scope.integer, node.order))
        return Flip(self.scope.switch(node.switch), order)

    def rows(self) -> list[Row]:
        scope, rows = self.scope, list[Row]()
        for node in scope.each(ast.Dist):
            place = "distributions", len(rows)
            marks = len(self.origins.nodes)
            if distribution := self.calls.distribution(node.distribution, (*place, "distribution")):
                self.origins.nodes[place] = scope.source, node
                rows.append(Row(scope.symbol(Key, node.key), distribution))
            else:
                scope.unsure.add(node.key.name)
                while len(self.origins.nodes) > marks:
                    self.origins.nodes.popitem()
        return rows

    def stems(self) -> dict[str, Stems]:
        scope, sources = self.scope, dict[str, Stems]()
        for node in scope.declared(ast.Stems, "stems"):
            if source := self.calls.stems(node.source):
                self.origins.nodes["stems", node.name.name] = scope.source, node.source
                sources[node.name.name] = source
            else:
                scope.unsure.add(node.name.name)
        for spell in scope.each(ast.Spell):
            rule = Spelling(
                spell.end.text, spell.beginning.text, spell.result.text, [s.text for s in spell.after]
            )
            for name in spell.stems:
                if source := sources.get(name.name):
                    self.origins.nodes["stems", name.name, "spelling", len(source.spelling)] = (
                        scope.source,
                        spell,
                    )
                    sources[name.name] = evolve(source, spelling=(*source.spelling, rule))
                elif name.name not in scope.unsure:
                    hint = suggestion(name.name, sources, f"add `stems {name.name} = ...`")
                    scope.report("undefined-stems", f"no stems are named `{name.name}`", hint, name)
        return sources

    def voices(self) -> list[Voice]:
        scope, voices = self.scope, list[Voice]()
        for node in scope.each(ast.Voice):
            place = "voices", len(voices)
            self.origins.nodes[place] = scope.source, node
            pieces: list[str | Stem] = [
                piece.text
                if isinstance(piece, ast.String)
                else self.calls.stem(piece, (*place, "pieces", k)) or "?"
                for k, piece in enumerate(node.pieces)
            ]
            voices.append(Voice(scope.symbol(Nonterminal, node.pattern), pieces))
        return voices
