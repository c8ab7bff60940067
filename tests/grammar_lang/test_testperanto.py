import json
import math
import re
from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wrig

COUNT = {"name": "count", "type": "uniform", "domain": ["sng", "plu"]}


def read(rules, *distributions, form="grammar", on=None, **more):
    entries = [{"rule": rule} if isinstance(rule, str) else rule for rule in rules]
    text = json.dumps({"distributions": distributions, form: entries, **more}, indent=1)
    return wrig.loads(text, source_format="testperanto", on=on)


def language(grammar, longest=12):
    return {" ".join(each.value): each.probability for each in wrig.enumerate(grammar, longest)}


def as_written(rules, tables, label, depth, on):
    """The distribution of a state's strings, by the format's own steps."""
    options = []
    for rule in rules:
        left, right = rule["alt" if on and "alt" in rule else "rule"].split(" -> ")
        pattern, bound = left.split("."), {}
        pairs = zip(pattern, label, strict=False)
        if len(pattern) == len(label) and all(
            (bound.setdefault(a, b) if a[:2] == "$y" else a) == b for a, b in pairs
        ):
            options.append((rule["base_weight"] * rule["discount_factor"] ** depth, rule, right, bound))
    found = Counter()
    for weight, rule, right, bound in options:
        settings = [(bound, weight / sum(option[0] for option in options))]
        for k, key in enumerate(rule["zdists"], 1):
            settings = [
                ({**known, f"$z{k}": value}, p * q)
                for known, p in settings
                for value, q in tables[".".join(known.get(part, part) for part in key.split("."))].items()
            ]
        for known, p in settings:
            leaves = [[known.get(part, part) for part in leaf.split(".")] for leaf in right[3:-1].split()]
            parts = [
                as_written(rules, tables, leaf, depth + 1, on) if leaf[0][:2] == "$q" else {".".join(leaf): 1}
                for leaf in leaves
            ]
            for chosen in product(*(part.items() for part in parts)):
                words = " ".join(text for text, _ in chosen).replace("*eps*", "").split()
                found[" ".join(words)] += p * math.prod(q for _, q in chosen)
    return found


@st.composite
def layered_rules(draw):
    rules = []
    for name, below in (("start", ["a", "b"]), ("a", ["b"]), ("b", [])):
        patterns = draw(st.lists(st.sampled_from([".$y1.$y1", ".u.$y1", ".$y1.v"]), max_size=2))
        for pattern in ["", ""] if name == "start" else [".$y1.$y2", *patterns]:
            terms, keys = ["u", "v", *re.findall(r"\$y\d", pattern)], []
            for k in range(draw(st.integers(0, 2))):
                keys.append(draw(st.sampled_from(["d", *(f"e.{term}" for term in terms)])))
                terms.append(f"$z{k + 1}")
            term = st.sampled_from(terms)
            states = [st.builds(f"$q{each}.{{}}.{{}}".format, term, term) for each in below]
            leaf = st.one_of(*states, st.sampled_from(["x", "*eps*"]), term, term.map("w.{}".format))
            items = draw(st.lists(leaf, min_size=1, max_size=2))
            rule = {"rule": f"$q{name}{pattern} -> (X {' '.join(items)})", "zdists": keys}
            rule |= {
                "base_weight": draw(st.integers(1, 3)),
                "discount_factor": draw(st.sampled_from([1, 1, 0.25])),
            }
            if other := draw(st.sampled_from([None, items[::-1], ["y"]])):
                rule |= {"switch": 0, "alt": f"$q{name}{pattern} -> (X {' '.join(other)})"}
            rules.append(rule)
    return rules


@settings(max_examples=40)
@given(layered_rules(), st.booleans())
def test_probabilities_are_those_of_the_formats_own_steps(rules, on):
    tables = {"d": {"u": 0.25, "v": 0.75}, "e.u": {"u": 0.5, "v": 0.5}, "e.v": {"v": 1}}
    distributions = [
        {"name": "d", "type": "categorical", "domain": ["u", "v"], "weights": [1, 3]},
        {"name": "e.$y1", "type": "uniform", "domain": ["u", "v"]},
        {"name": "e.v", "type": "categorical", "labels": ["v"], "weights": [2]},
    ]
    grammar = read(rules, *distributions, form="rules")
    grammar = wrig.load(grammar, on=grammar.switches if on else ())
    expected = pytest.approx(dict(as_written(rules, tables, ["$qstart"], 0, on)), rel=1e-9)
    assert language(grammar) == expected
    assert language(wrig.loads(wrig.convert(grammar, "wrig").dumps())) == expected


def test_parents_are_those_of_the_ground_key():
    process = {"type": "pyor", "strength": 1, "discount": 0.5}
    names = ("vb", "nn", "nn.arg0", "nn.arg0.$y3", "lone.a.$y1")
    grammar = read(
        [
            {"rule": "START -> A.arg0.$z1", "zdists": ["vb"]},
            {
                "rule": "A.$y1.$y2 -> (@nn (STEM n.$z1) (COUNT sng))",
                "zdists": ["nn.$y1.$y2", "lone.a.$y2", "own"],
            },
        ],
        *({"name": name, **process} for name in names),
        {"name": "own", "base": "vb", **process},
    )
    bases = {str(row.key): str(row.distribution.base) for row in grammar.model.distributions}
    assert bases == {
        **dict.fromkeys(("Vb", "Nn", "LoneA[vb]"), "None"),
        "Nn[arg0]": "Nn",
        "Nn[arg0, vb]": "Nn[arg0]",
        "Own": "Vb",
    }


