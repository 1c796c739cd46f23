"""A kernel's threads in Numba's simulator, which has no shuffles or inline PTX.

So every primitive has a twin here. The twins also check alignment and bounds, and memory that
nothing wrote holds junk. Blocks run one after another, so races appear only on a GPU.
"""

import ctypes
import threading
import weakref
from collections import Counter, defaultdict, deque
from inspect import signature
from types import SimpleNamespace

import numpy as np
from numba.cuda.simulator.kernel import FakeCUDAKernel

from cumaccess_kernels.compiler.tracing import nested
from cumaccess_kernels.cuda.scan import tile_states

regions = weakref.WeakSet()  # the arrays within whose `bounds` a kernel may read and write


def _memory(address, dtype, count=1):
    address, size = int(address), count * np.dtype(dtype).itemsize
    assert address % size == 0, "misaligned"
    assert any(low <= address <= high - size for low, high in _block.bounds), "out of bounds"
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype)


class _Block:
    """What the threads of the running block share."""

    def __init__(self, threads, shared_bytes):
        self.shared, self.draws = bytearray(b"\xa5" * shared_bytes), 0
        self.bounds = [region.bounds for region in regions]
        self.lock = threading.Lock()
        self.barrier = threading.Barrier(threads, timeout=30)
        self.warp_barriers = [threading.Barrier(32, timeout=30) for _ in range(threads // 32)]
        self.words = [[None] * threads, [None] * threads]
        self.shuffles = [0] * threads
        self.polls = Counter()
        self.named_barriers, self.mbarriers, self.bulk_stores = {}, {}, defaultdict(list)
        self.phase_ended, self.is_aborted = threading.Condition(), False

    def abort(self):
        for barrier in (self.barrier, *self.warp_barriers, *self.named_barriers.values()):
            barrier.abort()
        with self.phase_ended:
            self.is_aborted = True
            self.phase_ended.notify_all()

    def count(self, mbarrier, arrivals, size):
        with self.phase_ended:
            state = self.mbarriers[int(mbarrier)]
            state.arrivals, state.size = state.arrivals + arrivals, state.size + int(size)
            assert state.arrivals <= state.threads, "too many arrivals in one phase"
            if state.arrivals == state.threads and not state.size:
                state.arrivals, state.phase = 0, state.phase + 1
                self.phase_ended.notify_all()


_block = None
_in_transit = deque()


class Primitives:
    def thread_index():
        return np.int32(threading.current_thread().threadIdx.x)

    def block_index():
        return _block.index

    def barrier():
        _block.barrier.wait()

    def named_barrier(number, threads):
        with _block.lock:
            _block.named_barriers.setdefault(int(number), threading.Barrier(threads, timeout=30))
        _block.named_barriers[int(number)].wait()

    def when(condition, action, *args):
        if condition:
            action(*args)

    def either(condition, then, otherwise):
        return (then if condition else otherwise)()

    def repeat(going, body, current):
        while going(current):
            current = body(current)
        return current

    def prefetch(address):
        _memory(address, np.uint8)

    def _exchange(word):
        thread = Primitives.thread_index()
        _block.shuffles[thread] += 1
        words = _block.words[_block.shuffles[thread] % 2]  # so that one barrier is enough
        words[thread] = word
        Primitives.warp_barrier()
        return words[thread // 32 * 32 :][:32]

    def shuffle(word, lane_id):
        return Primitives._exchange(word)[lane_id % 32]

    def ballot(condition):
        votes = Primitives._exchange(condition)
        return np.uint32(sum(1 << lane_id for lane_id, vote in enumerate(votes) if vote))

    def match_any(number, bits):
        numbers = Primitives._exchange(own := number % (1 << bits))
        return np.uint32(sum(1 << lane_id for lane_id, each in enumerate(numbers) if each == own))

    def highest_bit(word):
        return np.int32(int(word).bit_length() - 1)

    def warp_barrier():
        _block.warp_barriers[Primitives.thread_index() // 32].wait()

    def popcount(word):
        return np.int32(int(word).bit_count())

    def load(address, dtype, count, wanted=True):
        return list(_memory(address, dtype, count) if wanted else np.zeros(count, dtype))

    def store(address, values):
        _memory(address, values[0].dtype, len(values))[:] = values

    # Earlier blocks have always finished here. To make later ones wait, fold several totals and
    # meet half-written entries, as on a GPU, an inclusive prefix arrives only while polled.
    def load_relaxed(address, wanted):
        if not wanted:
            return np.uint64(0)
        with _block.lock:
            _block.polls[address] += 1
            assert _block.polls[address] < 1000, "waiting for what will never be published"
            if _block.polls[address] > 1 and _in_transit:
                cell, value = _in_transit.popleft()
                cell[0] = value
        return _memory(address, np.uint64)[0]

    def store_relaxed(address, value):
        cell = _memory(address, np.uint64)
        if value >> np.uint64(32) == tile_states.INCLUSIVE:
            _in_transit.append((cell, value))
        else:
            cell[0] = value

    # A pipeline's block finds the tiles used up after a few, so that the next one starts late.
    def atomic_add(address, amount):
        _block.draws += 1
        if _block.index and _block.draws > 5:
            return np.int32(2**30)
        counter = _memory(address, np.int32)
        counter += amount
        return counter[0] - amount

    def atomic_update(operation, address, value):
        with _block.lock:
            cell = _memory(address, np.uint64)
            cell[0] = {"or.b64": np.bitwise_or, "max.u64": np.maximum}[operation](cell[0], value)

    def atomic_increment(offset):
        with _block.lock:
            _shared(offset, np.int32)[0] += 1

    def load_shared(offset, dtype, count):
        return list(_shared(offset, dtype, count).copy())

    def store_shared(offset, values):
        _shared(offset, values[0].dtype, len(values))[:] = values

    def atomic_max(offset, value):
        with _block.lock:
            cell = _shared(offset, np.int32)
            cell[0] = max(cell[0], value)

    def mbarrier_init(offset, threads):
        _shared(offset, np.uint64)
        _block.mbarriers[int(offset)] = SimpleNamespace(
            threads=threads, phase=0, arrivals=0, size=0
        )

    def mbarrier_arrive(offset):
        _block.count(offset, 1, 0)

    def mbarrier_expect(offset, size):
        _block.count(offset, 1, size)

    def mbarrier_wait(offset, phase):
        state = _block.mbarriers[int(offset)]
        with _block.phase_ended:
            _block.phase_ended.wait_for(lambda: state.phase > phase or _block.is_aborted, 30)
        if state.phase <= phase:
            raise threading.BrokenBarrierError
        assert state.phase == phase + 1, "a GPU knows only the parity of a phase"

    def bulk_load(offset, address, size, mbarrier):
        for here, there in _in_bulk(offset, address, size):
            here[:] = there
        _block.count(mbarrier, 0, -size)

    # This reads its slots as late as it may, which shows if they are used again too soon.
    def bulk_store(address, offset, size):
        _block.bulk_stores[int(Primitives.thread_index())] += _in_bulk(offset, address, size)

    def bulk_wait():
        for here, there in _block.bulk_stores.pop(int(Primitives.thread_index()), ()):
            there[:] = here

    def bulk_fence():
        pass


def _shared(offset, dtype, count=1):
    size = count * np.dtype(dtype).itemsize
    assert offset % size == 0, "misaligned"
    assert 0 <= offset <= len(_block.shared) - size, "out of bounds"
    return np.frombuffer(_block.shared, dtype, count, offset)


def _in_bulk(offset, address, size):
    assert size > 0
    assert size % 16 == 0
    starts = range(0, size, 16)
    return [(_shared(offset + k, "u1", 16), _memory(address + k, "u1", 16)) for k in starts]


def launch(stream, kernel, blocks, arguments, first=()):
    global _block
    numbers = map(np.int64, (*first, *arguments))
    body, variant = kernel
    threads, _, shared_bytes = variant.resources
    arguments, failures = (
        [
            nested(each.annotation, numbers, len(variant.operands))
            for each in signature(body).parameters.values()
        ],
        [],
    )
    assert next(numbers, None) is None

    def thread():
        try:
            with np.errstate(all="ignore"):
                body(*arguments)
        except threading.BrokenBarrierError:
            failures.append(AssertionError("not all threads reached a barrier"))
        except Exception as error:
            failures.insert(0, error)
            _block.abort()

    _in_transit.clear()
    for index in range(blocks):
        _block = _Block(threads, shared_bytes)
        _block.index = np.int32(blocks - 1 - index)  # a GPU may start blocks in any order
        FakeCUDAKernel(thread, device=False)[1, threads]()
        if failures:
            raise failures[0]
