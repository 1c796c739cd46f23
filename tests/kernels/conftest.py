from types import SimpleNamespace

import pytest


def shared_memory(capability):
    """Return the bytes that a block may have: on an H100, or else on the smallest device."""
    return (227 if capability == (9, 0) else 64) * 1024


@pytest.fixture
def ptx_of(cuda_compiler, monkeypatch):
    from cumaccess_kernels.compiler.tracing import signature_of

    def compile_kernel(define, variant, capability):
        kernel, resources = define(variant), variant.resources
        device = SimpleNamespace(compute_capability=capability)
        monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
        ptx, _ = cuda_compiler.compile_ptx(
            kernel,
            signature_of(kernel, len(variant.operands)),
            cc=capability,
            launch_bounds=resources[:2],
        )
        assert ".entry" in ptx
        assert ".local" not in ptx
        assert resources.shared_bytes <= shared_memory(capability)
        return ptx

    return compile_kernel
