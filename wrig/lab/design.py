"""An experiment's file, checked whole and spread into its grid of runs."""

import inspect
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import compress, product
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from attrs import field, fields, frozen

from formalisms.core.errors import WrigError, suggestion
from formalisms.core.hashing import digest
from formalisms.learn.forms import STRINGS
from formalisms.learn.synthesis import LONGEST
from grammar_lang.bundled import bundled
from grammar_lang.source import STDIN, normal, read_source
from wrig.api.grammar import Grammar, load, switch_names
from wrig.api.synth import MOST_RULES
from wrig.lab.models import imported, reference_of
from wrig.lab.runs import Run, Sample, Simulation, Training, Truth
from wrig.lab.settings import BUILT_IN
from wrig.lab.toml_file import Table, TomlFile, Unfit, flag, plain, real, several, text, whole

MAX_RUNS = 100_000
MAX_SENTENCES = 10**8
KINDS = ("language-model", "simulation")
Labels = dict[str, Any]


@frozen
class Cell:
    """A row of the results: its place in the grid, and the runs that fill it."""

    labels: Labels
    run: Run
    truth: Truth | None = None


@frozen
class Design:
    kind: str
    cells: list[Cell]
    """Trial by trial, so that an experiment that is cut short has whole trials."""
    grammars: dict[str, bytes] = field(factory=dict, repr=False)
    """The compressed text of each grammar, by its digest."""

    def runs(self) -> dict[str, tuple[Run, Labels]]:
        """Return each distinct run by its key, with labels to call it by."""
        found: dict[str, tuple[Run, Labels]] = {}
        for cell in self.cells:
            found.setdefault(cell.run.key, (cell.run, cell.labels))
            if cell.truth:
                labels = {name: label for name, label in cell.labels.items() if not name.startswith("model")}
                found.setdefault(cell.truth.key, (cell.truth, labels | {"model": "(truth)"}))
        return found


def bundled_designs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((bundled()["toy"].parent / "experiments").glob("*.toml"))}


def read_design(config: str | PathLike[str], encoding: str | None = None) -> Design:
    """Read a file, or a bundled design by its name. Raises a `SourceError` with all of its mistakes."""
    path, known = fspath(config), bundled_designs()
    if path != STDIN and (not Path(path).exists() or Path(path).is_dir()):
        if (name := path.removesuffix(".toml")) not in known:
            hint = suggestion(name, known, f"the bundled ones are {', '.join(known)}")
            raise WrigError(f"there is no file or bundled design `{path}`; {hint}")
        path = str(known[name])
    top = TomlFile(read_source(path, encoding)).root
    if (kind := top.get("kind", text, KINDS[0])) not in KINDS:
        hint = suggestion(kind, KINDS, f"the kinds are {' and '.join(KINDS)}")
        top.complain("kind", f"there is no kind of experiment `{kind}`", hint)
        top.file.stop_at_mistakes()
    seed, trials = top.get("seed", whole(0, 2**63 - 1), 0), top.get("trials", whole(1, MAX_RUNS), 1)
    top.require("sentences", "sentences = 10000")
    sizes: list[int] = top.get("sentences", several(whole(1, MAX_SENTENCES)), [])
    seeds = {trial: digest("trial", seed, trial) % 2**48 for trial in range(1, trials + 1)}
    return (_simulations if kind == "simulation" else _trainings)(top, seeds, sizes)


def _limit(table: Table, runs: int) -> None:
    if runs > MAX_RUNS:
        message = f"the grid has at least {runs:,} runs, and the limit is {MAX_RUNS:,}"
        table.complain("trials", message, "split it into several files")
        table.file.stop_at_mistakes()


