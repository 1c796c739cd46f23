"""All that the kernels ask of the hardware. The simulator tests have a twin of each function.

Global memory is reached by 64-bit address, and shared memory by 32-bit offset, both in bytes.
"""

from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
from llvmlite import ir

from ..compiler import values
from ..compiler.calls import call
from ..compiler.tracing import traced
from ..compiler.values import Value, as_bit, as_value, builder, llvm_type, stack
from ..operators import Values
from ..operators.words import WORD

_GLOBAL, _SHARED = 1, 3  # LLVM's address spaces
_I32 = ir.IntType(32)

either, repeat = values.either, values.repeat


def _ptx(text: str, constraints: str, result: Any, *given: Values) -> Any:
    args = [as_value(each) for each in given]
    returns = ir.VoidType() if result is None else llvm_type(np.dtype(result))
    kind = ir.FunctionType(returns, [arg.llvm.type for arg in args])
    statement = ir.InlineAsm(kind, text, constraints, side_effect=True)
    value = builder.get().call(statement, [arg.llvm for arg in args])
    return None if result is None else Value(value, result)


@traced
def thread_index() -> Values:
    """Return this thread's number in its block."""
    return Value(call(builder.get(), "llvm.nvvm.read.ptx.sreg.tid.x", _I32), np.int32)


@traced
def block_index() -> Values:
    """Return this block's number."""
    return Value(call(builder.get(), "llvm.nvvm.read.ptx.sreg.ctaid.x", _I32), np.int32)


@traced
def barrier() -> None:
    """Wait for the other threads of this block, and for what they have written."""
    call(builder.get(), "llvm.nvvm.barrier0", ir.VoidType())


def named_barrier(number: Values, threads: int) -> None:
    """Do the same among some whole warps, which all give the same number, from 1 to 15."""
    _ptx(f"bar.sync $0, {threads};", "r,~{memory}", None, number)


def when(condition: Values, action: Callable[..., None], *args: Values) -> None:
    """Call `action(*args)` in the threads where `condition` holds."""
    with builder.get().if_then(as_bit(condition)):
        action(*args)


def shuffle(word: Values, lane_id: Values) -> Values:
    """Return the word that the warp's thread `lane_id` holds. The whole warp must call this."""
    by_index, result = _I32(0), ir.LiteralStructType([_I32, ir.IntType(1)])
    args = _I32(-1), by_index, as_value(word).llvm, as_value(lane_id, np.int32).llvm, _I32(31)
    pair = call(builder.get(), "llvm.nvvm.shfl.sync.i32", result, *args)
    return Value(builder.get().extract_value(pair, 0), np.uint32)


def ballot(condition: Values) -> Values:
    """Return a bit for each thread of this warp in which a condition holds. All must call this."""
    by_ballot, result = _I32(3), ir.LiteralStructType([_I32, ir.IntType(1)])
    pair = call(
        builder.get(), "llvm.nvvm.vote.sync", result, _I32(-1), by_ballot, as_bit(condition)
    )
    return Value(builder.get().extract_value(pair, 0), np.uint32)


def match_any(number: Values, bits: int) -> Values:
    """Return a bit for each thread of this warp whose number has the same low bits.

    All must call this. The instruction of this name takes a turn for each distinct number.
    """
    text = "{ .reg .pred set; .reg .b32 bit, votes; mov.b32 $0, -1;"
    for bit in range(bits):  # the compiler would make twice as many instructions of this
        text += f"""
            and.b32 bit, $1, {1 << bit};
            setp.ne.u32 set, bit, 0;
            vote.sync.ballot.b32 votes, set, 0xffffffff;
            @!set not.b32 votes, votes;
            and.b32 $0, $0, votes;"""
    return _ptx(text + "}", "=&r,r", np.uint32, number)


def warp_barrier() -> None:
    """Wait for the other threads of this warp, and for what they have written."""
    _ptx("bar.warp.sync 0xffffffff;", "~{memory}", None)


