"""`check` on a small file beside its imports, its growth with the number of rules, and an edit in an editor."""

import sys
import tempfile
from pathlib import Path

from analysis import random_grammar
from measuring import WRIG, median, report, seconds_of

from grammar_lang.source import Source
from wrig.editor.document import Document

LIBRARIES = "import attrs, click, lark, numpy"


def main():
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for rules in (50, 10**4, 10**5):
            (path := Path(folder) / "g.wrig").write_text(random_grammar(rules // 10, 10))
            seconds[rules] = median([*WRIG, "check", path], runs=7 if rules == 50 else 3)
    imports = median([sys.executable, "-c", LIBRARIES], runs=7)
    report(
        "check of 50 rules, over its libraries' imports",
        seconds[50] / imports,
        at_most=2,
        detail=f"{seconds[50]:.2f} s",
    )
    detail = f"{seconds[10**4]:.1f} s, {seconds[10**5]:.1f} s"
    report("check of 10^5 rules, over 10^4", seconds[10**5] / seconds[10**4], at_most=12, detail=detail)
    text = random_grammar(150, 10)
    edits = (Source.of(text.replace("N75 ->", f'N75 -> "{"x" * size}"', 1)) for size in range(1, 99))
    report("seconds to check an edit among 1,500 rules", seconds_of(lambda: Document(next(edits)), 7))


if __name__ == "__main__":
    main()
