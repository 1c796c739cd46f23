"""Most of a test's time goes into compiling kernels, so some cases run only with --exhaustive."""

import pytest


def exhaustive(*cases):
    """Mark cases of a parametrized test."""
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.exhaustive)
        for case in cases
    ]
