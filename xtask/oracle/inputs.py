"""Random strided inputs, and how case files spell them."""

import math
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Json = dict[str, Any]

INTEGERS = {"u8": "uint8", "u16": "uint16", "i32": "int32", "i64": "int64"}
# Significant bits, then the exponents of the least normal number and of infinity.
FLOATS = {
    "f16": (11, -14, 16),
    "bf16": (8, -126, 128),
    "f32": (24, -126, 128),
    "f64": (53, -1022, 1024),
}
DTYPES = [*INTEGERS, *FLOATS]


def round_to(value: float, dtype: str) -> float:
    """Rounds once, to nearest even, in exact arithmetic. NumPy has no bf16."""
    if isinstance(value, float) and not math.isfinite(value) or value == 0:
        return float(value)
    bits, least, most = FLOATS[dtype]
    if isinstance(value, int):
        rounded = float(round_integer(value, max(abs(value).bit_length() - bits, 0)))
    else:
        unit = max(math.frexp(value)[1] - 1, least) - bits + 1
        rounded = math.ldexp(round(math.ldexp(value, -unit)), unit)
    return math.copysign(rounded if abs(rounded) < 2**most else math.inf, value)


def round_integer(value: int, dropped_bits: int) -> int:
    kept, rest = divmod(value, 1 << dropped_bits)
    return (kept + (2 * rest + kept % 2 > 1 << dropped_bits)) << dropped_bits


def spell(array: Array) -> list[Any]:
    """The elements in logical order."""

    def one(value: float) -> float | str:
        if math.isnan(value):
            return "-nan" if math.copysign(1, value) < 0 else "nan"
        return str(value) if math.isinf(value) else value

    return [one(value) for value in array.ravel().tolist()]


@dataclass
class Place:
    """A layout, in elements."""

    shape: list[int]
    strides: list[int]
    offset: int

    def end(self) -> int:
        reach = sum(max(s * (n - 1), 0) for n, s in zip(self.shape, self.strides, strict=True))
        return 0 if 0 in self.shape else self.offset + reach + 1

    def view(self, buffer: Array) -> Array:
        strides = [stride * buffer.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(buffer[self.offset :], self.shape, strides)

    def offsets(self) -> Array:
        return self.view(np.arange(self.end()))


def random_shape(rng: Random, most: int, least_rank: int = 0) -> list[int]:
    """Extents on both sides of the vector widths, and sometimes none."""
    shape = []
    for _ in range(max(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 6]), least_rank)):
        near_power = (1 << rng.randint(3, 10)) + rng.randint(-1, 1)
        extent = min(rng.choice([rng.randint(1, 5), rng.randint(2, 20), near_power]), most)
        most //= extent
        shape.append(0 if rng.random() < 0.02 else extent)
    rng.shuffle(shape)
    return shape


def random_place(rng: Random, shape: list[int], unique: bool = False) -> Place:
    """Permuted, flipped and gapped; unless `unique`, also broadcast or overlapping."""
    order = list(range(len(shape)))
    if rng.random() < 0.7:
        rng.shuffle(order)
    gaps, flips, repeats = (rng.random() < 0.3 for _ in range(3))
    strides, step = [0] * len(shape), rng.randint(1, 3) if gaps else 1
    for axis in reversed(order):
        if shape[axis] == 1 or repeats and not unique and rng.random() < 0.5:
            strides[axis] = rng.choice([0, rng.randint(-7, 7)])
        else:
            strides[axis] = -step if flips and rng.random() < 0.5 else step
            step = step * shape[axis] + (rng.randint(0, 3) if gaps else 0)
    below = sum(max(-s * (n - 1), 0) for n, s in zip(shape, strides, strict=True))
    return Place(shape, strides, below + rng.choice([0, 0, rng.randint(1, 17)]))


def random_buffer(rng: Random, dtype: str, count: int, cancels: bool = True) -> Array:
    """Values of `dtype`, floats held as f64: full of ties, or spread widely.

    Without `cancels`, a sum is exact or has terms of one sign, so a relative tolerance suits it.
    """
    ties = rng.random() < 0.4
    if dtype in INTEGERS:
        limits = np.iinfo(INTEGERS[dtype])
        low, high = (max(limits.min, -3), 4) if ties else (limits.min, limits.max)
        if not (cancels or ties):
            # Some leave room for a sum.
            low, high = 0, high >> rng.choice([0, limits.bits // 4])
        return np.array([rng.randint(low, high) for _ in range(count)], INTEGERS[dtype])
    special = [math.nan, -math.nan, math.inf, -math.inf, -0.0, 0.0]
    special_rate = rng.choice([0, 0, 0.003, 0.2])
    octaves = rng.choice([2, 12, 70]) if cancels else 4

    def one() -> float:
        if rng.random() < special_rate:
            return rng.choice(special)
        if ties:
            return rng.randint(-3, 4)
        return rng.uniform(-1 if cancels else 0, 1) * 2.0 ** rng.randint(-octaves, octaves)

    return np.array([round_to(one(), dtype) for _ in range(count)], np.float64)
