"""Random calls of every scan, with keywords in any combination."""

import inspect
import zlib

import numpy as np

import cumaccess as ca

from .reference import sample
from .serial import serial

# Shapes, each with the axis to scan.
SMALL = [((1,), 0), ((37,), 0), ((29, 3), 0), ((2, 30), 1), ((2, 11, 3), 1)]
# The long ones span several of the CPU's blocks and of the GPU's tiles.
LARGE = [((40_001,), 0), ((2, 25_000), 1), ((17_000, 9), 0), ((2_000, 7), 1), ((2, 300, 70), 1)]
SIMULATED = [((2_200,), 0), ((600, 4), 0), ((90, 5), 1)]

# Each kind of scan: its function, and the keywords that it always gets.
SCANS = {name: (name, {}) for name in ca.__all__ if name.startswith(("cum", "log", "str", "draw"))}
SCANS |= {"clamped": ("cumsum", {"lower": -7}), "decayed": ("cumsum", {"decay": 0.5})}
SCANS |= {name: (name, {}) for name in ("ffill", "bfill")}


def random_keys(rng, length):
    """Return one array of keys, with from one group to one for each step."""
    count = rng.choice([1, 3, 40, length // 3 + 1, length])
    keys = rng.integers(count, size=length) if count < length else rng.permutation(length)
    kind = rng.choice(["near", "sorted", "far", "float", "missing"])
    if kind == "missing":
        return np.where(rng.random(length) < 0.1, np.nan, keys)
    return {"near": keys - 2, "sorted": np.sort(keys), "far": keys << 40, "float": keys / 3}[kind]


def random_call(kind, seed, shapes, masked=False):
    """Return the name, the data, the axis and the keywords of a call that cuts its lanes."""
    rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    (name, keywords), (shape, axis) = SCANS[kind], pick(*shapes)
    length, lanes = shape[axis], tuple(np.delete(shape, axis))
    dtype = pick("float64", "float64", "float32", "int32")
    model = {"cumargmin": "cummin", "cumargmax": "cummax"}.get(name, name)
    model = model if model in ("cummin", "cummax") else "cumsum"
    skipna = pick(True, True, False)
    x = sample(model, shape, dtype, missing=0.1 if skipna else 0.3 / length, axis=axis, seed=seed)
    if name == "cumprod":  # no group's product may leave the range
        rare = rng.random(shape) < min(0.5, 10 / length)
        x = np.where(np.isnan(x), x, np.where(x < 0, -1, 1) * (1 + rare)).astype(dtype)
    if name == "streak":
        x = np.where(rng.random(shape) < pick(0.001, 0.3), 0, abs(x) + 1).astype(dtype)

    def beside():
        return pick((length,), shape, (*shape[:-1], 1))

    choices = {
        "skipna": skipna,
        "gaps": pick("keep", "carry", "fill"),
        "reverse": pick(False, True),
        "exclusive": pick(False, True),
        "initial": pick(None, 2, rng.integers(1, 4, lanes)),
        "ties": pick("first", "last"),
        "ddof": pick(0, 1, 2),
        "relative": pick(False, True),
    }
    cuts = pick("by", "by", "reset", "by reset", "by reset", "" if seed else "reset")
    if "by" in cuts:
        choices["by"] = [random_keys(rng, length) for _ in range(pick(1, 1, 1, 2))]
    if "reset" in cuts:
        choices["reset"] = rng.random(beside()) < pick(0.3, 0.02, 2 / length)
    if kind == "clamped":
        keywords = pick({"lower": -7}, {"upper": 5}, {"lower": 1, "upper": 30})
    if kind == "decayed":
        keywords = {"decay": pick(0.5, 0.999, rng.choice([0, 0.5, 1, -1, 0.9], beside()))}
    if name.endswith("fill"):
        x = np.where(rng.random(shape) < pick(0.3, 0.9), np.nan, x) if dtype != "int32" else x
        choices["limit"] = pick(None, 1, 3)
    accepted = inspect.signature(getattr(ca, name)).parameters
    keywords = keywords | {key: value for key, value in choices.items() if key in accepted}
    needs_start = name in ("cummin", "cummax") and dtype == "int32" and not masked
    if needs_start and keywords["exclusive"] and keywords["initial"] is None:
        keywords["initial"] = 0
    return name, x, axis, keywords


def assert_close(actual, wanted):
    """Compare with the serial loop. Integers are exact, and so are most floats in these calls."""
    tolerance = {"float32": 1e-6, "float64": 1e-11, "complex128": 1e-11}.get(actual.dtype.name, 0)
    np.testing.assert_allclose(actual, wanted, tolerance, tolerance)


def check_call(backend, name, x, axis, keywords, moves=True):
    """Run a call, with its keys and masks where its data are if `moves`, and check the result."""
    moved = dict(keywords)
    for key in ("reset", "decay") * moves:
        if isinstance(keywords.get(key), np.ndarray):
            moved[key] = backend.view(keywords[key])
    if moves and "by" in keywords:
        moved["by"] = list(map(backend.view, keywords["by"]))
    assert_close(backend(name, x, axis, **moved), serial(name, x, axis, **keywords))
