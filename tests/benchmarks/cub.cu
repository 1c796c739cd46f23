// CUB's scans and reductions of one row on the default stream, with one C signature for ctypes.
// As in CUB itself, a call without storage only says how many bytes of it are needed.

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/functional>
#include <cuda/std/cstdint>

// The size is an int because CUB is tuned best for 32-bit offsets.
#define EXPORT(name, T, function, ...)                                                          \
  extern "C" int name(void* storage, size_t& bytes, const T* x, T* out,                         \
                      cuda::std::int64_t* position, int size) {                                 \
    return cub::function(storage, bytes, x, out, __VA_ARGS__);                                  \
  }

#define EXPORT_ALL(dtype, T)                                                                    \
  EXPORT(cumsum_##dtype, T, DeviceScan::InclusiveSum, size)                                     \
  EXPORT(cummin_##dtype, T, DeviceScan::InclusiveScan, cuda::minimum<>{}, size)                 \
  EXPORT(cummax_##dtype, T, DeviceScan::InclusiveScan, cuda::maximum<>{}, size)                 \
  EXPORT(min_##dtype, T, DeviceReduce::Min, size)                                               \
  EXPORT(argmin_##dtype, T, DeviceReduce::ArgMin, position, size)

EXPORT_ALL(float32, float)
EXPORT_ALL(float64, double)
