from pathlib import Path

import pytest

from wrig.lab.design import read_design
from wrig.lab.runs import Simulation
from wrig.lab.store import Store
from wrig.lab.work import perform

GRAMMAR = """
switch head_first
switch adjective_last
param long = 1
dist Noun = pitman_yor(0.5, 4)
S -> NP V flip head_first
NP -> N[noun] where noun ~ Noun
NP -> "old" NP @ long flip adjective_last
V -> "sleeps" | "eats" NP
stems stem = syllables("ka" "mo" "ri" "lu", 2..4)
voice N[noun] = stem(noun)
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Write a design beside a small grammar. The models of `own_models.py` can be named in it."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    (folder := tmp_path / "design").mkdir()
    (folder / "small.wrig").write_text(GRAMMAR)

    def write(text, head='grammar = "small.wrig"\nsentences = 300\n'):
        (folder / "grid.toml").write_text(head + text, encoding="utf-8")
        return folder / "grid.toml"

    return write


@pytest.fixture
def serially(tmp_path):
    """Do a design's runs in this process, without Dask, and return the experiment."""
    import wrig

    def do(path, folder=tmp_path / "serial"):
        design, store = read_design(path), Store(folder)
        store.prepare()
        for key, (run, _) in design.runs().items():
            grammar = b"" if isinstance(run, Simulation) else design.grammars[run.sample.grammar]
            outcome = perform(run, key, grammar)
            assert "error" not in outcome, outcome
            store.put(run, outcome)
        return wrig.experiment(design, folder)

    return do
