"""The example files that stand beside the public data."""

import pytest

import wrig
from tests.oracles import assert_fits


@pytest.fixture
def examples(data):
    if not (folder := data.parent / "examples").is_dir():
        pytest.skip("there are no examples beside the data")
    return folder


@pytest.mark.parametrize("name", ["abcd", "crossing", "absolute", "german", "switches", "toy"])
def test_it_generates(examples, name):
    assert len(set(wrig.generate(examples / f"{name}.wrig", 1000, seed=1))) > 5


def test_the_toy_probability(examples):
    corpus = wrig.generate(examples / "toy.wrig", 50_000, seed=1)
    assert_fits((sentence == ("it", "ate", "food") for sentence in corpus), {True: 0.432, False: 0.568})
