import pytest

import wrig


def errors(text):
    with pytest.raises(wrig.SourceError) as caught:
        wrig.loads(text)
    return caught.value.diagnostics


CFTG = 'grammar g : cftg\nS -> A("")\n'
MCFG = 'grammar g : mcfg\nstart S\nA("a", "b") <-\n'
TAG = 'grammar g : tag\ninitial a = S("a")\n'

# The place of each error is marked by « and ».
CASES = [
    ('S -> «"a»', "unclosed-quote", "close it"),
    ("S -> «'a'»", "wrong-quotes", '"a"'),
    ("S -> «“a”»", "wrong-quotes", '"a"'),
    ('S «=>» "a"', "wrong-arrow", "->"),
    ('S «::=» "a"', "wrong-arrow", "->"),
    ('S «"a"»', "missing-arrow", "|"),
    ('S -> "a" @ «0,5»', "decimal-comma", "0.5"),
    ('S -> "a" «[»0.5]', "syntax", "@ 0.5"),
    ('S -> A«[»1 "x"\nA[1] -> "a"', "unclosed-bracket", "`]`"),
    ('dist D = uniform«(»1, 2\nS -> "a" where x ~ D', "unclosed-bracket", "`)`"),
    ('S -> "a" «|»', "empty-alternative", '""'),
    ("S -> «PRP$»", "bad-name", "`PRP$`"),
    ("S -> «if»", "keyword-as-name", "backticks"),
    (r'S -> «"\q"»', "bad-escape", "JSON"),
    (r'S -> «"\ud800"»', "bad-escape", "JSON"),
    ('S -> "a" «\u200b»', "stray-character", "delete"),
    ('S -> "a" @ «1/0»', "bad-number", "number"),
    ('S -> "a" @ «1e999999999»', "bad-number", "number"),
    ('S -> "a" @ «-1»', "out-of-range", "0 or more"),
    ('S -> "a" decay «1.5»', "out-of-range", "0.5"),
    ('S -> "a" decay «0.999»', "out-of-range", "0.991"),
    ('S -> «Nuon»\nNoun -> "a"', "undefined-nonterminal", "`Noun`"),
    ("S -> «dog»", "undefined-nonterminal", '"dog"'),
    ('start «T»\nS -> "a"', "undefined-nonterminal", "rule"),
    ('S -> «A[1]»\nA -> "a"', "wrong-arity", "indices"),
    ('dist Noun = uniform(1)\nS -> "a" where x ~ «Nonu»', "undefined-distribution", "`Noun`"),
    ('dist D[1] = uniform(1)\nS -> "a" where x ~ «D[2]»', "uncovered-key", "D[2]"),
    ('param weight = 1\nS -> "a" @ «wieght»', "undefined-param", "`weight`"),
    ('switch final\nS -> "a" flip «fianl»', "undefined-switch", "`final`"),
    ('feature Number = sg\ndist D = uniform(«Numbr»)\nS -> "a" where x ~ D', "undefined-feature", "`Number`"),
    ('feature N = sing\ndist D = categorical(«snig»: 1)\nS -> "a"', "undefined-value", "`sing`"),
    ('dist D = «unifrom(1)»\nS -> "a" where x ~ D', "unknown-form", "`uniform`"),
    ('dist D = «pitman_yor(0.5)»\nS -> "a"', "bad-argument", "strength"),
    ('dist D = pitman_yor(«1», 1)\nS -> "a"', "out-of-range", "order"),
    ('dist D = pitman_yor(0.5, «-0.5»)\nS -> "a"', "out-of-range", "positive"),
    ('dist D = «uniform(5..1)»\nS -> "a"', "out-of-range", "low to high"),
    ('dist D = «uniform(0..1e30)»\nS -> "a"', "out-of-range", "4294967295"),
    ('dist D = once(«pitman_yor(0, 1)»)\nS -> "a"', "unfixed-base", "uniform"),
    ('dist «D» = pitman_yor(0, 1, base=D)\nS -> "a"', "base-cycle", "base"),
    ('S -> A[«x»]\nA[y] -> "a"', "unbound-variable", "where x ~"),
    ('S -> A[«_»]\nA[y] -> "a"', "misplaced-wildcard", "variable"),
    ('S -> A[«4294967296»]\nA[y] -> "a"', "out-of-range", "4294967295"),
    ('dist D = uniform(1)\nS -> A[1]\nA[x] -> "a" where «x» ~ D', "drawn-variable-on-left", "rename"),
    (
        'dist D = uniform(1)\ndist E[_] = uniform(1)\nS -> "a" where x ~ D, y ~ E[«x»]',
        "drawn-variable-in-key",
        "rule",
    ),
    ('«S[x]» -> "a"', "open-start", "start"),
    ('S -> head:"a" head:«"b"»', "two-heads", "relation"),
    ('switch s\nS -> "a" "b" «flip s (1 1)»', "bad-order", "1 to 2"),
    ('feature A = x\nfeature B = «x»\nS -> "a"', "duplicate-name", "one feature"),
    ('param p = 1\nparam «p» = 2\nS -> "a"', "duplicate-name", "rename"),
    ('weights absolute\n«weights relative»\nS -> "a"', "conflict", "keep one"),
    ('grammar g : «wcgf»\nS -> "a"', "unknown-kind", "`wcfg`"),
    ('grammar g : wcfg\ndist D = uniform(1)\n«S -> "a" where x ~ D»', "wrong-kind", "wrig"),
    ('use «"nowhere.wrig"»\nS -> A', "missing-file", "relative"),
    ('S -> A[1]\nvoice A[x] = «stme(x)»\nstems stem = syllables("a", 1)', "undefined-stems", "`stem`"),
    ('S -> A«(»"")', "syntax", "cftg"),
    (CFTG + 'A(x) -> "f"(x, «x»)', "copying-rule", "once"),
    (CFTG + 'A(«x») -> "a"', "deleting-rule", "once"),
    (CFTG + 'A(left) -> "f"(«lfet»)', "undefined-nonterminal", "terminal"),
    (CFTG + 'A(x) -> "f"(x, «A»)', "wrong-rank", "one rank"),
    (CFTG + 'A(x) -> «x("a")»', "bad-label", "label"),
    (CFTG + '«A("a")» -> "a"', "syntax", "A(x1, x2)"),
    (CFTG + 'A(x) -> "f"(x) «"b"»', "syntax", "->"),
    (CFTG + 'A(x) -> "f"(x)\n«switch s»', "wrong-kind", "remove"),
    (MCFG + "S(x «x» y) <- A(x, y)", "copying-rule", "once"),
    (MCFG + "S(x) <- A(x, «y»)", "deleting-rule", "once"),
    (MCFG + "S(x1 «x3») <- A(x1, x2)", "unbound-variable", "terminal"),
    (MCFG + "S(x) <- «A(x)»", "wrong-rank", "one dimension"),
    (MCFG + "S(x y) «->» A(x, y)", "syntax", "<-"),
    (TAG + 'auxiliary b = S("a", «T*»)', "bad-foot", "category"),
    (TAG + 'auxiliary b = «S("a")»', "bad-foot", "VP*"),
    (TAG + "initial b = S(«NP»)", "undefined-nonterminal", "word"),
    (TAG + 'initial b = «T[OA]("a")»', "bad-constraint", "`T`"),
    (TAG + 'initial b = S«[nothing]»("a")', "undefined-tree", "NA"),
    ("«»# nothing", "no-rules", "->"),
    ("dist D = " + "once(" * 100 + "once«(»" + "once(" * 5000, "too-deep", "inner"),
]


