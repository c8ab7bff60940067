import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from formalisms.core.compiler import Kernel
from tests.shadow import both_ways, forbid_negative_indices

settings.register_profile(
    "wrig",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("WRIG_TEST_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("wrig")


@pytest.fixture(autouse=True)
def _kernels_run_both_ways(monkeypatch):
    forbid_negative_indices(monkeypatch)
    monkeypatch.setattr(Kernel, "__call__", both_ways(int(os.environ.get("WRIG_TEST_STEPS", 5000))))


@pytest.fixture(scope="session")
def data():
    """The folder of public grammars and treebanks, which is not part of the project."""
    if not os.environ.get("WRIG_TEST_DATA"):
        pytest.skip("WRIG_TEST_DATA is not set")
    return Path(os.environ["WRIG_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def base_grammar(data):
    return data / "grammars/white-cotterell/base-grammar.gr"


@pytest.fixture
def run():
    """Run the command line in this process."""
    from click.testing import CliRunner

    from wrig.cli import wrig

    return lambda *arguments, stdin=None: CliRunner().invoke(
        wrig, list(map(str, arguments)), input=stdin, catch_exceptions=False
    )
