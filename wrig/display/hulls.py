"""The picture of anchors: atoms as points, and the corners of their convex hull."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull, QhullError

from formalisms.core.trees import shown
from formalisms.learn.anchors import Hull
from formalisms.learn.samples import Sample
from wrig.display.plots import save

_MOST_POINTS = 300


def plot_hulls(sample: Sample, hulls: Sequence[Hull], path: str | PathLike[str]) -> None:
    """Draw a panel for each rank, in the plane along which its anchors differ most."""
    figure = Figure(figsize=(6 * len(hulls), 5), layout="constrained")
    for axes, hull in zip(figure.subplots(1, len(hulls), squeeze=False)[0], hulls, strict=True):
        centre = hull.points[hull.corners].mean(axis=0)
        plane = np.linalg.svd(hull.points[hull.corners] - centre, full_matrices=False)[2][:2]
        points = np.pad((hull.points - centre) @ plane.T, ((0, 0), (0, 2 - len(plane))))
        corners, counts = points[hull.corners], sample.frequencies[hull.atoms]
        sizes = 4 + 120 * np.sqrt(counts / counts.max())
        with suppress(QhullError):  # Two anchors, or more on one line, enclose nothing.
            axes.fill(*corners[ConvexHull(corners).vertices].T, facecolor="#1f77b418", edgecolor="#1f77b4")
        axes.scatter(*points[:_MOST_POINTS].T, s=sizes[:_MOST_POINTS], color="grey", alpha=0.4, linewidths=0)
        axes.scatter(*corners.T, s=sizes[hull.corners] + 20, color="#d62728")
        for atom, point in zip(hull.atoms[hull.corners], corners, strict=True):
            text = shown(sample.atoms[atom][0])
            axes.annotate(text, point, (5, 5), textcoords="offset points", parse_math=False)
        rank = f" of rank {sample.ranks[hull.atoms[0]]}" * (len(sample.form.ranks) > 1)
        axes.set(
            title=f"Frequent {sample.form.atom}s{rank} by their neighbours, and the anchors",
            xticks=[],
            yticks=[],
        )
        axes.margins(0.1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        save(figure, path)
