"""Running every lint, under every setting of the switches that can matter."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from formalisms.cftg.tag import TAG
from formalisms.core.errors import Fault, GrammarError, WrigError
from formalisms.mcfg.grammar import MCFG
from formalisms.mcfg.nesting import ill_nested, ill_nested_fault
from formalisms.rig.grammar import WRIG
from formalisms.rig.grounding import MAX_GROUND_RULES
from formalisms.rig.solving import solve
from grammar_lang.diagnostics import Diagnostic, Severity, has_errors
from grammar_lang.ignoring import without_ignored
from grammar_lang.lint import coverage, heads, near_values, repetition, structure, unused, weights
from grammar_lang.lint.setting import MAX_SETTINGS, Setting, settings, tested_switches
from grammar_lang.semantics.compiler import Compiled, in_order, weighted

_ERRORS = coverage.dynamic_dead_ends, coverage.uncovered_keys
_WARNINGS = (
    coverage.uncovered_nonterminals,
    structure.unproductive,
    structure.idle_cycles,
    weights.lost_probability,
    weights.long_sentences,
)


class Linter:
    """`solved` has the first setting that could be solved, once `run` has been called."""

    def __init__(
        self, compiled: Compiled, on: Sequence[str] | None = None, limit: int = MAX_GROUND_RULES
    ) -> None:
        self.compiled, self.on, self.limit = compiled, on, limit
        self.solved: Setting | None = None

    def run(self) -> list[Diagnostic]:
        """Return all findings. After an error, those that it may have caused are left out."""
        compiled, found = self.compiled, list(self.compiled.diagnostics)
        faulty = {(each.file, each.line) for each in found if each.severity == "error"}
        found += [each for each in self._local() if (each.file, each.line) not in faulty]
        if not has_errors(found):
            found += [*unused.unused_names(compiled), *self._global()]
        return in_order(without_ignored(found, compiled.modules), compiled.modules)

    def _local(self) -> Iterator[Diagnostic]:
        model = self.compiled.grammar
        faults = list(repetition.duplicate_rules(model))
        if isinstance(model, WRIG):
            faults += [*unused.unused_draws(model), *heads.headless_rules(model)]
            faults += [f for f in repetition.shadowed_rows(model) if self._is_own(f)]
        elif isinstance(model, MCFG) and not has_errors(self.compiled.diagnostics):
            hint = "it works as it is, but cannot be binarised or become a TAG"
            faults += [ill_nested_fault(model, *entry, hint) for entry in ill_nested(model).items()]
        yield from (self.compiled.origins.diagnostic(fault, "warning") for fault in faults)
        yield from near_values.near_values(self.compiled)

    def _is_own(self, fault: Fault) -> bool:
        """A used file may offer more than is needed, and may be overridden."""
        return self.compiled.origins.source(fault.places[0]) is self.compiled.origins.main

    def _placed(self, fault: Fault, severity: Severity) -> Diagnostic:
        model = self.compiled.grammar
        return self.compiled.origins.diagnostic(
            model.traced(fault) if isinstance(model, TAG) else fault, severity
        )

    def _global(self) -> Iterator[Diagnostic]:
        grammar = weighted(self.compiled.grammar)
        chosen = list(settings(grammar)) if self.on is None else [tuple(self.on)]
        found: dict[object, tuple[Diagnostic, list[tuple[str, ...]]]] = {}
        reached, called, all_solved = set[int](), set[object](), True
        for on in chosen:
            switched = grammar.switched(on)
            try:
                findings = self._findings(setting := Setting(solve(switched, limit=self.limit)))
            except GrammarError as error:
                all_solved, findings = False, [self._placed(fault, "error") for fault in error.faults]
            except WrigError as error:
                fault = Fault("ill-conditioned", str(error), "lower the weight of a recursive rule")
                all_solved, findings = False, [self._placed(fault, "warning")]
            else:
                self.solved = self.solved or setting
                reached.update(setting.backbone.origin.tolist())
                called.update(setting.backbone.inspection.rules)
            for each in findings:
                found.setdefault((each.code, each.location, each.message), (each, []))[1].append(on)
        for each, where in found.values():
            suffix = f" (with `--on {','.join(where[0])}`)" if where[0] else " (with no switch on)"
            yield each if len(where) == len(chosen) else evolve(each, message=each.message + suffix)
        if self.on is None and len(chosen) < 2 ** len(switches := tested_switches(grammar)):
            message = (
                f"only {MAX_SETTINGS} settings of the {len(switches)} switches that `if` tests were checked"
            )
            yield self._placed(Fault("many-switches", message, "check others with `--on`"), "note")
        elif all_solved and self.on is None:
            yield from self._unreachable(grammar, reached, called)

    def _findings(self, setting: Setting) -> list[Diagnostic]:
        if errors := [self._placed(fault, "error") for lint in _ERRORS for fault in lint(setting)]:
            return errors
        if setting.weighed.fickle and setting.backbone.dispatches:
            return []  # Its weights are not known until it is frozen.
        found = [self._placed(fault, "warning") for lint in _WARNINGS for fault in lint(setting)]
        explained = any(each.code in ("uncovered-nonterminal", "unproductive") for each in found)
        return [
            evolve(each, severity="note") if explained and each.code == "lost-probability" else each
            for each in found
        ]

    def _unreachable(self, grammar: WRIG, reached: set[int], called: set[object]) -> Iterator[Diagnostic]:
        if isinstance(model := self.compiled.grammar, TAG):
            live = {model.traced(Fault("", "", "", (("rules", n),))).places[0] for n in reached if n >= 0}
            for number, tree in enumerate(model.rules):
                if tree.weight and ("rules", number) not in live:
                    message, hint = (
                        f"the tree `{tree.name}` fits no site that can be reached",
                        "check its root",
                    )
                    fault = Fault("unreachable", message, hint, (("rules", number, "name"),))
                    yield self.compiled.origins.diagnostic(fault, "warning")
        else:
            faults = structure.unreachable_rules(grammar, reached, called)
            yield from (self._placed(fault, "warning") for fault in faults if self._is_own(fault))
