import pickle
import re
from unittest.mock import patch

import pytest
from attrs import astuple
from hypothesis import given
from hypothesis import strategies as st

import wrig
from grammar_lang.foreign import nltk
from grammar_lang.source import Source
from grammar_lang.syntax import parser

TEXTS = {
    "indexed": 'start S\nS -> A[sg] @ w | "a #b" A[1, _] if not s # c\n\n  | x:B head:`B|` flip s (2 1) decay 0.5\n'
    'dist D = uniform(1,\n  2)\nstart -> "" @ 1e-3\n  where v ~ D[x]\nB -> "b" @ 1/3 | B "\\"" @ 2\nB -> "c" @ 1',
    "cftg": 'S -> A("", B) @ 2\nA(x, y) -> "f"(x, A(y,\n B))\n | "g"(x, y)\nB -> "b" | "c"\n',
    "mcfg": 'S(x y) <- A(x, y) @ 2\nA("a" x, y z) <- A(x, y), B(z)\n  @ 1\nA("", "") <-\nB("b"\n) <-',
    "nltk": "%start S\nS -> A 'a #b' [0.5] | \\\n B [0.5] # c \\\nA -> | \"it's\" | [1]\n\nB -> 'b'\nB -> 'c'",
}
PIECES = [
    *"\n|@#\"'`[](),:_ \f\ufeff",
    "\n|",
    "\\\n",
    "->",
    "<-",
    "- >",
    "not",
    "if",
    "\nif ",
    "start",
    "1.",
    "e\u0301",
]


@st.composite
def edited(draw, text):
    pieces = re.findall(r"\w+|\s|.", text)
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(pieces)))
        pieces[at : at + draw(st.integers(0, 2))] = draw(st.lists(st.sampled_from(PIECES), max_size=2))
    return Source.of("\n".join(["".join(pieces)] * 2))  # A shape is sketched when it comes again.


@pytest.mark.parametrize("syntax", TEXTS)
@given(data=st.data())
def test_sketches_equal_what_the_parser_reads_statement_by_statement(syntax, data):
    source, diagnostics = data.draw(edited(TEXTS[syntax])), []
    if syntax == "nltk":
        module, whole = nltk.parse(source), list(nltk.read(source, diagnostics, 0, len(source.text)))
    else:
        module = parser.parse(source, syntax)
        whole = list(parser.read(source, syntax, diagnostics, 0, len(source.text)))
    assert (module.statements, module.diagnostics) == (whole, diagnostics)
    assert [astuple(module.placed(each)) for each in module.statements] == list(map(astuple, whole))
    for sketch, full in zip(module.statements, whole, strict=True):
        for k, alternative in enumerate(getattr(full, "alternatives", ())):
            found = module.placed_alternative(sketch, k)
            assert list(map(astuple, found)) == [astuple(full.lhs), astuple(alternative)]


def test_the_parser_sees_a_few_rules_of_each_shape_and_then_only_the_rules_with_findings(tmp_path):
    rules = "".join(f'A{k} -> "w{k}" A{k + 1} @ {k + 1} | "v" @ 2\n' for k in range(500))
    (path := tmp_path / "g.wrig").write_text(rules + 'A500 -> "end"\nB -> A3 @ 2\n')
    with patch.object(parser, "parse_statement", wraps=parser.parse_statement) as spy:
        (found,) = wrig.check(path)
    assert (found.code, found.line, found.location.text) == ("unreachable", 502, "B")
    assert spy.call_count < 10


def test_a_mistake_in_a_shared_word_is_reported_at_each_place():
    with pytest.raises(wrig.SourceError) as raised:
        wrig.loads(
            'S -> "a" @ 1/0\nS -> "b" @ w | "c" @ 1/0\n' + 'A[1.5] -> "a"\n' * 3 + "B[1] -> B[x]\n" * 3
        )
    found = [(each.code, each.line, each.column) for each in raised.value.diagnostics]
    assert found == [
        *[("bad-number", 1, 12), ("undefined-param", 2, 12), ("bad-number", 2, 22)],
        *[("bad-number", line, 3) for line in (3, 4, 5)],
        *[("unbound-variable", line, 11) for line in (6, 7, 8)],
    ]


def test_a_pickled_grammar_still_knows_its_places():
    grammar = pickle.loads(pickle.dumps(wrig.loads('S -> "a"\nB -> "b"')))
    assert [each.location.text for each in wrig.check(grammar)] == ["B"]
