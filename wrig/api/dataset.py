"""Data sets: train, dev and test splits, in one word order or in all."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from hashlib import sha256
from itertools import compress, product
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Unpack

from attrs import field, frozen

import wrig
from formalisms.core.arrays import Ids, Ints
from formalisms.core.cores import usable_cores
from formalisms.core.errors import OptionError, WrigError
from formalisms.sampling.blocks import Block
from formalisms.sampling.orders import Orders, Parallel
from formalisms.sampling.run import Run
from grammar_lang.lint.setting import tested_switches
from grammar_lang.source import Source, read_source
from wrig.api.generate import Corpus, TokenIds, generate
from wrig.api.grammar import Grammar, GrammarLike, Settings, from_source, load, switch_names
from wrig.corpus import manifest
from wrig.corpus.pieces import Pieces
from wrig.corpus.reading import File
from wrig.corpus.split_files import batches, files_for
from wrig.corpus.splits import SPLITS, Plan
from wrig.corpus.text import token_pieces

MAX_FREE_SWITCHES = 10
SHARES = (80, 10, 10)


@frozen(eq=False)
class Dataset:
    """Splits held in memory, from which any of the word orders can be read."""

    grammar: Grammar
    seed: int
    options: Mapping[str, Any]
    """The other arguments of `dataset` that made it."""
    switches: tuple[str, ...]
    """The switches whose settings it has."""
    vocabulary: list[str] = field(repr=False)
    format: str
    _splits: Mapping[str, Parallel] = field(repr=False)
    _orders: Orders = field(repr=False)

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(split) for name, split in self._splits.items()}

    @cached_property
    def orders(self) -> dict[str, tuple[str, ...]]:
        """The switches that are on in each word order, by its name: a digit for each of `switches`."""
        return _settings(self.switches)

    def _arranged(self, split: str, on: Iterable[str] | str | None) -> tuple[Ids, Ids, Ints]:
        names = self.orders[on] if isinstance(on, str) and on in self.orders else switch_names(on) or []
        if split not in SPLITS:
            raise OptionError(f"there is no split `{split}`; the splits are {', '.join(SPLITS)}")
        for name in sorted(set(names).difference(self.switches, self.grammar.weighted.on)):
            raise OptionError(f"this data set has no word order with `{name}` on")
        return *self._splits[split].arranged(self._orders.rows(names)), self._splits[split].starts

    def token_ids(self, split: str, on: Iterable[str] | str | None = None) -> TokenIds:
        """Return a split in a word order, given by its name or its switches. All share one vocabulary."""
        tokens, _, starts = self._arranged(split, on)
        return TokenIds(tokens, starts, self.vocabulary)

    def alignment(self, split: str, on: Iterable[str] | str | None = None) -> Ids:
        """Return, for each of those tokens, its place from 0 in its sentence with all of `switches` off."""
        return self._arranged(split, on)[1]

    @cached_property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each split as text, in the first word order."""
        words, found = Pieces(token_pieces(self.vocabulary)), {}
        for name, split in self._splits.items():
            digest = sha256()
            for batch in batches(split.starts):
                digest.update(words.spell(split.tokens, batch))
            found[name] = digest.hexdigest()
        return found

    def _manifest(self, format: str, files: list[str]) -> dict[str, Any]:
        text, model = self.grammar.dumps(), self.grammar.weighted
        splits = {
            name: {"sentences": len(split), "tokens": len(split.tokens), "sha256": self.checksums[name]}
            for name, split in self._splits.items()
        }
        return {
            "format": manifest.FORMAT,
            "version": manifest.VERSION,
            "wrig_version": wrig.__version__,
            "grammar_sha256": sha256(text.encode()).hexdigest(),
            "seed": self.seed,
            "options": {**self.options, "format": format, "on": sorted(model.on)},
            "python_voicebox": model.speaker is not None,
            "switches": self.switches,
            "splits": splits,
            "files": files,
            "grammar": text.split("\n"),
        }

    def write(
        self, folder: File, format: str | None = None, progress: Callable[[int], object] | None = None
    ) -> None:
        """Write the splits, the manifest and a card, whole or not at all. An empty split has no file.

        They replace any data set in the folder. `progress` is told the sentences in each file.
        """
        longest = max(int(split.lengths.max(initial=1)) for split in self._splits.values())
        files = files_for(format or self.format)(self.vocabulary, longest if self.switches else 0)
        filled = [name for name, size in self.sizes.items() if size]
        paths = {o: {name: Path(o, name + files.suffix).as_posix() for name in filled} for o in self.orders}

        def write_split(order: str, split: str) -> int:
            tokens, alignment, starts = self._arranged(split, self.orders[order])
            (draft / order).mkdir(exist_ok=True)
            files.write(draft / paths[order][split], starts, tokens, alignment if self.switches else None)
            return len(starts) - 1

        with manifest.drafted(Path(folder)) as draft:
            pool = ThreadPoolExecutor(usable_cores())
            try:
                for job in [pool.submit(write_split, *pair) for pair in product(self.orders, filled)]:
                    count = job.result()
                    if progress:
                        progress(count)
            finally:
                pool.shutdown(cancel_futures=True)
            data = self._manifest(format or self.format, manifest.files_under(draft))
            (draft / manifest.MANIFEST).write_bytes(
                json.dumps(data, ensure_ascii=False, indent=1).encode() + b"\n"
            )
            card = manifest.card({order or "default": own for order, own in paths.items()})
            (draft / manifest.CARD).write_bytes(card.encode())


