from contextlib import nullcontext

import pytest


@pytest.fixture
def x64(request):
    """Give JAX 64 bits, if the test uses it."""
    values = getattr(request.node, "callspec", None)
    uses_jax = "jax" in request.fixturenames or (values and values.params.get("guest") == "jax")
    with request.getfixturevalue("jax").enable_x64(True) if uses_jax else nullcontext():
        yield
