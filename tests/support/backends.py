"""The places where a kernel can run. Each takes and returns NumPy arrays, layout included."""

import numpy as np
from ml_dtypes import bfloat16
from numpy.lib.array_utils import byte_bounds

import cumaccess as ca

from .reference import assert_same, expected, located, reduced


class Backend:
    """Host data, on the given engine."""

    def __init__(self, engine=None):
        self.engine = engine

    def put(self, array):
        """Return a new array's twin in this backend's memory. Slices of it act as NumPy's do."""
        return array.copy()

    def get(self, array):
        return array

    def view(self, array):
        """Return any array's twin, with the same strides."""
        return array

    def __call__(self, name, x, axis=None, **keywords):
        """Call a public function. For one that rounds, `axis` stands for `decimals`."""
        x = self.view(np.asarray(x))
        result = getattr(ca, name)(x, axis, engine=self.engine, **keywords)
        if isinstance(x, np.ndarray) and np.ndim(result) == 0:
            assert isinstance(result, np.generic)
            return np.asarray(result)
        assert type(result) is type(x)
        return self.get(result)

    def check(self, name, x, axis=0, **keywords):
        reference = (located if "arg" in name else expected) if "cum" in name else reduced
        assert_same(self(name, x, axis, **keywords), reference(name, x, axis, **keywords))


class Cupy(Backend):
    def __init__(self, cupy):
        super().__init__()
        self.cupy = cupy

    def put(self, array):
        return self.cupy.asarray(array)

    def get(self, array):
        return array.get()

    def view(self, array):
        if array.size == 0:
            return self.put(array)
        low, high = byte_bounds(array)
        skew = low % 16 // array.itemsize * array.itemsize  # keeps a slice off alignment
        memory = self.cupy.cuda.alloc(skew + high - low) + skew
        memory.copy_from_host(low, high - low)
        start = memory + (array.ctypes.data - low)
        return self.cupy.ndarray(array.shape, array.dtype, start, array.strides)


class Torch(Backend):
    def __init__(self, torch, device):
        super().__init__()
        self.torch, self.device = torch, device

    def put(self, array):
        if array.dtype == bfloat16:
            return self.put(array.view("int16")).view(self.torch.bfloat16)
        return self.torch.from_numpy(array.copy("K")).to(self.device)

    def get(self, tensor):
        assert tensor.device.type == self.device
        if tensor.dtype == self.torch.bfloat16:
            return self.get(tensor.detach().view(self.torch.int16)).view(bfloat16)
        return tensor.detach().cpu().resolve_conj().numpy()

    view = put

    def vjp(self, function, arrays, weights):
        """Return a function's result, and the derivatives of its weighted sum's real part."""
        leaves = [self.put(each).requires_grad_() for each in arrays]
        result = function(*leaves)
        grad = self.put(np.asarray(np.conj(weights)))
        grads = self.torch.autograd.grad(result, leaves, grad, materialize_grads=True)
        return self.get(result), [self.get(each).conj() for each in grads]

    def pulled_back(self, function, tensors, grad):
        """Return gradients that can be differentiated again."""
        leaves = [each if each.requires_grad else each.requires_grad_() for each in tensors]
        return self.torch.autograd.grad(function(*leaves), leaves, grad, create_graph=True)


class Jax(Backend):
    def __init__(self, jax, device):
        super().__init__()
        self.jax, self.device = jax, jax.devices(device)[0]

    def put(self, array):
        with self.jax.enable_x64(True):
            return self.jax.device_put(array.copy(), self.device)

    def get(self, array):
        assert array.devices() == {self.device}
        return np.asarray(array)

    view = put

    def vjp(self, function, arrays, weights):
        def both(weights, *arrays):
            result, pull = self.jax.vjp(function, *arrays)
            return result, pull(weights)

        result, grads = self.jax.jit(both)(*map(self.put, (np.asarray(weights), *arrays)))
        return self.get(result), list(map(self.get, grads))

    def pulled_back(self, function, arrays, grad):
        return self.jax.vjp(function, *arrays)[1](grad)
