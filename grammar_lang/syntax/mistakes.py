"""Saying in the user's words why a statement does not parse."""

from collections.abc import Collection

from formalisms.core.errors import suggestion
from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Span
from grammar_lang.syntax.tokens import Token, unclosed_bracket
from grammar_lang.syntax.words import CLAUSE_KEYWORDS, STATEMENT_KEYWORDS

_FORMS = {
    "GRAMMAR": "grammar NAME : KIND",
    "START": "start S",
    "WEIGHTS": "weights absolute",
    "USE": 'use "other.wrig"',
    "FEATURE": "feature Case = nom | acc",
    "SWITCH": "switch NAME",
    "PARAM": "param NAME = 0.4",
    "LEXICON": "lexicon 1",
    "DIST": "dist Noun = pitman_yor(0.4, 500)",
    "STEMS": 'stems NAME = syllables("ka" "mo", 2..3)',
    "VOICE": 'voice N[noun, pl] = stem(noun) + "s"',
    "SPELL": 'spell stem: "" + "s" = "es" after "s" "x"',
    "AT": "@ 0.5",
    "DECAY": "decay 0.5",
    "_WHERE": "where noun ~ Noun, number ~ Count",
    "FLIP": "flip SWITCH (1 3 2)",
    "IF": "if not SWITCH",
    "_ARROW": 'S -> NP "word" @ 0.5 | VP',
}
_RULE_FORMS = {
    "cftg": 'A(x1, x2) -> "f"(B, C("g"(x1, x2))) @ 0.5',
    "mcfg": 'A("a" x1, x2) <- B(x1, x2) @ 0.5',
    "tag": 'auxiliary NAME = VP[NA]("often", VP*) @ 0.5',
}
_CLOSERS = {"(": ")", "[": "]"}


def diagnose(tokens: list[Token], at: int, expected: Collection[str], syntax: str) -> Mistake:
    """Explain why the token at `at`, or the statement's end, cannot follow those before it."""
    token = tokens[at] if at < len(tokens) else None
    span = token.span if token else Span(tokens[-1].span.end, tokens[-1].span.end + 1)
    found = f"`{token.text}`" if token else "the end of the statement"
    if at == 0:
        return _bad_beginning(tokens, syntax)
    before = tokens[at - 1]
    if syntax == "indexed" and token and token.type == "LPAR" and _is_call(tokens, at):
        hint = "indices go in `[ ]`; a tree or tuple grammar begins with `grammar NAME : cftg` or `: mcfg`"
        return Mistake("syntax", "a `wcfg` or `wrig` rule has no round brackets here", hint, span)
    if token and (mistake := _misplaced(tokens, at)):
        return mistake
    if (bracket := unclosed_bracket(tokens[:at])) and (
        unclosed_bracket(tokens) or (token and token.text in _CLOSERS.values() and before.type != "COMMA")
    ):
        hint = f"add `{_CLOSERS[bracket.text]}` before {found}"
        return Mistake("unclosed-bracket", f"this `{bracket.text}` is never closed", hint, bracket.span)
    if "_ARROW" in expected and all(earlier.type != "_ARROW" for earlier in tokens[:at]):
        first = tokens[0]
        hint = suggestion(
            first.text, STATEMENT_KEYWORDS, "a line that continues a rule begins with `|` or a clause"
        )
        hint = "write `->`" if token and token.type in ("EQUAL", "COLON") else hint
        return Mistake("missing-arrow", f"a rule needs `->` after its left side, not {found}", hint, span)
    if (
        before.type in ("_ARROW", "VBAR")
        and "STRING" in expected
        and (not token or token.type in ("VBAR", "AT"))
    ):
        hint = (
            'write `""` for the empty string; a `|` that continues a rule goes at the start of the next line'
        )
        return Mistake("empty-alternative", "this alternative has no items", hint, before.span)
    form = next(
        (_FORMS[token.type] for token in reversed(tokens[:at]) if token.type in _FORMS), _FORMS["_ARROW"]
    )
    if syntax != "indexed" and tokens[0].text not in STATEMENT_KEYWORDS:
        form = _RULE_FORMS[syntax]
    hint = (
        "commas part the things in brackets" if bracket and "COMMA" in expected else f"the form is `{form}`"
    )
    message = f"{found} cannot follow" if token else "the statement ends too soon, after"
    return Mistake("syntax", f"{message} `{before.text}`", hint, span)


def _is_call(tokens: list[Token], at: int) -> bool:
    """Return whether a round bracket in a rule follows a symbol, and holds something other than a weight."""
    follows_symbol = tokens[0].type == "NAME" and tokens[at - 1].type in ("NAME", "STRING")
    return follows_symbol and (at == 1 or [token.type for token in tokens[at + 1 : at + 2]] != ["NUMBER"])


def _bad_beginning(tokens: list[Token], syntax: str) -> Mistake:
    token = tokens[0]
    if token.text in CLAUSE_KEYWORDS or token.type in ("VBAR", "AT"):
        message, hint = f"`{token.text}` continues a rule, but there is none above it", "begin with `NAME ->`"
    elif syntax != "indexed":
        message, hint = f"this is no `{syntax}` rule", f"the form is `{_RULE_FORMS[syntax]}`"
    else:
        message, hint = f"a statement cannot begin with `{token.text}`", "to continue a rule, begin with `|`"
    return Mistake("syntax", message, hint, token.span)


def _misplaced(tokens: list[Token], at: int) -> Mistake | None:
    """Recognise the habits that people bring from other notations."""
    before, token, after = tokens[at - 1], tokens[at], tokens[at + 1 : at + 2]
    number_follows = bool(after) and after[0].type == "NUMBER"
    if token.type == "COMMA" and before.type == "NUMBER" and number_follows:
        fix = f"{before.text}.{after[0].text}"
        span = Span(before.span.start, after[0].span.end)
        return Mistake(
            "decimal-comma", "a decimal number has a point, not a comma", f"write `{fix}`", span, fix
        )
    in_items = next((t.type for t in reversed(tokens[:at]) if t.type in _FORMS), "") == "_ARROW"
    if in_items and not unclosed_bracket(tokens[:at]):
        if token.type == "NUMBER" or (token.type in ("LSQB", "LPAR") and number_follows):
            number = token if token.type == "NUMBER" else after[0]
            hint = f'write `@ {number.text}` for a weight, or `"{number.text}"` for a terminal'
            return Mistake("syntax", "a weight needs `@` before it", hint, token.span)
        if token.type == "COMMA":
            return Mistake(
                "syntax", "items are parted by spaces, not commas", 'a comma token is `","`', token.span
            )
    if token.text in CLAUSE_KEYWORDS and before.type in ("_ARROW", "VBAR", "COLON", "LSQB", "COMMA", "EQUAL"):
        hint = f'write `{token.text}` in backticks for a name, or "{token.text}" for a terminal'
        return Mistake("keyword-as-name", f"`{token.text}` is a keyword", hint, token.span)
    if token.type == "_ARROW" and any(earlier.type == "_ARROW" for earlier in tokens[:at]):
        return Mistake(
            "syntax", "this statement has a second `->`", "give each rule its own line", token.span
        )
    if token.type in ("RPAR", "RSQB") and not unclosed_bracket(tokens[:at]):
        return Mistake("unclosed-bracket", f"this `{token.text}` closes nothing", "delete it", token.span)
    return None
