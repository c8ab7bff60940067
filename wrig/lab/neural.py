"""An LSTM and a transformer language model, from torch's own modules, and the loop that trains both."""

import copy
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from formalisms.core.arrays import Floats, Ints
from formalisms.core.errors import WrigError
from wrig.lab.data import END, Sentences
from wrig.lab.settings import Network, Transformer

_POOL = 4
"""Batches that are sorted by length together: few, or every batch would teach one length."""
_SCORED_LOGITS = 1 << 20
_SCORED_TOKENS = 4096
_MEMORY = 0.99
"""The decay, at each step, of the running average of the weights."""
_one_at_a_time = threading.Lock()
"""Dropout draws from a generator that the whole process shares."""


class _Recurrent(nn.Module):  # type: ignore[misc]
    def __init__(self, settings: Network) -> None:
        super().__init__()
        between = settings.dropout if settings.layers > 1 else 0
        self.lstm = nn.LSTM(
            settings.width, settings.width, settings.layers, batch_first=True, dropout=between
        )

    def forward(self, vectors: Tensor) -> Tensor:
        return self.lstm(vectors)[0]


class _Attentive(nn.Module):  # type: ignore[misc]
    def __init__(self, settings: Transformer) -> None:
        super().__init__()
        width = settings.width
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, settings.heads, 4 * width, settings.dropout, batch_first=True, norm_first=True
            )
            for _ in range(settings.layers)
        )
        for layer in self.layers:
            # Only the residual branches drop out: masks inside them would double a step's time on a CPU.
            layer.dropout, layer.self_attn.dropout = nn.Identity(), 0.0

    def forward(self, vectors: Tensor) -> Tensor:
        (_, length, width), device = vectors.shape, vectors.device
        column = torch.arange(width, device=device)
        angles = torch.arange(length, device=device)[:, None] * 1e-4 ** (column // 2 * 2 / width)
        vectors = vectors + torch.sin(angles + column % 2 * (math.pi / 2))
        mask = nn.Transformer.generate_square_subsequent_mask(length, device)
        for layer in self.layers:
            vectors = layer(vectors, mask, is_causal=True)
        return vectors


class _LanguageModel(nn.Module):  # type: ignore[misc]
    """Either body between one table of word vectors, which serves as the input and the output layer."""

    def __init__(self, settings: Network, unigram: Tensor) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.randn(len(unigram), settings.width) * 0.02)
        self.bias = nn.Parameter(unigram.log())
        self.body = _Attentive(settings) if isinstance(settings, Transformer) else _Recurrent(settings)
        self.norm, self.dropout = nn.LayerNorm(settings.width), nn.Dropout(settings.dropout)

    def read(self, vectors: Tensor, real: Tensor) -> Tensor:
        """Return the state before each real token, given the vectors of the tokens before them."""
        states = self.body(self.dropout(vectors * math.sqrt(vectors.shape[-1])))
        return self.dropout(self.norm(states.flatten(0, 1).index_select(0, real)))

    def loss(self, inputs: Tensor, real: Tensor, targets: Tensor, chances: Tensor | None) -> Tensor:
        """Return the summed cross-entropy. With `chances`, each word enters the softmax with its chance.

        A word that enters is weighted by the inverse of its chance, so the normaliser is unbiased.
        """
        if chances is None:
            states = self.read(functional.embedding(inputs, self.words), real)
            return functional.cross_entropy(
                functional.linear(states, self.words, self.bias), targets, reduction="sum"
            )
        rivals = (torch.rand_like(chances) < chances).nonzero()[:, 0]
        # One look-up for all three uses, since each would have a gradient as large as the table.
        used = self.words.index_select(0, torch.cat([inputs.flatten(), targets, rivals]))
        read, right, wrong = used.split([inputs.numel(), len(targets), len(rivals)])
        states = self.read(read.view(*inputs.shape, -1), real)
        # A target takes its own column if it was drawn, and otherwise a last column that is kept empty.
        columns = torch.full_like(chances, len(rivals), dtype=torch.long)
        columns[rivals] = torch.arange(len(rivals), device=rivals.device)
        offsets = functional.pad(self.bias[rivals] - chances[rivals].log(), (0, 1), value=-1e4)
        logits = functional.linear(states, functional.pad(wrong, (0, 0, 0, 1)), offsets)
        own = (states * right).sum(1) + self.bias.index_select(0, targets)
        logits.scatter_(1, columns[targets][:, None], own[:, None])
        return functional.cross_entropy(logits, columns[targets], reduction="sum")


