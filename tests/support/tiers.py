"""Most of a test's time goes into compiling kernels, so some cases run only with --exhaustive."""

import pytest


def exhaustive(*cases):
    """Mark cases of a parametrized test."""
    return [_marked(case) for case in cases]


def sampled(cases, stride):
    """Mark all but the first case, and those at each `stride` after it."""
    return [_marked(case) if index % stride else case for index, case in enumerate(cases)]


def _marked(case):
    name = getattr(case, "id", None)  # a case may be a `pytest.param` already
    values = getattr(case, "values", case if isinstance(case, tuple) else [case])
    return pytest.param(*values, marks=pytest.mark.exhaustive, id=name)
