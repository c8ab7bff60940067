"""Tree and tuple grammars beside a PCFG, and `nestedness` beside udapi if that is installed."""

import argparse
import gzip
import importlib.util
import os
import sys
import tempfile
from pathlib import Path

from measuring import WRIG, median, once, peak_bytes, report, seconds_of

import wrig

UDAPI = """
import sys
from udapi.block.read.conllu import Conllu
from udapi.core.document import Document

reader, projective = Conllu(files=sys.argv[1], bundles_per_doc=1000), 0
while not reader.finished:
    reader.apply_on_document(document := Document())
    projective += sum(not any(node.is_nonprojective() for node in tree.descendants) for tree in document.trees)
print(projective)
"""


def cost(grammar):
    """Return the seconds that a token of text takes."""
    n = int(20_000_000 / wrig.info(grammar).expected_length)
    corpus = wrig.generate(grammar, n, seed=1)
    return seconds_of(lambda: corpus.write(os.devnull)) / len(corpus.token_ids().ids)


def generation(data):
    plain = cost(wrig.load(data / "grammars/white-cotterell/base-grammar.gr"))
    grammars = {
        name: wrig.loads(wrig.example(name)) for name in ("abcd", "copy", "swiss-german-tag", "movement")
    }
    grammars["Danish MCFG"] = wrig.learn_counts(data / "treebanks/da_ddt-ud-dev.conllu.gz")
    for name, grammar in grammars.items():
        report(f"{name}: time a token, over base-grammar", cost(grammar) / plain, at_most=3)


def nestedness(data, folder):
    names = ["en_ewt-train-rebuilt", "da_ddt-ud-dev", "de_gsd-ud-test", "la_circse-ud-train"]
    text = b"".join(gzip.decompress((data / f"treebanks/{name}.conllu.gz").read_bytes()) for name in names)
    (small := folder / "small.conllu").write_bytes(text)
    (large := folder / "large.conllu").write_bytes(text * 4)
    words = wrig.nestedness(large).words
    once([*WRIG, "nestedness", small])
    seconds = median([*WRIG, "nestedness", large])
    report(
        "nestedness: million words a second",
        words / seconds / 1e6,
        detail=f"{words:,} words in {seconds:.2f} s",
    )
    if importlib.util.find_spec("udapi"):
        peer = median([sys.executable, "-c", UDAPI, large])
        report(
            "nestedness: times udapi", peer / seconds, 5, detail=f"udapi: {words / peer:,.0f} words a second"
        )
    peaks = [peak_bytes([*WRIG, "nestedness", *[large] * copies]) for copies in (2, 20)]
    report(
        "nestedness: memory for ten times the words",
        peaks[1] / peaks[0],
        at_most=1.1,
        detail=f"{peaks[0] / 1e6:.0f} MB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds grammars/ and treebanks/")
    data = parser.parse_args().data
    generation(data)
    with tempfile.TemporaryDirectory() as folder:
        nestedness(data, Path(folder))


if __name__ == "__main__":
    main()