def _settings(switches: Sequence[str]) -> dict[str, tuple[str, ...]]:
    every = product((0, 1), repeat=len(switches))
    return {"".join(map(str, bits)): tuple(compress(switches, bits)) for bits in every}


def _free_switches(grammar: Grammar) -> tuple[str, ...]:
    tested = tested_switches(grammar.weighted)
    free = tuple(name for name in grammar.switches if name not in tested)
    if not free:
        raise OptionError("the grammar has one word order: it has no switch that only `flip` uses")
    if len(free) > MAX_FREE_SWITCHES:
        raise OptionError(
            f"the grammar has 2^{len(free)} word orders, and the limit is 2^{MAX_FREE_SWITCHES}"
        )
    return free


class _Sample:
    """A corpus's first so many sentences, with the vocabulary of the last that were drawn."""

    def __init__(self, corpus: Corpus, orders: Orders) -> None:
        self.corpus, self.orders, self.vocabulary = corpus, orders, list[str]()

    def _read(self, block: Block) -> Parallel:
        self.vocabulary = block.vocabulary
        return self.orders.read(block)

    def __call__(self, n: int) -> Parallel:
        with self.corpus.grammar.explained():
            return Parallel.joined(list(Run(self.corpus.sampler, n, self.corpus.seed).map(self._read)))


def dataset(
    grammar: GrammarLike,
    n: int | None = None,
    *,
    seed: int | None = None,
    shares: Sequence[float] = SHARES,
    all_switches: bool = False,
    disjoint: bool = False,
    by: str | None = None,
    cut: int | None = None,
    min_length: int = 0,
    max_length: int | None = None,
    **settings: Unpack[Settings],
) -> Dataset:
    """Deal the n sentences that `generate` gives to train, dev and test, in these shares.

    `all_switches` keeps every setting of the switches that no `if` tests. With `disjoint`, no sentence is in
    two splits in any of the orders. With `by`, test has the sentences whose `length` or `depth` is above
    `cut`, which by default gives it about its share. Given a manifest alone, this makes its data set again.
    """
    options = {"n": n, "shares": list(shares), "all_switches": all_switches, "disjoint": disjoint, "by": by}
    options |= {"cut": cut, "min_length": min_length, "max_length": max_length}
    if isinstance(grammar, str | PathLike):
        source = read_source(fspath(grammar), settings.get("encoding"))
        if stored := manifest.manifest_in(source):
            chosen = (n, seed, by, cut, max_length, settings.get("on"))
            flags = all_switches or disjoint or min_length or settings.get("params")
            if flags or tuple(shares) != SHARES or any(value is not None for value in chosen):
                raise OptionError("a manifest has its own seed and options; only the format can be changed")
            return _again(source, stored, settings)
        loaded = from_source(source, settings)
    else:
        loaded = load(grammar, **settings)
    if n is None:
        raise OptionError("say how many sentences the data set has, with `-n`")
    return _made(loaded, seed, options, "text")


def _made(grammar: Grammar, seed: int | None, options: Mapping[str, Any], format: str) -> Dataset:
    plan = Plan(*(options[name] for name in ("n", "shares", "by", "cut", "disjoint")))
    free = _free_switches(grammar) if options["all_switches"] else ()
    if grammar.weighted.on.intersection(free):
        grammar = load(grammar, on=grammar.weighted.on.difference(free))
    corpus = generate(
        grammar, plan.n, seed=seed, min_length=options["min_length"], max_length=options["max_length"]
    )
    orders = Orders(corpus.sampler.backbone, free)
    sample = _Sample(corpus, orders)
    splits, cut = plan.deal(sample, [orders.rows(on) for on in _settings(free).values()])
    dealt = dict(zip(SPLITS, splits, strict=True))
    return Dataset(
        grammar, corpus.seed, {**options, "cut": cut}, free, sample.vocabulary, format, dealt, orders
    )


def _again(source: Source, stored: Mapping[str, Any], settings: Settings) -> Dataset:
    try:
        text, options, voicebox = "\n".join(stored["grammar"]), stored["options"], settings.get("voicebox")
        if sha256(text.encode()).hexdigest() != stored["grammar_sha256"]:
            raise ValueError("its grammar does not have its hash")
        if stored["python_voicebox"] and voicebox is None:
            raise OptionError("this data set was made with a voicebox from Python; give it again")
        own: Settings = {"on": options["on"], "voicebox": voicebox}
        grammar = from_source(Source.of(text, f"{source.name} (grammar)"), own)
        made = _made(grammar, int(stored["seed"]), options, str(options["format"]))
        if made.checksums != {name: stored["splits"][name]["sha256"] for name in SPLITS}:
            raise WrigError(
                f"{source.name}: the sentences are not those that this manifest records; it was edited, or "
                f"wrig {wrig.__version__} samples otherwise than wrig {stored['wrig_version']}, which wrote it"
            )
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise WrigError(f"{source.name}: this manifest is damaged: {cause}") from None
    return made
