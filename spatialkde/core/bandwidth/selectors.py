"""The table of selectors, and what all of them go through. A new one is a function and a row.

A selector finds the covariance of a Gaussian kernel, and `select` carries that to any other.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints
from spatialkde.core.bandwidth import plugin, rules, validation
from spatialkde.core.bandwidth.blocks import by_blocks, without_pile_ups
from spatialkde.core.bandwidth.diffusion import diffusion
from spatialkde.core.bandwidth.pairs import MOST_PAIRED
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.bandwidth.search import Found, Search
from spatialkde.core.bandwidth.ties import FEWEST, Untied, spread_over, untied
from spatialkde.core.bandwidth.width import Curve, Width, is_positive_definite
from spatialkde.core.job import Job
from spatialkde.core.kernels import kernel_form
from spatialkde.errors import SpatialKDEError, TooLittleError, warn

SHAPES = ("scalar", "diagonal", "full")

_FEW_REPEATS = 0.01  # of the rows, which are not worth a note
_COARSE = 0.03  # of the normal width, from which a rounding step can sway a search


class Rule(NamedTuple):
    """A formula, which takes a sample and a shape."""

    formula: Callable[[Sample, str], Floats]
    shapes: tuple[str, ...] = SHAPES
    dimensions: range = range(1, 21)


class Learner(NamedTuple):
    """A search of the data.

    Attributes
    ----------
    search : callable
        Returns None if the data give it no answer.
    criterion : str
        What it minimises, in words.
    shapes : tuple of str
        The last is the default.
    most_points : float
        In one and two dimensions. More are thinned, and the width is scaled to their number.
    doubts : tuple of str
        The ends of its search at which it warns. At any other, the width is sound by design.
    mend : callable
        What is done about ties before the search.
    spread : callable
        The covariance that is taken out of the data before the search.
    """

    search: Callable[[Search], Found | None]
    criterion: str
    shapes: tuple[str, ...] = SHAPES
    dimensions: range = range(1, 7)
    most_points: float = math.inf
    doubts: tuple[str, ...] = ("finest", "widest")
    mend: Callable[[Sample], Untied] = untied
    spread: Callable[[Sample, str], Floats] = rules.cluster_spread


_ASYMPTOTIC = "asymptotic mean integrated squared error"
_SQUARED = "integrated squared error, less a constant"

SELECTORS: dict[str, Rule | Learner] = {
    "normal": Rule(rules.normal),
    "silverman": Rule(rules.silverman),
    "scott": Rule(rules.scott),
    "oversmoothed": Rule(rules.oversmoothed),
    "arcgis": Rule(rules.arcgis, shapes=("scalar",)),
    "plugin": Learner(plugin.plugin, _ASYMPTOTIC, doubts=("finest",)),
    "sheather-jones": Learner(plugin.sheather_jones, _ASYMPTOTIC, dimensions=range(1, 2)),
    "diffusion": Learner(
        diffusion,
        _ASYMPTOTIC,
        ("scalar", "full", "diagonal"),
        dimensions=range(1, 3),
        spread=rules.rough_spread,
    ),
    "scv": Learner(plugin.smoothed_cross_validation, "mean integrated squared error"),
    "lscv": Learner(validation.least_squares, _SQUARED),
    "likelihood": Learner(validation.likelihood, "mean negative log density", most_points=100_000),
    "blocks": Learner(
        by_blocks,
        _SQUARED,
        ("scalar",),
        dimensions=range(2, 3),
        doubts=(),
        mend=without_pile_ups,
        spread=rules.bulk_spread,
    ),
}


class Selection(NamedTuple):
    """How to choose a width. None is the default, for the sample or for the selector."""

    method: str | None = None
    kernel: str = "gaussian"
    product: bool = False
    shape: str | None = None
    folds: int | None = None
    seed: int = 0


def default_selector(dimensions: int) -> str:
    """Name the selector for a sample that asks for none."""
    return "plugin" if dimensions in SELECTORS["plugin"].dimensions else "normal"


def selectors_for(dimensions: int) -> list[str]:
    """Name the selectors that work in so many dimensions."""
    return [name for name, selector in SELECTORS.items() if dimensions in selector.dimensions]


def select(sample: Sample, selection: Selection, job: Job) -> Width:
    """Choose a kernel's width."""
    method, d = selection.method, sample.dimensions
    if method is None:
        method = default_selector(d)
        sample = sample.without_far_values() if method == "normal" else sample
    selector = SELECTORS[method]
    shape = selection.shape or selector.shapes[-1]
    _check(method, selection._replace(shape=shape), sample)

    if isinstance(selector, Rule):
        width = Width("gaussian", _checked(selector.formula(sample, shape), method), method)
    else:
        width = _learn(sample, method, selector, selection._replace(shape=shape), job)
    return carried(width, selection.kernel, selection.product)


