import gzip
from fractions import Fraction

import pytest

import wrig


def load(folder, files, **settings):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return wrig.load(folder / "main.wrig", **settings)


def test_used_files_come_once_and_after_the_files_own_statements(tmp_path):
    files = {
        "main.wrig": 'use "lib/a.wrig"\nuse "lib/b.wrig"\nS -> V[1] V[2] B\nvoice V[1] = "own"',
        "lib/a.wrig": 'grammar a : wcfg\nstart B\nuse "b.wrig"\nvoice V[_] = "used"',
        "lib/b.wrig": 'B -> "b"',
    }
    grammar = load(tmp_path, files)
    assert len(grammar.model.rules) == 2
    assert list(wrig.generate(grammar, 1)) == [("own", "used", "b")]


def test_a_cycle_of_uses_is_taken_in_once(tmp_path):
    with pytest.warns(wrig.GrammarWarning, match="cyclic-use"):
        grammar = load(tmp_path, {"main.wrig": 'use "a.wrig"\nS -> A', "a.wrig": 'use "main.wrig"\nA -> "a"'})
    assert len(grammar.model.rules) == 2


def test_errors_name_the_used_file(tmp_path):
    files = {"main.wrig": 'weights relative\nuse "a.wrig"\nS -> A', "a.wrig": "weights absolute\nA -> B"}
    with pytest.raises(wrig.SourceError) as caught:
        load(tmp_path, files)
    found = [(d.file, d.line, d.code) for d in caught.value.diagnostics]
    assert found == [
        (str(tmp_path / "a.wrig"), 1, "conflict"),
        (str(tmp_path / "a.wrig"), 2, "undefined-nonterminal"),
    ]


def test_a_bundled_library():
    assert set(wrig.generate(wrig.loads("use toy\nT -> VB[27]"), 5)) == {("ate",)}


def test_params_stand_for_numbers_and_can_be_set_again():
    grammar = wrig.loads("""
        switch s
        param p = 0.1
        param top = 3
        dist D = zipf(1..top, p)
        S -> "a" "b" @ p decay p where x ~ D flip s
    """, params={"top": 4}, on="s")  # fmt: skip
    model = wrig.load(grammar, params={"p": "1/3"}).model
    assert (model.rules[0].weight, model.rules[0].decay, model.on) == (Fraction(1, 3), Fraction(1, 3), {"s"})
    assert model.distributions[0].distribution == wrig.Zipf(range(1, 5), Fraction(1, 3))
    with pytest.raises(wrig.SourceError, match="decay"):
        wrig.load(grammar, params={"p": 2})
    with pytest.raises(wrig.OptionError, match="did you mean `top`"):
        wrig.load(grammar, params={"tpo": 2})


def test_encodings_and_gzip(tmp_path):
    (path := tmp_path / "g.wrig.gz").write_bytes(gzip.compress('\nS -> "é"'.encode("latin-1")))
    with pytest.raises(wrig.WrigError, match=r"g.wrig.gz:2: .*--encoding"):
        wrig.load(path)
    assert list(wrig.generate(path, 1, encoding="latin-1")) == [("é",)]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(wrig.WrigError, match="cannot read"):
        wrig.load(path)