@pytest.mark.parametrize(("marked", "code", "hint"), CASES, ids=[f"{k}-{c[1]}" for k, c in enumerate(CASES)])
def test_one_mistake_gives_one_error_at_its_place(marked, code, hint):
    (found,) = errors(marked.replace("«", "").replace("»", ""))
    assert (found.code, tuple(found.location.span)) == (code, (marked.index("«"), marked.index("»") - 1))
    assert hint in found.hint


def test_one_run_reports_every_error_and_no_echo():
    text = """feature Number = sg | pl
dist Count = uniform(Number
S -> NP[n] VP[n] where n ~ Count
NP[n] => Det Noun[n]
VP[n] -> Verb[m]
Verb[sg] -> 'runs'
Verb[pl] -> "run" Advreb
Adverb -> "fast" @ -2
"""
    assert [(found.line, found.column, found.code) for found in errors(text)] == [
        (2, 21, "unclosed-bracket"),
        (4, 7, "wrong-arrow"),
        (5, 15, "unbound-variable"),
        (6, 13, "wrong-quotes"),
        (7, 19, "undefined-nonterminal"),
        (8, 20, "out-of-range"),
    ]


def test_an_error_shows_its_line():
    (found,) = errors('NP -> "日本"\tNuon\nNoun -> "a"')
    assert str(found).splitlines() == [
        "<text>:1:12: error[undefined-nonterminal]: the nonterminal `Nuon` is not defined",
        '1 | NP -> "日本" Nuon',
        "  |              ^^^^ help: did you mean `Noun`?",
    ]


def test_swapped_indices_show_both_places():
    text = wrig.example("german").replace(
        "nsubj:NP[noun, number, nom] head:VP[", "nsubj:NP[number, noun, nom] head:VP["
    )
    (found,) = errors(text)
    assert found.code == "sort-clash"
    assert found.location.source.line(found.line).startswith("IC[")
    assert "NP[noun, number, case] ->" in str(found)
