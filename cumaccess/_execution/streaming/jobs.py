"""Split each kind of job into a job for each slab."""

from functools import partial
from typing import Any

import numpy as np

from cumaccess_kernels.jobs import Bound, Job, Map, Reduction, Scan
from cumaccess_kernels.operators import Element, State
from cumaccess_kernels.operators.positions import relocated
from cumaccess_kernels.operators.words import WORD, fields_of, pack, packed_dtype
from cumaccess_kernels.views import View

from .feed import Feed, broadcast_strides, bytes_of, copy, raw_dtype
from .pipeline import ArraySpec, open_pipeline
from .slabs import Slab, lanes_of, shape_of, slab_sequences


def run(
    job: Job, source: View, target: View, seeds: np.ndarray | None, operands: tuple[Bound, ...]
) -> None:
    """Run a job whose operands are all on the host. The target does not clash with any other."""
    with open_pipeline() as pipeline:
        feed = Feed(pipeline, job, source, operands)
        if isinstance(job, Scan):
            _scan(feed, job, target, seeds)
        elif isinstance(job, Reduction):
            _reduce(feed, job, target)
        else:
            assert isinstance(job, Map)  # a window goes to the GPU whole
            _map(feed, job, target)


def _map(feed: Feed, job: Map, target: View) -> None:
    results = bytes_of(target, job.shape, target.strides, target.dtype)
    for (slab,) in slab_sequences(job, ()):
        spec = ArraySpec(shape_of(slab), job.target, results.dtype)
        feed.run(job, slab, spec, partial(copy, target=results[slab]))


def _scan(feed: Feed, job: Scan, target: View, seeds: np.ndarray | None) -> None:
    """The state after each slab stays on the GPU, as the seed of the next."""
    results = bytes_of(target, job.shape, target.strides, target.dtype)
    for along in slab_sequences(job, (job.axis,), job.reverse):
        before = after = None
        if seeds is not None or len(along) > 1:
            first = _seeds_for(job, seeds, along[0])
            before, after = (feed.pipeline.upload(name, first) for name in ("seeds", "finals"))
            job = job._replace(seeds=broadcast_strides(first[..., 0]))
        for slab in along:
            feed.run(
                job,
                slab,
                ArraySpec(shape_of(slab), job.target, results.dtype),
                None if job.summarizes else partial(_scatter, results, feed.index(job, slab)),
                seeds=before,
                position=slab[job.axis].start,
                finals=None if slab is along[-1] else after,
            )
            before, after = after, before
    if job.summarizes:
        feed.fetch_tables()


def _seeds_for(job: Scan, seeds: np.ndarray | None, slab: Slab) -> np.ndarray:
    """Return a packed state for each lane of a slab."""
    if seeds is None:
        seeds = pack(job.operator, job.operator.start(job.exclusive), ())
    lanes = (*job.shape[: job.axis], 1, *job.shape[job.axis + 1 :], seeds.shape[-1])
    return np.broadcast_to(seeds, lanes)[lanes_of(slab, (job.axis,))].copy()


def _scatter(target: np.ndarray, index: tuple[Any, ...], values: np.ndarray) -> None:
    if all(isinstance(each, slice) for each in index):
        copy(values, target[index])
    else:
        target[index] = values


def _reduce(feed: Feed, job: Reduction, target: View) -> None:
    packed, shape = packed_dtype(job.operator), job.result_shape
    dtype = packed if job.summarizes else target.dtype
    kept = [1 if axis in job.axes else size for axis, size in enumerate(job.shape)]
    results = bytes_of(target, shape, target.strides[: len(shape)], dtype).reshape(kept)
    for along in slab_sequences(job, job.axes):
        lanes, is_cut = results[lanes_of(along[0], job.axes)], len(along) > 1
        own = job._replace(result_shape=lanes.shape, summarizes=job.summarizes or is_cut)
        spec = ArraySpec(lanes.shape, lanes.strides, raw_dtype(packed) if is_cut else lanes.dtype)
        totals = _Totals(job, lanes, along[-1])
        for slab in along:
            deliver = partial(totals.take, slab) if is_cut else partial(copy, target=lanes)
            feed.run(own, slab, spec, deliver)


class _Totals:
    """Lanes that span several slabs. Each slab leaves states, which are merged on the host."""

    def __init__(self, job: Reduction, results: np.ndarray, last: Slab) -> None:
        self.job, self.results, self.last = job, results, last
        self.state: State = ()

    @np.errstate(all="ignore")
    def take(self, slab: Slab, packed: np.ndarray) -> None:
        job, operator = self.job, self.job.operator
        state = fields_of(operator, packed.copy()[..., None].view(WORD))
        if operator.counter is not None:
            frames = shape_of(slab), [cut.start for cut in slab], job.shape
            state = relocated(state, *([each[axis] for axis in job.axes] for each in frames))
        self.state = state = (
            operator.normalize(operator.merge(self.state, state)) if self.state else state
        )
        if slab is self.last and job.summarizes:
            self.results[..., None] = pack(operator, state, packed.shape).view(packed.dtype)
        elif slab is self.last:
            self.results[...] = operator.output(state, Element()).view(self.results.dtype)
