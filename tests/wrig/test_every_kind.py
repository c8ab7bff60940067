"""Every command with every kind of grammar: it works, or refuses for a reason that is true in principle."""

import pytest

import wrig
from wrig.cli import wrig as group

INDEXED = """
switch order
feature Number = sg | pl
dist Count = uniform(Number)
dist Noun = {}
S -> nsubj:N[noun, n] head:V[n] where noun ~ Noun, n ~ Count flip order
V[sg] -> "is" | head:"thinks" ccomp:S
V[pl] -> "are" | head:"think" ccomp:S
stems stem = syllables("ka" "mo" "ri", 1..2)
voice N[noun, sg] = stem(noun)
voice N[noun, pl] = stem(noun) + "s"
"""
LIVE = "param strength = 1\n" + INDEXED.format("pitman_yor(0.1, strength)")
GRAMMARS = {
    "wcfg": 'weights absolute\nS -> S S @ 0.125 | "a" @ 1.5',
    "wrig": INDEXED.format("zipf(1..5, 1)"),
    "live": LIVE,
    "frozen": LIVE,
    "cftg": wrig.example("swiss-german"),
    "tag": wrig.example("swiss-german-tag"),
    "mcfg": wrig.example("ill-nested"),
}
FORMS = ["wrig", "nltk", "bottom-up", "cnf", "binary", "mcfg", "cftg", "tag"]
NEED_FIXED_WORDS = [
    *(f"convert G --to {form}" for form in FORMS[1:]),
    *("reduce G", "reduce G --derivations", "reduce G --well-nested --max-dimension 2"),
    *("enumerate G --max-length 5", "compare G G --max-length 5"),
    *(
        "score G text",
        "score G text --per-token",
        "parse G text",
        "parse G text --best 3",
        "parse G text --count",
    ),
    *("learn em G text --em 1", "evaluate G --target G -n 20"),
]
NEED_TREES = [
    *(
        "enumerate G --max-length 9 --trees",
        "score G trees --trees",
        "parse G trees --trees --format derivation",
    ),
    "learn em G trees --trees --em 1",
]
COMMANDS = [
    *NEED_FIXED_WORDS,
    *NEED_TREES,
    *(
        f"generate G --seed 1 --max-length 30 --format {f}"
        for f in ("text", "tree", "derivation", "conllu", "jsonl")
    ),
    *(f"draw G --seed 1 --view {view}" for view in ("tree", "derivation", "dependencies", "graph")),
    *(
        "check G",
        "fmt G",
        "info G",
        "info G --json",
        "nestedness G",
        "nestedness G --json",
        "convert G --to wrig",
    ),
    *("freeze G -n 20 --seed 1", "reduce G --backbone", "pairs G --feature Number --seed 1"),
    *("curves G --size 256 --seed 1", "fit G --to long --size 128 --seed 1"),
    *(
        f"dataset G -n 30 --seed 1 -o out {more}"
        for more in ("", "--by depth --format jsonl", "--all-switches")
    ),
    "experiment design.toml -o out --workers 1 --dry-run",
]
DESIGN = 'grammar = "G"\nsentences = 100\n[models.ngram]\n'
TAKE_NO_GRAMMAR = {"example", "explain", "lsp", "synth", "anchors"}


def refusal(kind, command):
    form = command.removeprefix("convert G --to ")
    if command in NEED_TREES:
        return None if kind in ("cftg", "tag") else "defines strings"
    if kind == "live" and command in NEED_FIXED_WORDS:
        return "freeze"
    if command.startswith("pairs") and kind not in ("wrig", "live", "frozen"):
        return "no feature"
    if "--all-switches" in command and kind not in ("wrig", "live", "frozen"):
        return "no switch"
    if command.startswith("fit") and kind != "live":
        return "param"
    if kind in ("cftg", "tag") and form == "cnf":
        return "not-binary"
    if kind in ("cftg", "tag", "mcfg") and form in ("nltk", "cnf"):
        return "not context-free"
    if kind == "mcfg" and "--well-nested" in command:
        return "every derivation"
    return "ill-nested" if kind == "mcfg" and form in ("binary", "cftg", "tag") else None


@pytest.fixture(scope="module", params=GRAMMARS)
def files(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("kind")
    grammar = wrig.loads(GRAMMARS[kind])
    grammar = wrig.freeze(grammar, 30, seed=1) if kind == "frozen" else grammar
    (folder / "G").write_text(grammar.dumps() if kind == "frozen" else GRAMMARS[kind], "utf-8")
    for name, n, form in (("text", 9, "text"), ("trees", 9, "tree"), ("long", 300, "conllu")):
        wrig.generate(grammar, n, seed=2, max_length=12).write(folder / name, form)
    (folder / "design.toml").write_text(DESIGN)
    return kind, folder


def test_the_table_has_every_command():
    assert {command.split()[0] for command in COMMANDS} | TAKE_NO_GRAMMAR == set(group.list_commands(None))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_cell(files, command, run, monkeypatch, tmp_path):
    kind, folder = files
    monkeypatch.chdir(folder)
    name, *options = command.split()
    result = run(name, *(tmp_path / "out" if option == "out" else option for option in options))
    if reason := refusal(kind, command):
        assert (result.exit_code > 0, result.stdout, reason in result.stderr) == (True, "", True), (
            result.stderr
        )
        return
    assert result.exit_code == 0, result.stderr
    if name in ("convert", "reduce", "freeze", "learn", "fit"):
        written = wrig.loads(result.stdout, source_format="nltk" if "nltk" in options else None)
        assert len(list(wrig.generate(written, 5, seed=1))) == 5
    if name in ("score", "parse"):
        assert "inf" not in result.stdout
        assert len(result.stdout.split("\n\n" if "--best" in options else "\n")) == 10
