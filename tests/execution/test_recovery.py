"""Ctrl-C and running out of memory raise, and leave the library working."""

import gc
import itertools
import os
import signal
import sys
import threading
import time
from contextlib import nullcontext

import numpy as np
import pytest

import cumaccess as ca
from cumaccess_kernels.cpu import pool

from ..support.processes import cold, engines, python
from ..support.reference import assert_same
from .test_streaming import streamed  # noqa: F401


@pytest.fixture
def ctrl_c():
    """Return a function that presses Ctrl-C, which a job in the background would ignore."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, earlier)


# The start of a script whose `finishes` tells whether a call beats a Ctrl-C after some seconds.
INTERRUPTING = """
        import os, signal
        import numpy as np, cumaccess as ca

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))

        def finishes(call, seconds):
            try:
                signal.setitimer(signal.ITIMER_REAL, seconds)
                call()
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                return False
            return True
"""


def test_ctrl_c_waits_for_the_threads(ctrl_c):
    meeting, finished = threading.Barrier(2, timeout=30), []

    def task():
        meeting.wait()
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.05)  # until the caller has nothing to do but wait
            ctrl_c()
            time.sleep(0.05)
            finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        pool.run([task] * 2, 2)
    assert finished  # or a kernel would now be writing to memory that its caller has freed


@pytest.mark.parametrize("raises", [True, False])
def test_ctrl_c_drops_waiting_tasks_unless_it_is_handled(ctrl_c, raises):
    done = []
    if not raises:
        signal.signal(signal.SIGINT, lambda *_: done.append("handled"))
    with pytest.raises(KeyboardInterrupt) if raises else nullcontext():
        pool.run([ctrl_c, lambda: done.append("task")], 1)
    assert done == ([] if raises else ["handled", "task"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_child_forked_during_a_call_gets_ctrl_c_back():
    script = """
        import threading
        from cumaccess_kernels.cpu import pool

        def fork():
            if os.fork() == 0:
                os._exit(signal.getsignal(signal.SIGINT) is not signal.default_int_handler)
            print(os.wait()[1])

        other = threading.Thread(target=fork)
        pool.run([other.start, other.join], 1)
    """
    assert python(INTERRUPTING + script).split() == ["0"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's `struct sigaction`")
@pytest.mark.exhaustive
def test_a_c_library_keeps_its_handler():
    script = """
        import ctypes, faulthandler
        from cumaccess_kernels.cpu import pool

        def action():
            words = (ctypes.c_uint64 * 32)()
            assert ctypes.CDLL(None).sigaction(signal.SIGINT, None, words) == 0
            return words[0], words[1], words[17] & 0xFFFFFFFF  # handler, mask and flags

        pythons, seen = action(), []
        faulthandler.register(signal.SIGINT, chain=True)  # passes each on, as polars does
        signal.siginterrupt(signal.SIGINT, False)
        theirs = action()
        ca.set_options(threads=2)
        ca.cumsum(np.ones(2**21))  # loads a kernel, and starts a thread
        pool.run([lambda: seen.append(action())], 1)
        print(theirs != pythons, seen == [theirs], action() == theirs)
        try:
            pool.run([lambda: (signal.raise_signal(signal.SIGINT), print("finished"))], 1)
        except KeyboardInterrupt:
            print(action()[0] == theirs[0])
    """
    assert python(INTERRUPTING + script).split() == ["True"] * 3 + ["finished", "True"]


@pytest.mark.exhaustive
def test_ctrl_c_at_any_moment_of_a_threaded_call():
    script = """
        ca.set_options(threads=4)
        x, out = np.ones((2, 2**21))
        wanted = ca.cumsum(x)
        interrupted = 0
        for seconds in np.geomspace(1e-5, 2e-2, 300):
            interrupted += not finishes(lambda: ca.cumsum(x, out=out), seconds)
            out[::-1] = 0
            assert not out.any(), "a thread went on writing"
            assert np.array_equal(ca.cumsum(x), wanted)
        print(interrupted > 0, wanted[-1] == len(x))
    """
    assert python(INTERRUPTING + script).split() == ["True", "True"]


@pytest.mark.exhaustive
@engines
def test_ctrl_c_during_the_first_import_and_compile(engine, tmp_path):
    script = """
        def total():
            return ca.cumsum([2, 3], engine=os.environ["ENGINE"])[-1]

        seconds = 0.01
        while not finishes(total, seconds):
            seconds *= 1.3
        print(seconds > 0.01, total())
    """
    assert python(INTERRUPTING + script, **cold(engine, tmp_path)).split() == ["True", "5"]


def run_out_of_memory():
    raise MemoryError


@pytest.mark.usefixtures("streamed")
@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("Memory", MemoryError),
        ("Memory", KeyboardInterrupt),
        ("copy", KeyboardInterrupt),
        ("order", KeyboardInterrupt),
        ("synchronize", KeyboardInterrupt),
    ],
)
def test_streaming_stops_at_any_step(monkeypatch, ctrl_c, step, error):
    from cumaccess_kernels.cuda import driver

    x, call = np.arange(700.0), getattr(driver, step)
    stop = ctrl_c if error is KeyboardInterrupt else run_out_of_memory

    def stops_at(last):
        steps = itertools.count()

        def stopping(*args, **keywords):
            if next(steps) == last:
                stop()
            return call(*args, **keywords)

        with monkeypatch.context() as patch:
            patch.setattr(driver, step, stopping)
            try:
                ca.cumsum(x, engine="cuda")
            except error:
                return True
        return False

    for last in itertools.count():
        stopped = stops_at(last)
        gc.collect(0)
        assert_same(ca.cumsum(x, engine="cuda"), x.cumsum())
        if not stopped:
            break
    assert last > 0


def test_a_result_too_large_for_the_gpu(cupy):
    with pytest.raises(MemoryError):
        ca.cumsum(cupy.broadcast_to(cupy.ones(()), 2**40))
    assert ca.cumsum(cupy.ones(3)).tolist() == [1, 2, 3]


def test_the_driver_has_no_memory_for_host_data(gpu, monkeypatch):
    from cumaccess_kernels.cuda import driver

    # Filling the card would fail the tests that run beside this one.
    memory = driver.Memory
    for x in np.ones(1000), np.ones(2**22):
        with monkeypatch.context() as patch:
            patch.setattr(driver, "Memory", lambda stream, size: memory(stream, size and 2**40))
            with pytest.raises(MemoryError, match="the GPU is out of memory"):
                ca.cumsum(x, engine="cuda")
        assert_same(ca.cumsum(x, engine="cuda"), x.cumsum())


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
@pytest.mark.exhaustive
def test_no_memory_for_a_result_or_for_threads():
    script = """
        import resource, threading
        import numpy as np, cumaccess as ca

        x, out = np.ones((2, 2**23))
        with ca.set_options(threads=1):
            ca.cumsum(x, out=out)
        out[:] = 0
        ca.set_options(threads=4)
        threading.stack_size(x.nbytes)
        limits = resource.getrlimit(resource.RLIMIT_AS)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + x.nbytes // 2, limits[1]))
        try:
            ca.cumsum(x)
        except MemoryError:
            print(ca.cumsum(x, out=out)[-1] == len(x), threading.active_count())
        resource.setrlimit(resource.RLIMIT_AS, limits)
        print(np.array_equal(ca.cumsum(x), out), threading.active_count() > 1)
    """
    assert python(script).split() == ["True", "1", "True", "True"]