@pytest.mark.parametrize(
    ("call", "forms"),
    [
        ("@vb (PERSON 3) (TENSE present) (POLARITY neg)", {"does not blickize", "do not blickize"}),
        ("@vb.en (PERSON 1) (TENSE perfect) (VOICE passive)", {"was blickized", "were blickized"}),
        ("@vb.fr (PERSON 1) (TENSE past_simple) (POLARITY neg)", {"n'ai pas blické", "n'avons pas blické"}),
        ("@vb.de (SUBJECT 2.$z1) (TENSE present) (POSITION 1)", {"blickst", "blickt"}),
        ("@vb.na (PERSON 1) (OBJECT 2.sng) (TENSE present)", {"nimitzblicka", "timitzblickah"}),
        ("@pron.jp (PERSON 1)", {"watashi", "watashitachi"}),
        ("@dt (DEF indef)", {"a", ""}),
        ("@dt (DEF indef) (CASE acc)", {"den", "die"}),
    ],
)
def test_inflection(call, forms):
    grammar = read([{"rule": f"START -> ({call} (STEM v.blick) (COUNT $z1))", "zdists": ["count"]}], COUNT)
    assert language(grammar) == pytest.approx(dict.fromkeys(forms, 0.5))


def test_states_within_a_call_choose_its_features():
    rules = [
        {"rule": "$qstart -> (S (@vb (STEM $z1) $qperson $qcount (TENSE present)))", "zdists": ["one"]},
        {"rule": "$qperson -> (PERSON 3)", "base_weight": 3},
        "$qperson -> (PERSON 1)",
        {"rule": "$qcount -> (COUNT $z1)", "zdists": ["count"]},
    ]
    found = language(read(rules, COUNT, {"name": "one", "type": "uniform", "domain": [7]}, form="rules"))
    stem = min(found)
    assert found == pytest.approx({stem: 5 / 8, stem + "s": 3 / 8})


def test_the_old_dialect_and_integers_among_names():
    rules = [{"rule": "START -> A~$z1", "zdists": ["d"]}, "A~1 -> one", "A~x -> ex", "A~$y1 -> "]
    grammar = read(rules, {"name": "d", "type": "uniform", "domain": [1, "x"]})
    assert language(grammar) == pytest.approx({"one": 0.25, "ex": 0.25, "": 0.5})


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (
            '{"rules": [\n{"rule": "$qstart -> a"},\n{"rule": "($qa (S $x1)) -> ($qb $x1)"}]}',
            3,
            "`($qa (S $x1)) ->",
        ),
        ('{"grammar": [\n{"rule": "START -> a"},,]}', 2, "not JSON"),
        ('{"grammar": [\n{"rule": "START -> (a b"}]}', 2, "never closed"),
        ('{"grammar": [\n{"rule": "START -> A.$z1"}]}', 2, "nothing gives `$z1`"),
        ('{"grammar": [\n{"rule": "START -> a", "zdists": ["nm"]}]}', 2, "no distribution matches `nm`"),
        ('{"grammar": [\n{"rule": "START -> (@nn (STEM a))"}]}', 2, "needs the feature COUNT"),
        ('{"grammar": [\n{"rule": "START -> (@noun (STEM a))"}]}', 2, "no code `@noun`"),
        ('{"grammar": [\n{"rule": "START -> a", "base_weight": -1}]}', 2, "cannot be negative"),
        ('{"grammar": [\n{"rule": "S -> a"}]}', 1, "no rule rewrites the start"),
        ('{"name": "a package"}', 1, "neither a testperanto grammar"),
        ("[" * 10_000, 1, "too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_have_their_lines(run, tmp_path, text, line, message):
    (path := tmp_path / "g.json").write_text(text)
    result = run("check", path)
    assert (result.exit_code, result.output.count("error[")) == (1, 1)
    assert result.output.startswith(f"{path}:{line}:")
    assert message in result.output


@pytest.mark.parametrize("name", ["german", "german4", "white", "white.untied"])
def test_hopkins_files_convert_to_clean_files_with_the_same_sentences(data, tmp_path, name):
    source, path = data / f"grammars/testperanto/{name}.json", tmp_path / "g.wrig"
    wrig.convert(source, "wrig").write(path)
    assert (wrig.check(source, path), wrig.fmt(path, check=True)[0].changed) == ([], False)
    assert list(wrig.generate(path, 50, seed=1)) == list(wrig.generate(source, 50, seed=1))
    if "white" in name:
        own = wrig.info(wrig.loads(wrig.example("word-order")))
        assert wrig.info(source, on="s1,s2,s3,s5").expected_length == pytest.approx(own.expected_length)
