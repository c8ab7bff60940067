"""The `wrig` command."""

import gc
import logging
import os
import signal
import sys
import warnings
from importlib import import_module

import click

from formalisms.core.errors import OptionError, WrigError
from wrig import __version__

_SECTIONS = {
    "Write": {
        "example": "List the bundled grammars, or print one.",
        "check": "Report everything that is wrong with grammars, or may be.",
        "explain": "Explain a diagnostic's code.",
        "fmt": "Give .wrig files the one layout.",
        "lsp": "Run the language server.",
        "draw": "Draw a tree, a derivation, dependencies or a grammar's graph.",
    },
    "Generate": {
        "generate": "Sample sentences, trees or treebanks.",
        "dataset": "Write train, dev and test splits, in one word order or all.",
        "pairs": "Make minimal pairs that break agreement.",
        "freeze": "Fix a grammar's Pitman-Yor processes.",
        "curves": "Measure the word statistics of corpora and grammars.",
        "fit": "Tune a grammar's params to a treebank's statistics.",
    },
    "Analyse": {
        "score": "Give sentences' probabilities, or each token's surprisal.",
        "parse": "Give sentences' best trees, or count their derivations.",
        "info": "Give Z, expected counts, entropy and lengths.",
        "enumerate": "List the strings or trees, shortest first.",
        "compare": "Say whether two grammars are equal up to a length.",
        "nestedness": "Measure the well-nestedness of a grammar or a treebank.",
        "reduce": "Write the equivalent proper grammar.",
        "convert": "Write a grammar in another form or formalism.",
    },
    "Learn": {
        "learn": "Make a grammar from strings, trees or a treebank.",
        "synth": "Make a random grammar to try a learner on.",
        "evaluate": "Score a learned grammar against the true one.",
        "anchors": "Find each label's best anchor in a treebank.",
        "experiment": "Run a grid of language models or simulations.",
    },
}
_COMMANDS = [name for section in _SECTIONS.values() for name in section]


class _Commands(click.Group):
    """Each command is the `command` of the module with its name, imported only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(max(map(len, _COMMANDS))), text) for name, text in section.items()]
                )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"wrig.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> None:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: click.echo(message, err=True)
            try:
                super().invoke(ctx)
            except OptionError as error:
                _fail(f"error: {error}", 2)
            except WrigError as error:
                _fail(str(error) if hasattr(error, "diagnostics") else f"error: {error}", 1)
            except BrokenPipeError:
                _discard_output()
            except KeyboardInterrupt:
                sys.exit(128 + signal.SIGINT)
            except MemoryError:
                _fail("error: there is not enough memory", 1)
            except OSError as error:
                _discard_output()
                _fail(f"error: {error.strerror or error}", 1)


def _fail(message: str, status: int) -> None:
    click.echo(message, err=True)
    sys.exit(status)


def _discard_output() -> None:
    """Keep Python from failing again, and aloud, when it flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="wrig %(version)s")
def wrig() -> None:
    """Write, check, run and learn weighted, indexed and tree grammars.

    \b
    Try:  wrig example german | wrig generate - -n 5
    """


def main() -> None:
    # No matrix here is large enough to gain from threads, and starting them takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    log = logging.getLogger("wrig")
    log.addHandler(handler := logging.StreamHandler())
    handler.setFormatter(logging.Formatter("wrig: %(message)s"))
    log.setLevel(logging.INFO)
    # As an exception, the signal lets a half-written file be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports make many objects and no garbage, and nothing needs collecting at exit.
    gc.set_threshold(200_000, 50, 100)
    try:
        wrig(prog_name="wrig")
    finally:
        gc.freeze()