def carried(gaussian: Width, kernel: str, product: bool) -> Width:
    """Return the width at which a kernel smooths as this Gaussian does."""
    if kernel == "gaussian" and not product:
        return gaussian
    form, d = kernel_form(kernel, product), len(gaussian.spread)
    factor = rules.alike(form, d)
    curve = gaussian.curve and gaussian.curve.scaled(factor * math.sqrt(form.variance(d)))
    return Width(
        kernel, gaussian.spread * factor**2, gaussian.method, product, 0, curve, gaussian.note
    )


def _check(method: str, selection: Selection, sample: Sample) -> None:
    selector, d = SELECTORS[method], sample.dimensions
    if d not in selector.dimensions:
        ends = " to ".join(map(str, sorted({selector.dimensions[0], selector.dimensions[-1]})))
        raise SpatialKDEError(
            f"The selector {method!r} is for {ends}-D data, and these are {d}-D. Choose from: "
            f"{', '.join(map(repr, selectors_for(d)))}."
        )
    if d > 1 and selection.shape not in selector.shapes:
        raise SpatialKDEError(f"The selector {method!r} is round. Leave out shape=.")
    if selection.folds is not None and method != "lscv":
        raise SpatialKDEError(f"folds= is for the selector 'lscv', and not {method!r}.")
    if selection.folds is not None and not 2 <= selection.folds <= len(sample.points):
        raise SpatialKDEError(
            f"folds={selection.folds} must be from 2 up to the {len(sample.points):,} points."
        )


def _checked(covariance: Floats, method: str) -> Floats:
    if not is_positive_definite(covariance):
        cause = "some columns follow exactly from the others, or there are too few rows"
        if covariance.diagonal().min() < 1e-200:
            cause = "the values differ too little"
        raise TooLittleError(
            f"The selector {method!r} cannot choose a width, as {cause}. Drop or rescale a column, "
            "or give bandwidth=."
        )
    return covariance


def _learn(sample: Sample, method: str, learner: Learner, selection: Selection, job: Job) -> Width:
    """Search the data, with their ties mended and their spread taken out."""
    shape, d = str(selection.shape), sample.dimensions
    plain, steps = learner.mend(sample)
    if len(plain.points) < 2 * d or plain.size < FEWEST - 1e-9:
        return _instead(
            sample, selection, job, "silverman", f"too few distinct values for {method}"
        )
    root = np.linalg.cholesky(_checked(learner.spread(plain, shape), method))
    whitening = np.asarray(np.linalg.inv(root), np.float64)
    if (np.abs(whitening) @ steps).max() > _COARSE * rules.normal_width(plain.size, d):
        plain = spread_over(plain, steps)
    some = plain.thinned(learner.most_points if d < 3 else MOST_PAIRED[d])
    some, folds = _folded(some, selection)

    if (found := learner.search(Search(some, whitening, shape, folds, job))) is None:
        return _instead(sample, selection, job, "plugin", f"{method} has no answer for these data")
    matrix, notes = root @ found.matrix @ root.T, []
    # A criterion is of densities, which whitening multiplies by a constant.
    volume, size = float(root.diagonal().prod()), math.pow(np.linalg.det(matrix), 0.5 / d)
    values = found.values + math.log(volume) if found.logarithmic else found.values / volume
    curve = Curve(learner.criterion, size * found.factors, values)

    if len(plain.points) < (1 - _FEW_REPEATS) * len(sample.points):
        notes.append("with repeats merged")
    if len(some.points) < len(plain.points):
        matrix = matrix * math.pow(some.size / plain.size, 2 / (d + 4))
        notes.append(f"scaled from {len(some.points):,} of the points")
    # Any narrower, and the estimate would show the rounding.
    if (wider := np.maximum(steps / 2 / np.sqrt(matrix.diagonal()), 1)).max() > 1:
        wider = np.full(d, wider.max()) if shape == "scalar" else wider
        matrix = matrix * wider * wider[:, None]
        notes.append("raised to half the rounding step")
    elif found.end:
        notes.append(f"the {found.end} that it tries")
        if found.end in learner.doubts:
            warn(
                f"The selector {method!r} found no best width, and stopped at the {found.end} that "
                "it can try. Choose another selector, or give a width."
            )
    return Width("gaussian", matrix, method, curve=curve, note="; ".join(notes))


def _instead(sample: Sample, selection: Selection, job: Job, method: str, why: str) -> Width:
    width = select(sample, Selection(method, shape=selection.shape), job)
    return Width(
        "gaussian",
        width.spread,
        width.method,
        curve=width.curve,
        note="; ".join(filter(None, [why, width.note])),
    )


def _folded(sample: Sample, selection: Selection) -> tuple[Sample, Ints | None]:
    """Deal the points into folds, the same in any order of the rows."""
    count = len(sample.points)
    if selection.folds is None or selection.folds >= count:
        return sample, None
    return sample.in_order(), np.random.default_rng(selection.seed).permutation(
        count
    ) % selection.folds
