"""Voicebox calls as tables: for each setting of the variables that matter, the tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from math import prod

from attrs import evolve, frozen

from formalisms.core.errors import suggestion
from grammar_lang.diagnostics import Mistake
from grammar_lang.foreign.testperanto.file import Label, is_variable
from grammar_lang.foreign.testperanto.flattening import VERBATIM, Call
from grammar_lang.foreign.testperanto.inflection import FORMS, STEM, Features, Unvoiced
from grammar_lang.foreign.testperanto.naming import Sort
from grammar_lang.source import Span

_MOST_CASES = 100_000
Case = tuple[str | None, ...]
"""A value for each variable, or None for any."""


@frozen
class Table:
    code: str
    language: str
    sorts: tuple[Sort, ...]
    """Those of its variables, of which the first `stems` choose the stem."""
    stems: int
    lexeme: Label
    """The rest of the `STEM` feature. Calls with the same code and lexeme have the same stems."""
    forms: tuple[tuple[Case, str], ...]

    def over(self, variables: Sequence[str], wider: Mapping[str, Sort]) -> "Table":
        """Return the table for more variables than its own, which begin with the same stems."""
        settings = ((dict(zip(variables, case, strict=True)), said) for case, said in self.forms)
        forms = tuple((tuple(map(setting.get, wider)), said) for setting, said in settings)
        return evolve(self, sorts=tuple(wider.values()), forms=forms)


def default_language(calls: Sequence[Call]) -> str:
    """A file does not name its theme. Only `deutsch` has articles with gender or case, and it has three codes."""
    plain = [call for call in calls if len(call.code) == 1 and call.code != VERBATIM]
    declined = any(call.code == ("dt",) and {"GENDER", "CASE"} & dict(call.features).keys() for call in plain)
    return "deutsch" if declined and all(call.code[0] in FORMS["deutsch"] for call in plain) else "en"


def tabulated(
    call: Call, language: str, sort_of: Callable[[str], Sort], span: Span
) -> tuple[Table, list[str]]:
    """Return a call's table, and the call's variables that it has, in its order."""
    name, features = "@" + ".".join(call.code), dict(call.features)
    code, language = call.code[0], ".".join(call.code[1:]) or language
    if call.code == VERBATIM:
        word = next(iter(features.values()))
        chosen = [part for part in word if is_variable(part) and sort_of(part).is_open]
        features = {
            "WORD": tuple(STEM if part in chosen[:1] else part for part in word if part not in chosen[1:])
        }
        form: Callable[[Features], str] = lambda values: values.values["WORD"]  # noqa: E731
        lexeme: Label = ()
    elif code in FORMS.get(language, {}):
        word, form = features.pop("STEM", ()), FORMS[language][code]
        chosen, lexeme = (
            list(filter(is_variable, word)),
            tuple(part for part in word if not is_variable(part)),
        )
    else:
        known = [
            f"@{each}{f'.{own}' * (len(call.code) > 1)}" for own, codes in FORMS.items() for each in codes
        ]
        hint = suggestion(
            name, set(known) - {name}, f"in `{language}` they are {', '.join(FORMS.get(language, ['none']))}"
        )
        raise Mistake("bad-entry", f"the voicebox has no code `{name}`", hint, span)
    stems = list(dict.fromkeys(chosen))
    others = [part for value in features.values() for part in value if is_variable(part)]
    others = [part for part in dict.fromkeys(others) if not sort_of(part).is_open and sort_of(part).values]
    if prod(len(sort_of(part).values) for part in others) > _MOST_CASES:
        raise Mistake(
            "bad-entry", f"`{name}` has more than {_MOST_CASES:,} forms", "give it fewer features", span
        )
    forms: dict[Case, str | None] = {}
    failures: list[Unvoiced] = []
    for case in product(*(sort_of(part).values for part in others)):
        setting = dict(zip(others, case, strict=True))
        try:
            said = form(
                Features({f: ".".join(setting.get(p, p) for p in value) for f, value in features.items()})
            )
            forms[case] = " ".join((said if stems else said.replace(STEM, "".join(word[-1:]))).split())
        except Unvoiced as failure:
            forms[case] = None
            failures.append(failure)
    if len(failures) == len(forms):
        feature, value = failures[0].feature, failures[0].value
        message = (
            f"`{name}` needs the feature {feature}"
            if value is None
            else f"`{name}` has no form for {feature} {value}"
        )
        raise Mistake("bad-entry", message, "check its features, or name the file's `theme`", span)
    rows = dict(_merged(forms))
    kept = [k for k in range(len(others)) if any(case[k] is not None for case in rows)]
    stems *= any(STEM in said for said in rows.values())
    variables = [*stems, *(others[k] for k in kept)]
    cases = tuple(((None,) * len(stems) + tuple(case[k] for k in kept), said) for case, said in rows.items())
    return Table(code, language, tuple(map(sort_of, variables)), len(stems), lexeme, cases), variables


def _merged(forms: dict[Case, str | None]) -> Iterator[tuple[Case, str]]:
    """Yield disjoint cases, in which None stands for all of a variable's values where they agree."""
    width = len(next(iter(forms)))
    sizes = [len({case[k] for case in forms}) for k in range(width)]
    for k in range(width):
        groups: dict[Case, dict[Case, str | None]] = {}
        for case, said in forms.items():
            groups.setdefault((*case[:k], None, *case[k + 1 :]), {})[case] = said
        forms = {}
        for general, own in groups.items():
            agree = len(own) == sizes[k] and len(set(own.values())) == 1
            forms |= {general: next(iter(own.values()))} if agree else own
    return ((case, said) for case, said in forms.items() if said is not None)
