import math
from itertools import product

import numpy as np
import pytest
from pytest import approx

import wrig
from wrig.lab.data import END, Sentences, splits_of
from wrig.lab.runs import Sample
from wrig.lab.settings import Network, Transformer

torch = pytest.importorskip("torch")
from wrig.lab import neural  # noqa: E402

both = pytest.mark.parametrize("kind", [Network, Transformer])
# The last word repeats the first, three words back. A sentence has one of four equally likely forms.
AGREEING = "S -> " + " | ".join(f'"{word}" "x" "x" "{word}"' for word in "abcd")


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def data(text, sizes):
    return splits_of(Sample("", (), None, sizes, 1), wrig.loads(text)).encoded(1)


@both
def test_a_model_learns_a_distant_dependency_and_no_more_than_there_is(kind):
    train, dev, test = data(AGREEING, (1500, 200, 1000))
    settings = kind(width=32, layers=1, learning_rate=0.01, warmup=10, batch=32, epochs=8, patience=8)
    loss = -neural.train_network(train, dev, 1, settings)(test).mean()
    assert math.log(4) - 0.02 < loss < math.log(4) + 0.15


@both
def test_scores_are_those_of_one_word_at_a_time(kind, monkeypatch):
    """So no model sees ahead, and padding and batching change nothing."""
    monkeypatch.setattr(neural, "_SCORED_TOKENS", 30)
    torch.manual_seed(0)
    model = neural._LanguageModel(kind(width=8), torch.ones(3) / 3)
    torch.nn.init.normal_(model.words)
    corpus = [[*words, END] for length in (3, 0, 4, 1) for words in product((1, 2), repeat=length)]
    scores = neural.Trained(model)(
        Sentences(np.concatenate(corpus), np.cumsum([0, *map(len, corpus)]), [""] * 3)
    )

    @torch.no_grad()
    def after(history):
        state = model.read(model.words[torch.tensor([[END, *history]])], torch.tensor([len(history)]))
        return (state @ model.words.T + model.bias).log_softmax(1)[0]

    expected = [sum(float(after(words[:k])[word]) for k, word in enumerate(words)) for words in corpus]
    assert scores == approx(expected, abs=1e-4)


def test_the_sampled_normaliser_is_unbiased():
    torch.manual_seed(0)
    model = (
        neural._LanguageModel(Network(width=4, layers=1), torch.rand(12) + 0.1).eval().requires_grad_(False)
    )
    batch = torch.tensor([[END]]), torch.tensor([0]), torch.tensor([5])
    exact = float(model.loss(*batch, None))
    assert float(model.loss(*batch, torch.ones(12))) == approx(exact, rel=1e-5)
    draws = [math.exp(model.loss(*batch, torch.linspace(0.2, 0.8, 12))) for _ in range(1000)]
    assert abs(np.mean(draws) - math.exp(exact)) < 4 * np.std(draws) / math.sqrt(len(draws))


def test_a_sampled_softmax_learns_as_well_as_the_full_one():
    train, dev, test = data(
        "S -> " + " | ".join(f'"a{k}" "b{k}" @ 1/{k}' for k in range(1, 101)), (4000, 200, 500)
    )
    full, sampled = (
        -neural.train_network(
            train, dev, 1, Network(width=32, layers=1, learning_rate=0.01, epochs=5, samples=samples)
        )(test).mean()
        for samples in (0, 50)
    )
    assert sampled == approx(full, abs=0.1)
    assert sampled != full


@both
def test_training_stops_early_keeps_its_best_epoch_and_repeats(kind):
    train, dev, _ = data('S -> W W W W\nW -> "a" | "b" | "c" | "d" | "e" | "f"', (12, 100, 1))
    settings = kind(width=16, layers=1, learning_rate=0.02, warmup=0, batch=4, patience=2)
    trained = neural.train_network(train, dev, 1, settings)
    details = trained.details
    assert details["epochs"] == details["best_epoch"] + 2 < settings.epochs
    assert math.exp(-trained(dev).sum() / len(dev.ids)) == approx(min(details["dev_perplexities"]))
    assert neural.train_network(train, dev, 1, settings).details == details
    assert neural.train_network(train, dev, 2, settings).details != details


def test_a_gpu_is_chosen_if_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert neural.best_device().type == "cuda"


def test_both_models_run_from_the_command_line(config, run, tmp_path):
    small = "width = 8\nlayers = 1\nepochs = 2\n"
    result = run(
        "experiment",
        config(f"[models.lstm]\n{small}[models.transformer]\n{small}"),
        "-o",
        tmp_path,
        "--workers",
        1,
    )
    assert result.exit_code == 0, result.stderr
    header, *rows = (tmp_path / "results.csv").read_text().splitlines()
    assert len(rows) == 2
    assert "best_epoch" in header
