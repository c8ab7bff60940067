import json
import random
import re
import subprocess
import sys
import warnings
from itertools import islice, product
from pathlib import Path

import pytest

import wrig
from grammar_lang.lint.explanations import explanations, reference
from grammar_lang.lint.near_values import one_letter_apart
from grammar_lang.source import Source
from grammar_lang.syntax.parser import parse
from grammar_lang.syntax.tokens import lines

ROOT = Path(__file__).parents[2]
EXAMPLES = [each for each in explanations().values() if each.wrong]


@pytest.fixture
def findings(tmp_path):
    def check(text, **options):
        (path := tmp_path / "g.wrig").write_text(text, encoding="utf-8")
        return wrig.check(path, **options)

    return check


@pytest.mark.parametrize("explanation", EXAMPLES, ids=lambda each: each.code)
def test_each_explanations_examples(explanation, run, tmp_path):
    command, *options = explanation.command.split()
    (path := tmp_path / "g.wrig").write_text(explanation.wrong)
    output = run(command, path, *options).output
    assert re.findall(r"(error|warning)\[([\w-]+)\]", output)[0] == (explanation.severity, explanation.code)
    assert len(set(re.findall(r"(?:error|warning)\[[\w-]+\]", output))) == 1
    path.write_text(explanation.right)
    assert run(command, path, *options, *["--strict"] * (command == "check")).exit_code == 0
    assert explanation.text in run("explain", explanation.code).stdout


def test_every_code_is_explained_and_the_docs_have_the_list():
    sources = "".join(
        p.read_text("utf-8")
        for name in ("formalisms", "grammar_lang", "wrig")
        for p in (ROOT / name).rglob("*.py")
    )
    codes = set(re.findall(r'(?:Fault|Mistake|Diagnostic|report)\(\s*"([a-z-]+)"', sources))
    assert len(codes) > 70
    assert codes <= set(explanations())
    assert (ROOT / "docs/diagnostics.md").read_text("utf-8") == reference()


def test_the_bundled_grammars_pass_and_are_laid_out():
    assert [(Path(each.file).stem, each.code) for each in wrig.check(ROOT / "specs")] == [
        ("ill-nested", "ill-nested")
    ]
    assert not any(each.changed for each in wrig.fmt(ROOT / "specs", check=True))


def test_findings_under_some_settings_name_them(findings):
    text = 'switch a\nswitch b\nS -> "x" if not a | S S if b | T if a\nT -> "t" if not b'
    assert [(each.code, each.message.rpartition("(")[2]) for each in findings(text)] == [
        ("critical", "with `--on b`)"),
        ("zero-weight", "with `--on a,b`)"),
    ]
    assert findings(text, on="a") == []
    switches = "".join(f'switch s{k}\nS -> "{k}" if s{k}\n' for k in range(9))
    assert [each.code for each in findings(switches + 'S -> "x"')] == ["many-switches"]


def test_a_gap_has_an_example_and_says_how_much_is_lost(findings):
    text = wrig.example("german").replace('voice DT[pl, _] = "die"', 'voice DT[pl, nom] = "die"')
    found = {each.code: each for each in findings(text)}
    assert "`DT[pl, acc]`" in found["uncovered-nonterminal"].message
    assert (found["lost-probability"].severity, found["lost-probability"].message[:9]) == (
        "note",
        "Z = 0.25:",
    )
    assert len(found) == 2


def test_gaps_behind_pitman_yor_values(findings):
    start = "dist W = pitman_yor(0.5, 1)\nS -> A[w] where w ~ W\n"
    (found,) = findings(start + 'voice A[1] = "a"')
    assert (found.code, "`A[2]`" in found.message) == ("dead-end", True)
    rows = "dist K[w] = pitman_yor(0, 1, base=L[w])\ndist L[1] = uniform(1)\n"
    (found,) = findings(start + rows + 'A[w] -> B[k] where k ~ K[w]\nB[_] -> "b"')
    assert (found.code, "`L[2]`" in found.message) == ("uncovered-key", True)


def test_errors_do_not_hide_findings_elsewhere_or_cause_any(findings):
    text = 'dist D = uniform(1)\nS -> A[y] where x ~ D\nA[_] -> "a" | "a"\nB => "b"'
    assert [(each.line, each.code) for each in findings(text)] == [
        (2, "unbound-variable"),
        (3, "duplicate-rule"),
        (4, "wrong-arrow"),
    ]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('S -> "a" | "a"  # wrig: ignore[duplicate-rule]\nS -> "a"', [2]),
        ('S -> "a"\n# wrig: ignore[critical, duplicate-rule]\nS -> "a"\n   | "a"\nS -> "a"', [5]),
        ('S -> "a" | "a"  # wrig: ignore[critical]', [1]),
        ('# wrig: ignore-file[duplicate-rule]\nS -> "a"\nS -> "a"', []),
        ("S -> A  # wrig: ignore[undefined-nonterminal]", [1]),
    ],
)
def test_ignoring(findings, text, left):
    assert [each.line for each in findings(text)] == left


