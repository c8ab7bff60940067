"""Runs the examples in the README and the docs, page by page, and compares what they print.

A `wrig` block that begins with `# NAME.wrig` is saved under that name, and must load.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import wrig

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(wrig|console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def printed(command):
    script = f'wrig() {{ "{sys.executable}" -m wrig "$@"; }}; {command}'
    env = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    result = subprocess.run(["bash", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env)
    return re.sub(r"wrig: compiling.*\n", "", result.stdout.decode())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for language, body in BLOCK.findall(text):
        if language == "wrig":
            Path(name := body.split()[1]).write_text(body, encoding="utf-8")
            assert wrig.load(name).model.rules
        elif language == "console":
            for command, expected in COMMAND.findall(body):
                assert printed(command) == expected, command
        else:
            example = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
    for target in re.findall(r"\]\(([\w./-]+\.md)(?:#[\w-]+)?\)", text):
        assert (page.parent / target).is_file()
