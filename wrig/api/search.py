"""The search behind `fit`: a grammar under other params, sampled just far enough for a target's curves."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from threading import get_ident

import numpy as np

from formalisms.core.arrays import Floats
from formalisms.core.errors import WrigError
from formalisms.core.hashing import digest
from formalisms.learn.tuning import minimise, runs_for
from formalisms.sampling.dependencies import Dependencies
from formalisms.sampling.run import Run
from formalisms.sampling.sampler import Sampler
from formalisms.sampling.voicing import Voicing
from grammar_lang.semantics.params import Scale, Use
from wrig.api.curves import Curves, mean_curves, name_for
from wrig.api.generate import generate
from wrig.api.grammar import Grammar, load
from wrig.corpus.bigrams import Census, Forms, sampled_words
from wrig.corpus.curves import Tally

_BATCH, _MOST_BEFORE, _MOST_FRESH = 16, 32, 320
_PRECISION = 0.001
"""Reported curves take fresh samples, a batch at a time, until their standard errors are this small."""
_MARGIN = 1.04
Values = Mapping[str, str]


def samples_for(params: int) -> int:
    """Return the most samples that a fit draws."""
    return 1 + params + runs_for(params) + _MOST_BEFORE + _MOST_FRESH


def _flat(curves: Curves) -> Floats:
    return np.concatenate([curve.values.ravel() for curve in curves])


def standard_error(samples: Sequence[Curves]) -> float:
    """Return the largest standard error of a point on the samples' mean curves."""
    return float(np.std(list(map(_flat, samples)), axis=0, ddof=1).max() / np.sqrt(len(samples)))


class _Worker:
    """One thread's sampler. Discounts and strengths change no table, so with only those it is laid out once."""

    def __init__(self, grammar: Grammar, target: Curves, regrounds: bool) -> None:
        self.grammar, self.target, self.regrounds = grammar, target, regrounds
        self.sentences = 0
        self._values: Values = {}
        self._length: int | None = None
        self._use(generate(grammar).sampler)

    def _use(self, sampler: Sampler) -> None:
        self._sampler, self._dependencies = sampler, Dependencies(sampler.backbone)
        self._voicing, self._forms = Voicing(sampler.backbone, sampler.speech), Forms()

    def _set(self, values: Values) -> None:
        changed = load(self.grammar, params=values)
        if self.regrounds:
            sampler = generate(changed).sampler
            sampler.speech = self._sampler.speech
            self._use(sampler)
        else:
            self._sampler = self._sampler.retuned(changed.weighted.distributions)
        self._values = values

    def sample(self, values: Values, seed: int) -> Curves:
        """A run of known length draws nothing ahead in vain. One that falls short is made again without an end."""
        if values != self._values:
            self._set(values)
        for n in (self._length, None):
            tallies = {curve.relation: Tally(curve.sizes[-1], in_order=False) for curve in self.target}
            census, run = (
                Census(name_for(self.grammar), tallies),
                Run(self._sampler, n, seed, voicing=self._voicing),
            )
            with self.grammar.explained():
                census.read(sampled_words(run, self._dependencies, self._forms, 1), endless=n is None)
            self.sentences += census.sentences
            if all(tally.is_full for tally in tallies.values()):
                break
        self._length = int(_MARGIN * census.needed) + 1
        return Curves(mean_curves([census], "all"))


class Search:
    """Samples are drawn on a pool's threads. Each depends only on its params and its seed."""

    def __init__(
        self,
        grammar: Grammar,
        uses: Mapping[str, set[Use]],
        target: Curves,
        seed: int,
        pool: Executor,
        advance: Callable[[], None],
    ) -> None:
        self.grammar, self.target, self.seed, self.pool, self.advance = grammar, target, seed, pool, advance
        self.scales = {name: Scale.of(own, grammar.params[name]) for name, own in uses.items()}
        self._regrounds = not set(chain(*uses.values())) <= {"discount", "strength"}
        self._workers: dict[int, _Worker] = {}

    @property
    def sentences(self) -> int:
        return sum(worker.sentences for worker in self._workers.values())

    def _sample(self, purpose: str, job: tuple[Values, int]) -> Curves | WrigError:
        if get_ident() not in self._workers:
            self._workers[get_ident()] = _Worker(self.grammar, self.target, self._regrounds)
        try:
            return self._workers[get_ident()].sample(job[0], digest("fit", self.seed, purpose, job[1]))
        except WrigError as error:  # Such as weights under which sentences have no finite mean length.
            return error

    def _samples(self, purpose: str, jobs: Iterable[tuple[Values, int]]) -> Iterator[Curves | WrigError]:
        for found in self.pool.map(partial(self._sample, purpose), jobs):
            self.advance()
            yield found

    def fresh(self, values: Values) -> list[Curves]:
        """Return samples whose seeds the search never sees. With no values, fewer will do: they show the start."""
        samples: list[Curves] = []
        while len(samples) < (_MOST_FRESH if values else _MOST_BEFORE):
            for found in self._samples("report", [(values, len(samples) + k) for k in range(_BATCH)]):
                if isinstance(found, WrigError):
                    raise found
                samples.append(found)
            if standard_error(samples) <= _PRECISION:
                break
        return samples

    def _active(self) -> dict[str, Scale]:
        """Return the params that matter: a change in any other leaves a sample's curves exactly as they were."""
        first = {name: scale.text(scale.coordinates[1]) for name, scale in self.scales.items()}
        jobs = [(first, 0)]
        for name, scale in self.scales.items():
            _, start, high = scale.coordinates
            jobs.append((first | {name: scale.text(start + (1 if start + 1 < high else -1))}, 0))
        usual, *moved = self._samples("search", jobs)
        if isinstance(usual, WrigError):
            raise usual
        active = {name: self.scales[name] for name, found in zip(first, moved, strict=True) if found != usual}
        if not active:
            raise WrigError(f"these curves of {name_for(self.grammar)} depend on none of {', '.join(first)}")
        return active

    def best(self) -> Values:
        """Return the values, for the params that matter, that bring the mean curves nearest the target."""
        scales, wanted = self._active(), _flat(self.target)

        def values_at(point: Floats) -> Values:
            return {
                name: scale.text(x) for (name, scale), x in zip(scales.items(), point.tolist(), strict=True)
            }

        def residuals(jobs: Sequence[tuple[Floats, int]]) -> list[Floats | None]:
            samples = self._samples("search", [(values_at(point), number) for point, number in jobs])
            return [None if isinstance(found, WrigError) else _flat(found) - wanted for found in samples]

        low, start, high = np.array([scale.coordinates for scale in scales.values()]).T
        return values_at(minimise(residuals, start, low, high, digest("fit", self.seed)))
