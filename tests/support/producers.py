"""Arrays of a library that is known only by a protocol."""

import numpy as np


class Exporter:
    """Has DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class Interface:
    """Has the CUDA array interface and nothing else."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


class Namespaced(Exporter):
    """A GPU array of an array API library, which is CuPy in disguise."""

    device = None
    stream = None  # on which its library works, if not the current one

    def __array_namespace__(self):
        import cupy

        stream = self.stream or cupy.cuda.get_current_stream()

        class Namespace:
            float64 = np.float64
            uint8 = np.uint8

            def empty(shape, dtype, device):
                return Namespaced(cupy.empty(shape, dtype))

            def from_dlpack(producer):
                with stream:
                    return Namespaced(cupy.from_dlpack(producer))

            def permute_dims(x, axes):
                return Namespaced(x.array.transpose(axes))

        return Namespace
