"""Every command with every kind of grammar: it works, or refuses for a reason that is true in principle."""

import pytest

import wrig

FROZEN = "frozen"
GRAMMARS = {
    "wcfg": 'weights absolute\nS -> S S @ 0.125 | "a" @ 1.5',
    "wrig": wrig.example("toy"),
    "live": wrig.example("german"),
    FROZEN: wrig.example("german"),
    "cftg": wrig.example("swiss-german"),
    "tag": wrig.example("swiss-german-tag"),
    "mcfg": wrig.example("ill-nested"),
}
FORMS = ["wrig", "nltk", "bottom-up", "cnf", "binary", "mcfg", "cftg", "tag"]
COMMANDS = [
    *(
        f"generate --seed 1 --max-length 30 --format {f}"
        for f in ("text", "tree", "derivation", "conllu", "jsonl")
    ),
    *(f"draw --seed 1 --view {view}" for view in ("tree", "derivation", "dependencies", "graph")),
    *(f"convert --to {form}" for form in FORMS),
    *("check", "info", "info --json", "nestedness", "nestedness --json", "freeze -n 20 --seed 1"),
    *("reduce", "reduce --backbone", "reduce --derivations", "enumerate --max-length 5"),
    "enumerate --max-length 9 --trees",
]


def refusal(kind, command):
    form = command.removeprefix("convert --to ")
    if command.endswith("--trees"):
        return None if kind in ("cftg", "tag") else "defines strings"
    if kind in ("cftg", "tag") and form == "cnf":
        return "not-binary"
    if kind == "live" and (
        form in FORMS[1:] or command in ("reduce", "reduce --derivations") or "enum" in command
    ):
        return "freeze"
    if kind in ("cftg", "tag", "mcfg") and form in ("nltk", "cnf"):
        return "not context-free"
    return "ill-nested" if kind == "mcfg" and form in ("binary", "cftg", "tag") else None


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", GRAMMARS)
def test_a_cell(kind, command, run):
    text = wrig.freeze(wrig.loads(GRAMMARS[kind]), 3, seed=1).dumps() if kind == FROZEN else GRAMMARS[kind]
    name, *options = command.split()
    result = run(name, "-", *options, stdin=text)
    if reason := refusal(kind, command):
        assert (result.exit_code > 0, result.stdout, reason in result.stderr) == (True, "", True)
    else:
        assert result.exit_code == 0, result.stderr
        if name in ("convert", "reduce", "freeze"):
            written = wrig.loads(result.stdout, source_format="nltk" if "nltk" in options else None)
            assert len(list(wrig.generate(written, 5, seed=1))) == 5