def popcount(word: Values) -> Values:
    """Return the number of ones in a word, as an int32."""
    return _ptx("popc.b32 $0, $1;", "=r,r", np.int32, word)


def highest_bit(word: Values) -> Values:
    """Return the index of a word's highest one, or -1, as an int32."""
    return _ptx("bfind.u32 $0, $1;", "=r,r", np.int32, word)


def _vector(pointer: Callable[[ir.Type], ir.Value], dtype: np.dtype, count: int) -> Value:
    kind = llvm_type(dtype, count)
    return Value(builder.get().load(pointer(kind), align=count * dtype.itemsize), dtype)


def _read(fetch: Callable[[np.dtype, int], Value], dtype: np.dtype, count: int) -> list[Values]:
    size = count * dtype.itemsize
    if dtype.itemsize < WORD.itemsize <= size:  # the compiler would split a vector of bytes
        shifts = range(0, 32, 8 * dtype.itemsize)
        words = _read(fetch, WORD, size // WORD.itemsize)
        return [(word >> shift).astype(dtype) for word in words for shift in shifts]
    vector = fetch(dtype, count)
    return [vector[index] for index in range(count)]


def _write(pointer: Callable[[ir.Type], ir.Value], elements: list[Values]) -> None:
    each = elements[0].dtype.itemsize
    if each < WORD.itemsize <= each * len(elements):
        count = WORD.itemsize // each
        placed = [value.astype(WORD) << 8 * each * (k % count) for k, value in enumerate(elements)]
        _write(pointer, [reduce(or_, placed[k : k + count]) for k in range(0, len(placed), count)])
    else:
        vector = stack(list(map(as_value, elements))).llvm
        builder.get().store(vector, pointer(vector.type), align=each * len(elements))


def _global(address: Values, kind: ir.Type) -> ir.Value:
    return builder.get().inttoptr(as_value(address).llvm, kind.as_pointer(_GLOBAL))


def load(address: Values, dtype: np.dtype, count: int, wanted: Values = None) -> list[Values]:
    """Read `count` adjacent elements in one instruction, or give zeros if they are not `wanted`.

    The address is aligned to them all.
    """

    def fetch(dtype: np.dtype, count: int) -> Value:
        read = partial(_vector, partial(_global, address), dtype, count)
        zeros = Value(llvm_type(dtype, count)(None), dtype)
        return read() if wanted is None else either(wanted, read, lambda: zeros)

    return _read(fetch, dtype, count)


def store(address: Values, elements: list[Values]) -> None:
    """Write adjacent elements in one instruction. The address is aligned to them all."""
    _write(partial(_global, address), elements)


def prefetch(address: Values) -> None:
    """Start fetching some memory into the L2 cache."""
    _ptx("prefetch.global.L2 [$0];", "l", None, address)


def load_relaxed(address: Values, wanted: Values) -> Values:
    """Read a uint64 that another block may be writing, or return 0 if it is not `wanted`."""
    text = """{
        .reg .pred wanted;
        setp.ne.u32 wanted, $2, 0;
        mov.u64 $0, 0;
        @wanted ld.relaxed.gpu.global.u64 $0, [$1];
    }"""
    return _ptx(text, "=&l,l,r", np.uint64, address, wanted.astype(np.uint32))


def store_relaxed(address: Values, value: Values) -> None:
    """Write a uint64 that other blocks may be reading."""
    _ptx("st.relaxed.gpu.global.u64 [$0], $1;", "l,l", None, address, value)


def atomic_add(address: Values, amount: int) -> Values:
    """Add a constant to an int32 atomically, and return its old value."""
    return _ptx(f"atom.relaxed.gpu.global.add.u32 $0, [$1], {amount};", "=r,l", np.int32, address)


def atomic_update(operation: str, address: Values, value: Values) -> None:
    """Join a uint64 with another atomically, by "or.b64" or "max.u64"."""
    _ptx(f"red.relaxed.gpu.global.{operation} [$0], $1;", "l,l", None, address, value)


def _shared(offset: Values, kind: ir.Type) -> ir.Value:
    emit, name = builder.get(), "dynamic_shared_memory"
    base = emit.module.globals.get(name)
    if base is None:
        base = ir.GlobalVariable(emit.module, ir.ArrayType(ir.IntType(8), 0), name, _SHARED)
        base.linkage, base.align = "external", 16
    byte = emit.gep(base, [_I32(0), as_value(offset, np.int32).llvm], inbounds=True)
    return emit.bitcast(byte, kind.as_pointer(_SHARED))


def load_shared(offset: Values, dtype: np.dtype, count: int) -> list[Values]:
    """Do as `load`, in the block's shared memory."""
    return _read(partial(_vector, partial(_shared, offset)), dtype, count)


def store_shared(offset: Values, elements: list[Values]) -> None:
    """Do as `store`, in the block's shared memory."""
    _write(partial(_shared, offset), elements)


def atomic_max(offset: Values, value: Values) -> None:
    """Replace an int32 in shared memory by its maximum with `value`, atomically."""
    builder.get().atomic_rmw("max", _shared(offset, _I32), value.llvm, "monotonic")


def atomic_increment(offset: Values) -> None:
    """Add 1 to an int32 in shared memory, atomically."""
    builder.get().atomic_rmw("add", _shared(offset, _I32), _I32(1), "monotonic")


# The rest needs compute capability 9.0. An mbarrier takes 8 bytes of shared memory. Its phase ends
# when enough threads have arrived, and the bytes that they announced have been copied.


def _window(offset: Values) -> Value:
    """Return a place in shared memory as the 32-bit address that PTX takes."""
    return Value(builder.get().ptrtoint(_shared(offset, _I32), _I32), np.int32)


def mbarrier_init(offset: Values, threads: int) -> None:
    """Set one up for so many arrivals. To a wait, it looks as if an odd phase had just ended."""
    _ptx(f"mbarrier.init.shared::cta.b64 [$0], {threads};", "r,~{memory}", None, _window(offset))


def mbarrier_arrive(offset: Values) -> None:
    """Arrive. Those that wait for this phase then see what this thread has written."""
    _ptx("mbarrier.arrive.shared::cta.b64 _, [$0];", "r,~{memory}", None, _window(offset))


def mbarrier_expect(offset: Values, size: Values) -> None:
    """Arrive, and announce bulk loads of so many bytes."""
    text = "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;"
    _ptx(text, "r,r,~{memory}", None, _window(offset), size)


def mbarrier_wait(offset: Values, phase: Values) -> None:
    """Wait for the end of a phase, which must be the current one or the one before."""
    text = """{
        .reg .pred done;
        again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;
        @!done bra again;
    }"""
    _ptx(text, "r,r,~{memory}", None, _window(offset), phase & 1)


def bulk_load(offset: Values, address: Values, size: Values, mbarrier: Values) -> None:
    """Start copying bytes into shared memory. Both places and the size are multiples of 16."""
    text = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], $2, [$3];"
    _ptx(text, "r,l,r,r,~{memory}", None, _window(offset), address, size, _window(mbarrier))


def bulk_store(address: Values, offset: Values, size: Values) -> None:
    """Start copying bytes out of shared memory, in the same way."""
    text = "cp.async.bulk.global.shared::cta.bulk_group [$0], [$1], $2; cp.async.bulk.commit_group;"
    _ptx(text, "l,r,r,~{memory}", None, address, _window(offset), size)


def bulk_wait() -> None:
    """Wait until this thread's bulk stores have read all their shared memory."""
    _ptx("cp.async.bulk.wait_group.read 0;", "~{memory}", None)


def bulk_fence() -> None:
    """Let bulk copies that start after the next barrier see what this thread has written."""
    _ptx("fence.proxy.async.shared::cta;", "~{memory}", None)
