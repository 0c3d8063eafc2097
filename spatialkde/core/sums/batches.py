"""Cut a mixture into batches. Sums add, so each batch can be sorted and summed by itself."""

import math
from collections.abc import Iterator

import numpy as np

from spatialkde.core.arrays import Floats, chunks, unrepeated
from spatialkde.core.job import Job
from spatialkde.core.sums.mixture import Mixture

BATCH = 1 << 20
"""The most kernels in a batch: sorting them stays in cache, and bounds the working memory."""


def batches(
    mixture: Mixture, job: Job, *, size: int = BATCH, height_range: float = math.inf
) -> Iterator[tuple[Mixture, Job]]:
    """Yield batches of at most `size` kernels, each with its share of the job.

    Within a batch, stretches differ by at most a factor of 2, so that one bucket size suits them
    all, and positive heights differ by at most a factor of `height_range`.
    """
    # Stretched kernels are copied once more as they are split, which smaller batches pay for.
    stretched = len(unrepeated(mixture.stretches)) > 1
    for part in chunks(len(mixture), min(size, BATCH // 8 if stretched else BATCH)):
        for alike in octaves(mixture[part]):
            for batch in _split(alike, "heights", height_range):
                yield batch, job.part(len(batch) / len(mixture))


def octaves(mixture: Mixture) -> Iterator[Mixture]:
    """Yield parts within which stretches differ by at most a factor of 2."""
    return _split(mixture, "stretches", 2.0)


def _split(mixture: Mixture, by: str, ratio: float) -> Iterator[Mixture]:
    values: Floats = getattr(mixture, by)
    distinct = unrepeated(values)
    top = float(distinct.max())
    if ratio == math.inf or top <= ratio * distinct.min(where=distinct > 0, initial=math.inf):
        yield mixture
        return
    with np.errstate(divide="ignore"):
        ranks = np.floor((math.log(top) - np.log(values)) / math.log(ratio))
    for rank in np.unique(ranks[values > 0]):
        yield mixture[ranks == rank]