def test_the_command_on_a_folder(run, tmp_path):
    (tmp_path / "a.wrig").write_text('use "lib.wrig"\nS -> A | A')
    (tmp_path / "lib.wrig").write_text('voice A = "a"\nvoice Spare = "b"')
    (tmp_path / "b.cfg").write_text("S -> 'a'\nB -> 'b'")
    found = json.loads((result := run("check", tmp_path, "--json")).stdout)
    assert [(Path(f["file"]).name, f["code"], f["severity"], f["line"], f["column"]) for f in found] == [
        ("a.wrig", "duplicate-rule", "warning", 2, 10),
        ("b.cfg", "unreachable", "warning", 2, 1),
    ]
    assert (result.exit_code, run("check", tmp_path, "--strict").exit_code) == (0, 1)
    (tmp_path / "c.gr").write_bytes(b"\n\xff")
    assert "c.gr:2:1: error[unreadable-file]" in run("check", tmp_path).stdout


def test_fixes_converge_and_keep_line_ends(run, tmp_path):
    (path := tmp_path / "g.wrig").write_bytes("S => 'a\"' @ 0,5 | “b” @ 1,5  # it's\r\n".encode())
    assert run("check", "--fix", path).exit_code == 0
    assert path.read_bytes() == b'S -> "a\\"" @ 0.5 | "b" @ 1.5  # it\'s\r\n'


def test_a_find_of_the_fuzzer(findings):
    text = f"1\tROOT\tS\n7{'2' * 56}\tS\tS a\t1\n0.5\tS\tb"
    assert [each.code for each in findings(text, source_format="gr")] == ["extreme-length"]


def test_chains_past_their_limits_are_refused(findings):
    bases = (
        "".join(f"dist D{k} = pitman_yor(0, 1, base=D{k + 1})\n" for k in range(2000))
        + "dist D2000 = uniform(1)\n"
    )
    draws = ", ".join(f"x{k} ~ D2000" for k in range(65))
    assert [each.message for each in findings(f'{bases}S -> "a" where {draws}')] == [
        "bases go too deep",
        "this rule has too many draws",
    ]


def test_one_letter_apart():
    words = ["".join(letters) for size in range(4) for letters in product("abc", repeat=size)]
    for word in words:
        cuts = [(word[:k], word[k:]) for k in range(len(word) + 1)]
        near = {a + c + b[k:] for a, b in cuts for c in ("", *"abc") for k in (0, 1)} | {
            a + b[1::-1] + b[2:] for a, b in cuts
        }
        assert {other for other in words if one_letter_apart(word, other)} == near & set(words)


def test_real_grammars(data):
    found = wrig.check(data / "grammars/white-cotterell")
    assert [each.code for each in found] == ["duplicate-rule"] * 12
    assert not any(
        each.severity == "error"
        for each in wrig.check(data / "grammars/nltk", encoding="latin-1")
        if "commandtalk" in each.file
    )


def mutants(text, chance):
    """Yield single edits, each with the lines that it touches."""
    tokens = [token for line in lines(text) for token in line if token.type != "COMMENT"]
    while True:
        k = chance.randrange(len(tokens) - 1)
        (start, end), word, after = tokens[k].span, tokens[k].text, tokens[k + 1]
        at = chance.randrange(len(word))
        new, end = chance.choice(
            [
                ("", end),
                (after.text + text[end : after.span.start] + word, after.span.end),
                (word[:at] + chance.choice(["", "e", "X", "1"]) + word[at + 1 :], end),
            ]
        )
        yield (
            text[:start] + new + text[end:],
            range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 2),
        )


def test_whatever_passes_after_one_edit_generates(findings):
    chance, on_line, passed = random.Random(1), [], 0
    for name in wrig.examples():
        for text, edited in islice(mutants(wrig.example(name), chance), 300):
            found = findings(text)
            if errors := [each for each in found if each.severity == "error"]:
                on_line += [errors[0].line in edited] * bool(parse(Source.of(text)).diagnostics)
                continue
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", wrig.GrammarWarning)
                longest = 60 if any(each.code == "critical" for each in found) else None
                passed += len(list(wrig.generate(wrig.loads(text), 20, seed=1, max_length=longest))) == 20
    assert (passed > 100, len(on_line) > 300) == (True, True)
    assert sum(on_line) >= 0.9 * len(on_line)


def test_checking_and_formatting_never_import_numba():
    script = (
        "import sys, wrig; wrig.check('specs'); wrig.fmt('specs', check=True); wrig.lsp; print(*sys.modules)"
    )
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
