import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wrig
from grammar_lang.source import Source
from grammar_lang.syntax import ast, parser
from grammar_lang.syntax.parser import parse
from grammar_lang.syntax.printer import print_statements
from grammar_lang.syntax.words import KEYWORDS, NUMBER


def nfc(text):
    return unicodedata.normalize("NFC", text)


def tuples(elements, min_size=0):
    return st.lists(elements, min_size=min_size, max_size=3).map(tuple)


def optional(strategy):
    return st.none() | strategy


texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\n"), min_size=1).map(nfc)
spellings = st.sampled_from(["S", "np", "né", "PRP$", "``", "a b", "1", *sorted(KEYWORDS)]) | texts
names = st.builds(ast.Name, spellings)
numbers = st.builds(ast.Number, st.from_regex(NUMBER, fullmatch=True))
strings = st.builds(ast.String, st.text().map(nfc))
symbols = st.builds(ast.Symbol, spellings, tuples(names | numbers | st.just(ast.Wildcard())))
atoms = numbers | symbols


def calls_of(expressions):
    arguments = expressions | st.builds(ast.Pair, atoms, atoms) | st.builds(ast.Keyword, names, expressions)
    return st.builds(ast.Call, spellings, tuples(arguments))


plain = atoms | st.builds(ast.Range, atoms, atoms) | st.builds(ast.Strings, tuples(strings, 1))
calls = calls_of(plain | calls_of(plain))


@st.composite
def alternatives(draw):
    items = draw(tuples(symbols | strings, 1))
    labels = tuple(draw(optional(names)) for _ in items)
    return ast.Alternative(
        items,
        labels if any(labels) else (),
        draw(optional(numbers | names)),
        draw(optional(numbers | names)),
        draw(tuples(st.builds(ast.Draw, names, symbols))),
        draw(tuples(st.builds(ast.Flip, names, optional(tuples(numbers, 1))))),
        draw(tuples(st.builds(ast.Condition, names, st.booleans()))),
    )


statements = st.one_of(
    st.builds(ast.Rules, symbols, tuples(alternatives(), 1)),
    st.builds(ast.Header, names, optional(names)),
    st.builds(ast.Start, symbols),
    st.builds(ast.Weights, names),
    st.builds(ast.Use, names | strings),
    st.builds(ast.Feature, names, tuples(names, 1)),
    st.builds(ast.Switch, names),
    st.builds(ast.Param, names, numbers),
    st.builds(ast.Lexicon, numbers),
    st.builds(ast.Dist, symbols, calls),
    st.builds(ast.Stems, names, calls),
    st.builds(ast.Spell, tuples(names, 1), strings, strings, strings, tuples(strings, 0)),
    st.builds(ast.Voice, symbols, tuples(strings | calls, 1)),
)


def parsed(text):
    module = parse(Source.of(text))
    assert not module.diagnostics
    return module.statements


@given(st.lists(statements, max_size=4))
def test_printing_and_parsing_round_trip(written):
    assert parsed(print_statements(written)) == written


def test_a_statement_continues_by_brackets_and_clauses():
    spread = """
S[a,   # comment
  b] -> A

    # another
    @ 2
 decay 0.5
where x ~ D
flip s
        if not s
| B
"""
    assert parsed(spread) == parsed("S[a, b] -> A @ 2 decay 0.5 where x ~ D flip s if not s | B")


def test_spans_cover_their_text():
    text = 'x -> "é" head:NP[n, 1] @ 0.5 where n ~ D[_] flip s (2 1)'
    module = parse(Source.of(text))
    (alternative,) = module.placed(*module.statements).alternatives
    nodes = [
        *alternative.items,
        alternative.labels[1],
        alternative.weight,
        *alternative.draws,
        *alternative.flips,
    ]
    assert [text[slice(*node.span)] for node in nodes] == [
        '"é"',
        "NP[n, 1]",
        "head",
        "0.5",
        "n ~ D[_]",
        "flip s (2 1)",
    ]


weights = optional(numbers | names)
terms = st.recursive(
    st.builds(ast.Term, names | strings),
    lambda below: st.builds(ast.Term, names | strings, tuples(below)),
    max_leaves=5,
)
constraints = optional(st.builds(ast.Constraint, tuples(names), weights))
nodes = st.recursive(
    strings | st.builds(ast.TagNode, names, constraints, foot=st.booleans()),
    lambda below: st.builds(ast.TagNode, names, constraints, tuples(below)),
    max_leaves=5,
)
TREE_STATEMENTS = {
    "cftg": st.builds(ast.TreeRules, terms, tuples(st.builds(ast.TreeAlternative, terms, weights), 1)),
    "mcfg": st.builds(
        ast.TupleRule,
        names,
        tuples(tuples(names | strings, 1), 1),
        tuples(st.builds(ast.Child, spellings, tuples(names, 1))),
        weights,
    ),
    "tag": st.builds(ast.Elementary, st.booleans(), names, optional(names), nodes, weights),
}


@given(st.sampled_from(sorted(TREE_STATEMENTS)), st.data())
def test_tree_and_tuple_rules_round_trip(kind, data):
    written = [ast.Header(ast.Name("g"), ast.Name(kind)), *data.draw(tuples(TREE_STATEMENTS[kind]))]
    assert parsed(print_statements(written)) == written


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", " \t\n\n\t"),
        lambda text: text.replace(" -> ", "\u00a0->\t"),
        lambda text: unicodedata.normalize("NFD", text),
        str.rstrip,
    ],
)
def test_files_as_people_save_them(save, tmp_path):
    text = wrig.example("german").replace("DT", "Déterminant").replace("weil", "während")
    (path := tmp_path / "g.wrig").write_bytes(save(text).encode())
    assert wrig.load(path).model == wrig.loads(text).model


MARKS = 'S a _ 1 0.5 "x" " ` [ ] ( ) , : = | @ ~ + .. -> \n'.split(" ")  # noqa: SIM905


@given(st.lists(st.sampled_from([*MARKS, *sorted(KEYWORDS)])))
def test_any_tokens_give_a_grammar_or_a_message(tokens):
    try:
        assert wrig.loads(" ".join(tokens)).model.rules
    except wrig.SourceError as error:
        assert "help:" in str(error)  # noqa: PT017


@pytest.mark.parametrize("folder", [".", "missing"])
def test_the_parsers_tables_are_kept_if_they_can_be_and_rebuilt_if_damaged(tmp_path, monkeypatch, folder):
    def parses():
        tokens = next(parser.statements("start S"))
        return parser._parser.__wrapped__("indexed").parse(tokens) == ast.Start(ast.Symbol("S"))

    monkeypatch.setattr(parser, "cache_from_source", lambda _: tmp_path / folder / "parser.pyc")
    assert (parses(), parses()) == (True, True)
    assert [file.suffix for file in tmp_path.iterdir()] == [".tables"] * (folder == ".")
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:2000])
    assert parses()
