"""`set_options`, as a call and as a context manager."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext

import pytest

import cumaccess as ca
from cumaccess import _options


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    yield
    ca.set_options(engine=None, threads=None)


def settings():
    return _options.engine(), _options.threads()


def elsewhere():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(settings).result()


def test_a_call_holds_for_every_thread():
    ca.set_options(threads=3)
    kept = ca.set_options(engine="cpu")
    assert elsewhere() == settings() == ("cpu", 3)
    del kept
    ca.set_options(threads=None)
    assert settings() == ("cpu", 5)


def test_blocks_nest_and_end():
    ca.set_options(threads=2)
    with ca.set_options(engine="cpu"):
        with pytest.raises(KeyError), ca.set_options(threads=7):  # noqa: PT012
            assert settings() == ("cpu", 7)
            assert elsewhere() == (None, 2)
            raise KeyError
        assert settings() == ("cpu", 2)
    assert settings() == (None, 2)


def one_thread():
    return ca.set_options(threads=1)


def test_a_block_does_not_leak_even_while_it_starts(monkeypatch):
    seen, enter = [], ca.set_options.__enter__

    def watched(block):
        seen.append(elsewhere())
        enter(block)

    monkeypatch.setattr(ca.set_options, "__enter__", watched)
    with ca.set_options(threads=7), ca.set_options(**{"engine": "cpu"}):
        assert settings() == ("cpu", 7)
    with ca.set_options(threads=7) if seen else nullcontext(), one_thread():
        assert settings() == (None, 1)
    with ExitStack() as stack:
        stack.enter_context(ca.set_options(threads=7))
        assert settings() == (None, 7)
    assert seen == [(None, 5)] * 5


def test_a_kept_call_makes_no_thread_wait(monkeypatch):
    kept, seen = [], []

    def read():
        with monkeypatch.context() as patch:
            patch.setattr(threading.Condition, "wait", None)  # as do events, barriers and queues
            patch.setattr("time.sleep", None)
            seen.append(settings())

    go = threading.Lock()
    with go:
        reader = threading.Thread(target=lambda: go.acquire() and read())
        reader.start()
        kept.append(ca.set_options(threads=3))
    reader.join()
    assert seen == [(None, 3)]


def test_kept_calls_may_be_entered_in_any_order():
    first, second = ca.set_options(threads=7), ca.set_options(threads=4)
    with first, second:
        assert elsewhere() == (None, 5)
    assert settings() == (None, 5)


def test_dropped_calls_are_forgotten():
    for count in range(1, 100):
        ca.set_options(threads=count)
    assert len(_options._process["threads"]) == 2


def test_settings_used_before_their_block_still_end_with_it():
    block = ca.set_options(threads=7)
    assert settings() == (None, 7)
    with block:
        assert settings() == (None, 7)
    assert settings() == (None, 5)


def test_a_late_block_does_not_undo_a_later_call():
    block = ca.set_options(threads=7)
    ca.set_options(threads=4)
    assert settings() == (None, 4)
    with block:
        assert settings() == (None, 7)
    assert settings() == (None, 4)


def test_a_call_s_own_engine_wins():
    with ca.set_options(engine="cuda"):
        assert ca.cumsum([1, 2], engine="cpu").tolist() == [1, 3]


def test_threads_default_to_the_usable_cores(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 4, 9}, raising=False)
    assert settings() == (None, 3)


@pytest.mark.parametrize("bad", [0, -1, 1.5, "2", True])
def test_bad_threads_change_nothing(bad):
    with pytest.raises(ValueError, match="threads must be a positive integer"):
        ca.set_options(engine="cpu", threads=bad)
    assert settings() == (None, 5)


def test_bad_engine():
    with pytest.raises(ValueError, match="engine must be one of"):
        ca.set_options(engine="gpu")
