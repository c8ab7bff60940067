from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from grammar_lang.source import Source
from grammar_lang.syntax import ast, formatter, tokens
from grammar_lang.syntax.printer import print_statements
from tests.grammar_lang.test_syntax import TREE_STATEMENTS, parsed, statements

files = st.lists(statements.filter(lambda each: not isinstance(each, ast.Header)), max_size=3) | st.one_of(
    st.lists(own, max_size=2).map(
        lambda rules, kind=kind: [ast.Header(ast.Name("g"), ast.Name(kind)), *rules]
    )
    for kind, own in TREE_STATEMENTS.items()
)


def formatted(text):
    return formatter.formatted(Source.of(text))


def comments(text):
    return [line[-1].text.rstrip() for line in tokens.lines(text) if line[-1].type == "COMMENT"]


def scattered(written, chance, breaks):
    """Return the statements' text with any spacing, and with the given breaks wherever a line may end."""
    text = ""
    for statement in tokens.statements(print_statements(written)):
        for k, token in enumerate(statement):
            may_break = token.text in ("|", "@", "decay", "where", "flip", "if") or token.text in (")", "]")
            text += chance.choice([" ", " \t ", *(breaks if may_break and k else ())]) + token.text
        text += chance.choice(breaks)
    return "".join(part.replace("#?", f"#{k}") for k, part in enumerate(text.splitlines(True)))


@given(files, st.randoms(use_true_random=False), st.sampled_from([30, 100]))
def test_formatting_is_idempotent_and_keeps_comments_and_meaning(written, chance, width):
    text = scattered(written, chance, ["\n", "\n\n\n", " #? \n", "\n #?\n", "#?\n\n#?\n"])
    with patch.object(formatter, "WIDTH", width):
        result = formatted(text)
        assert (parsed(result), comments(result), formatted(result)) == (parsed(text), comments(text), result)


@given(files, st.randoms(use_true_random=False))
def test_the_layout_does_not_depend_on_the_spacing(written, chance):
    assert formatted(scattered(written, chance, ["\n"])) == formatted(scattered(written, chance, ["\n  "]))


def test_a_layout():
    text = '\n\n# top\nS->A[] @2|"b" # second\n # why\n|"c"where x~D\n\n\n\nA->"a"\n|"\\u0062"   # words\n'
    assert formatted(text).splitlines() == [
        "# top",
        "S -> A @ 2",
        '   | "b"  # second',
        "   # why",
        '   | "c" where x ~ D',
        "",
        'A -> "a" | "b"  # words',
    ]


def test_the_command(run, tmp_path):
    (good := tmp_path / "a.wrig").write_bytes(b'S->"a"\r\n')
    (bad := tmp_path / "b.wrig").write_text("S -> 'a'")
    assert (run("fmt", tmp_path).exit_code, run("fmt", good, "--check").exit_code) == (1, 1)
    assert good.read_bytes() == b'S->"a"\r\n'
    bad.write_text("A(x)<-B(x)")
    assert (run("fmt", tmp_path).exit_code, run("fmt", tmp_path, "--check").exit_code) == (0, 0)
    assert (good.read_bytes(), bad.read_text()) == (b'S -> "a"\r\n', "A(x) <- B(x)\n")
    assert run("fmt", "-", stdin='S->"a"').stdout == 'S -> "a"\n'