def _grid(table: Table, axes: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    _limit(table, math.prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _steps(value: Any) -> int | None:
    if value != "converged" and not (type(value) is int and value >= 0):
        raise Unfit('a number of iterations or "converged"')
    return None if value == "converged" else int(value)


def _simulations(top: Table, seeds: dict[int, int], sizes: list[int]) -> Design:
    axes: dict[str, Sequence[Any]] = {
        "trial": list(seeds),
        "alpha": top.get("alpha", several(real(1e-6, 1e6)), [0.1]),
        "sigma": top.get("sigma", several(real(0, 100)), [4.0]),
        "length": top.get("length", several(real(0.01, LONGEST)), [5.0]),
        "nonterminals": top.get("nonterminals", several(whole(2, STRINGS.most_nonterminals)), [10]),
        "terminals": top.get("terminals", several(whole(1, MOST_RULES)), [1000]),
        "sentences": sizes,
        "told": top.get("told", several(flag), [True]),
        "em": top.get("em", several(_steps), [None]),
    }
    if max(axes["terminals"]) * max(axes["nonterminals"]) > MOST_RULES:
        top.complain(
            "terminals", f"a grammar would have over {MOST_RULES:,} rules", "ask for fewer terminals"
        )
    top.refuse_others()
    top.file.stop_at_mistakes()
    cells = []
    for point in _grid(top, axes):
        trial = point.pop("trial")
        labels = point | {"em": "converged" if point["em"] is None else point["em"], "trial": trial}
        cells.append(Cell(labels, Simulation(**point, seed=seeds[trial])))
    return Design("simulation", cells)


@frozen
class _Language:
    labels: Labels
    digest: str
    on: tuple[str, ...]
    live: bool


@frozen
class _Model:
    labels: Labels
    reference: str
    code: str | None
    settings: dict[str, Any]


def _trainings(top: Table, seeds: dict[int, int], sizes: list[int]) -> Design:
    shares = top.get("split", _shares, [80.0, 10.0, 10.0])
    parts = {size: _parts(size, shares) for size in sizes}
    for size in (size for size in sizes if min(parts[size]) < 1):
        top.complain("sentences", f"{size} sentences leave a part of the split empty", "ask for more")
    freeze = top.get("freeze", whole(1, MAX_SENTENCES), None)
    min_count, truth = top.get("min_count", whole(1, 10**9), 2), top.get("truth", flag, True)
    models, grammars = list(_models(top)), dict[str, bytes]()
    languages = list(_languages(top, grammars, len(seeds) * len(sizes) * max(1, len(models))))
    top.refuse_others()
    top.file.stop_at_mistakes()
    cells = []
    for (trial, seed), language, size, model in product(seeds.items(), languages, sizes, models):
        sample = Sample(language.digest, language.on, freeze if language.live else None, parts[size], seed)
        labels = language.labels | {"sentences": size} | model.labels | {"trial": trial}
        run = Training(sample, min_count, model.reference, model.code, model.settings)
        cells.append(Cell(labels, run, Truth(sample) if truth and (freeze or not language.live) else None))
    return Design("language-model", cells, grammars)


def _shares(value: Any) -> list[float]:
    if not (isinstance(value, list) and len(value) == 3):
        raise Unfit("the shares of train, dev and test, such as [80, 10, 10]")
    return [real(1e-9, 1e9)(share) for share in value]


def _parts(size: int, shares: Sequence[float]) -> tuple[int, int, int]:
    dev, test = (round(size * share / sum(shares)) for share in shares[1:])
    return size - dev - test, dev, test


def _varying(prefix: str, axes: Mapping[str, Sequence[Any]], point: Mapping[str, Any]) -> Labels:
    return {f"{prefix}.{name}": point.get(name) for name, values in axes.items() if len(values) > 1}


def _models(top: Table) -> Iterator[_Model]:
    top.require("models", "[models.ngram]")
    tables = top.table("models")
    for name in tables.values:
        table, code = tables.table(name), None
        reference = table.get("type", text, name)
        if reference in BUILT_IN:
            axes = {}
            for setting in fields(BUILT_IN[reference]):
                check = (whole if setting.type is int else real)(*setting.metadata["range"])
                axes[setting.name] = table.get(setting.name, several(check), [setting.default])
            table.refuse_others()
            for width, heads in product(axes.get("width", ()), axes.get("heads", ())):
                if width % heads:
                    table.complain(
                        "heads", f"{heads} heads do not divide a width of {width}", "change either"
                    )
        else:
            axes = {key: table.get(key, several(plain), [0]) for key in table.values if key != "type"}
            try:
                function, code = imported(reference := reference_of(reference))
                inspect.signature(function).bind("train", "dev", "seed", **axes)
            except WrigError as error:
                table.blame("type", error)
            except (TypeError, ValueError) as error:
                hint = "it is called with train, dev, seed, and these settings by keyword"
                table.complain("type", f"`{reference}` cannot be called: {error}", hint)
        for point in _grid(top, axes):
            yield _Model({"model": name} | _varying("model", axes, point), reference, code, point)


def _param(value: Any) -> str:
    if type(value) not in (int, float, str):
        raise Unfit('a number, or a fraction such as "1/3"')
    return str(value)


def _grammars(top: Table) -> dict[str, Grammar]:
    top.require("grammar", 'grammar = "word-order"')
    found, examples = {}, bundled()
    for name in top.get("grammar", several(text), list[str]()):
        path = top.file.source.folder / name
        try:
            if not path.is_file() and name not in examples:
                hint = suggestion(name, examples, "give a path from this file's folder, or an example's name")
                raise WrigError(f"there is no grammar `{name}`; {hint}")
            found[name] = load(
                path.absolute() if name == STDIN else path if path.is_file() else examples[name]
            )
        except WrigError as error:
            top.blame("grammar", error)
    return found


def _switches(value: Any) -> list[str]:
    if not (isinstance(value, list) and all(isinstance(name, str) for name in value)):
        raise Unfit('the switches that are on, such as ["verb_object"] or []')
    return switch_names(value) or []


def _orders(top: Table) -> dict[str, list[str]] | None:
    """Return the switches of each named order, or None for all orders."""
    if top.values.get("orders") == "all":
        top.get("orders", text, "")
        return None
    if not isinstance(top.values.get("orders", {}), dict):
        top.get("orders", plain, None)
        top.complain(
            "orders", "`orders` cannot have this value", 'give "all", or a table of lists of switches'
        )
        return {}
    table = top.table("orders")
    return {name: table.get(name, _switches, []) for name in table.values}


def _all_orders(top: Table, switches: Sequence[str]) -> dict[str, list[str]]:
    _limit(top, 2 ** len(switches))
    settings = product((0, 1), repeat=len(switches))
    return {"".join(map(str, bits)) or "default": list(compress(switches, bits)) for bits in settings}


def _languages(top: Table, texts: dict[str, bytes], runs_each: int) -> Iterator[_Language]:
    """Yield each grammar under each setting of its params and switches, having solved it under all of them."""
    before = len(top.file.mistakes)
    grammars, named, table = _grammars(top), _orders(top), top.table("params")
    all_loaded = len(top.file.mistakes) == before
    axes = {normal(name): table.get(name, several(_param), list[str]()) for name in table.values}
    declared = sorted({name for grammar in grammars.values() for name in grammar.params})
    for name in table.values:
        if all_loaded and normal(name) not in declared:
            hint = suggestion(
                name, declared, f"the params are {', '.join(declared)}" if declared else "remove it"
            )
            table.complain(name, f"no grammar here has a param `{name}`", hint)
    plans = []
    for name, grammar in grammars.items():
        own = {param: values for param, values in axes.items() if values and param in grammar.params}
        orders = _all_orders(top, grammar.switches) if named is None else named
        plans.append((name, grammar, _grid(top, own), orders or {"default": list(grammar.weighted.on)}))
    _limit(top, runs_each * sum(len(points) * len(orders) for _, _, points, orders in plans))
    for name, grammar, points, orders in plans:
        for point in points:
            try:
                tuned = load(grammar, params=point)
            except WrigError as error:
                top.blame("params", error)
                continue
            whole_text = tuned.dumps().encode()
            texts[fingerprint := sha256(whole_text).hexdigest()] = zlib.compress(whole_text, 1)
            for order, on in orders.items():
                try:
                    switched = load(tuned, on=on)
                    live = switched.weighed.backbone.inspection.stateful and not switched.is_frozen
                except WrigError as error:
                    where, key = (Table(top.file, ("orders",), {}), order) if named else (top, "grammar")
                    where.blame(key, error, f"in {name}, " if len(plans) > 1 else "")
                    continue
                labels = {"grammar": name, **_varying("params", axes, point), "order": order}
                yield _Language(labels, fingerprint, tuple(sorted(set(on))), bool(live))