def _batch(sentences: Sentences, chosen: Ints, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Return padded inputs, the flat places of the real ones, and the tokens that follow those."""
    starts = sentences.offsets[chosen]
    lengths = sentences.offsets[chosen + 1] - starts
    steps = np.arange(lengths.max())
    places, real = starts[:, None] + steps, steps < lengths[:, None]
    # The token before a sentence is an `END`, for the first sentence too: index -1 wraps around.
    inputs = np.where(real, sentences.ids[np.where(real, places - 1, 0)], END)
    arrays = inputs, np.flatnonzero(real), sentences.ids[places[real]]
    return tuple(torch.from_numpy(array).to(device) for array in arrays)


def _shuffled(sentences: Sentences, size: int, random: np.random.Generator) -> Iterator[Ints]:
    order, lengths = random.permutation(len(sentences)), np.diff(sentences.offsets)
    order = order[np.lexsort((lengths[order], np.arange(len(order)) // (_POOL * size)))]
    return (order[k * size : (k + 1) * size] for k in random.permutation(math.ceil(len(order) / size)))


class Trained:
    """Gives each sentence's log-probability, always under the full softmax."""

    def __init__(self, model: _LanguageModel) -> None:
        self.model = model.eval()
        self.details: dict[str, Any] = {}

    def __call__(self, sentences: Sentences) -> Floats:
        model, lengths = self.model, np.diff(sentences.offsets)
        order, scores = np.argsort(lengths, kind="stable"), np.empty(len(sentences))
        rows = max(64, _SCORED_LOGITS * (64 if model.words.is_cuda else 1) // len(model.words))
        cuts = np.flatnonzero(np.diff(np.cumsum(lengths[order]) // _SCORED_TOKENS)) + 1
        with torch.inference_mode():
            for chosen in np.split(order, cuts):
                inputs, real, targets = _batch(sentences, chosen, model.words.device)
                states = model.read(functional.embedding(inputs, model.words), real)
                losses = [
                    functional.cross_entropy(
                        functional.linear(part, model.words, model.bias), right, reduction="none"
                    )
                    for part, right in zip(states.split(rows), targets.split(rows), strict=True)
                ]
                starts = np.cumsum(lengths[chosen]) - lengths[chosen]
                scores[chosen] = -np.add.reduceat(torch.cat(losses).cpu().double().numpy(), starts)
        return scores


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def train_network(train: Sentences, dev: Sentences, seed: int, settings: Network) -> Trained:
    """Train with AdamW, and return the running average of the weights at the epoch that did best on dev."""
    with _one_at_a_time:
        torch.manual_seed(seed)
        return _train(train, dev, np.random.default_rng(seed), settings, best_device())


def _train(
    train: Sentences, dev: Sentences, random: np.random.Generator, settings: Network, device: torch.device
) -> Trained:
    counts = torch.from_numpy(np.bincount(train.ids, minlength=len(train.vocabulary)) + 1.0).float()
    model = _LanguageModel(settings, counts / counts.sum()).to(device)
    chances = None
    if 0 < settings.samples < len(counts):
        chances = (settings.samples * counts**0.75 / (counts**0.75).sum()).clamp(max=1).to(device)
    weights = list(model.parameters())
    groups = [
        {"params": [weight for weight in weights if weight.dim() > 1], "weight_decay": settings.weight_decay},
        {"params": [weight for weight in weights if weight.dim() == 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, settings.learning_rate, (0.9, 0.98), fused=True)
    average = best = Trained(copy.deepcopy(model))
    averaged = list(average.model.parameters())
    usual_tokens, step, history = settings.batch * len(train.ids) / len(train), 0, []
    for epoch in range(settings.epochs):
        for chosen in _shuffled(train, settings.batch, random):
            step += 1
            for group in optimiser.param_groups:
                group["lr"] = settings.learning_rate * min(1, step / max(1, settings.warmup))
            optimiser.zero_grad()
            (model.loss(*_batch(train, chosen, device), chances) / usual_tokens).backward()
            nn.utils.clip_grad_norm_(model.body.parameters(), 1.0, foreach=device.type != "mps")
            optimiser.step()
            with torch.no_grad():
                for mean, weight in zip(averaged, weights, strict=True):
                    mean.lerp_(weight, max(1 - _MEMORY, 9 / (step + 9)))
        history.append(-float(average(dev).sum()) / len(dev.ids))
        if not history[-1] < 700:
            raise WrigError(f"training diverged in epoch {epoch + 1}; lower `learning_rate`")
        if (best_epoch := int(np.argmin(history))) == epoch:
            best = copy.deepcopy(average)
        elif epoch - best_epoch >= settings.patience:
            break
    best.details = {
        "parameters": sum(weight.numel() for weight in weights),
        "epochs": len(history),
        "best_epoch": best_epoch + 1,
        "device": device.type,
        "dev_perplexities": [math.exp(loss) for loss in history],
    }
    return best
