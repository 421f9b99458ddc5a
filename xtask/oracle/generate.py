"""Prints seeded random cases with NumPy's answers. `cargo xtask oracle` runs it."""

import argparse
import json
import math
import warnings
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from inputs import (
    DTYPES,
    INTEGERS,
    Array,
    Json,
    random_buffer,
    random_place,
    random_shape,
    round_to,
    spell,
)

# NumPy's refusals, which the library must share. `AxisError` is both.
REFUSALS = (ValueError, IndexError)


class Case:
    """A random input. An operation adds its arguments to `fields` and returns `expect`."""

    def __init__(self, rng: Random, op: str, dtype: str | None) -> None:
        self.rng, self.op, self.dtype = rng, op, dtype or ""
        most = rng.choice([30, 300, 3000]) if dtype else 60
        self.place = random_place(rng, random_shape(rng, most), unique=op.startswith("scatter"))
        self.shape = self.place.shape
        self.fields: Json = {"op": op, **vars(self.place)}
        if dtype:
            self.fill(self.place.end())
        else:
            self.array = self.place.offsets()

    def fill(self, count: int) -> None:
        self.buffer = random_buffer(self.rng, self.dtype, count, self.op not in SUMMING)
        self.array = self.place.view(self.buffer)
        self.fields |= {"dtype": self.dtype, "data": spell(self.buffer)}

    def argument(self, name: str, value: Any) -> Any:  # noqa: ANN401
        self.fields[name] = value
        return value

    def axis(self, added: int = 0) -> int:
        """Now and then out of range. NumPy lets some operations have axis 0 of rank 0; we don't."""
        rank = len(self.shape) + added
        axis = self.rng.randrange(-rank, rank) if rank and self.rng.random() < 0.97 else rank
        self.argument("axis", axis)
        return range(rank)[axis]

    def axes(self) -> tuple[int, ...]:
        rank = len(self.shape)
        axes = self.rng.sample(range(rank), self.rng.randint(0, rank))
        if self.rng.random() < 0.03:
            axes.append(self.rng.choice([*axes, 2 * rank + 1]))
        self.argument("axes", [axis - self.rng.choice([0, rank]) for axis in axes])
        return np.lib.array_utils.normalize_axis_tuple(axes, rank)

    def tolerate(self, single: float, double: float) -> None:
        self.fields["rtol"] = single if self.dtype in ("f16", "bf16", "f32") else double


def values(array: Any) -> Json:  # noqa: ANN401
    return {"shape": np.shape(array), "values": spell(np.asarray(array))}


def indices(array: Any) -> Json:  # noqa: ANN401
    return {"shape": np.shape(array), "indices": spell(np.asarray(array))}


def layout(case: Case) -> Json:
    flags = case.array.flags
    return {
        "len": case.array.size,
        "row_major": flags.c_contiguous,
        "column_major": flags.f_contiguous,
    }


def reshape(case: Case) -> Json:
    to, left = [], case.array.size
    while left > 1 and case.rng.random() < 0.7:
        to.append(case.rng.choice([n for n in range(1, left + 1) if left % n == 0]))
        left //= to[-1]
    to.append(case.rng.choice([left, left, left, -1, left + 1]))
    reshaped = case.array.reshape(case.argument("to", to), copy=False)
    return {"shape": reshaped.shape, "offsets": spell(reshaped)}


def unravel(case: Case) -> Json:
    linear = case.argument("linear", case.rng.randint(0, case.array.size))
    coords = np.unravel_index(linear, case.shape)
    return {"coords": [int(index) for index in coords], "offset": int(case.array[coords])}


def tads(case: Case) -> Json:
    keep_unities = case.argument("keep_unities", case.rng.random() < 0.5)
    inner = sorted(case.axes())
    outer = [axis for axis in range(len(case.shape)) if axis not in inner]
    moved = case.array.transpose(outer + inner)
    offsets = [spell(moved[(*index, ...)]) for index in np.ndindex(moved.shape[: len(outer)])]
    kept = [n if axis in inner else 1 for axis, n in enumerate(case.shape)]
    shape = kept if keep_unities else moved.shape[len(outer) :]
    return {"count": len(offsets), "shape": shape, "offsets": offsets}


def overlap(case: Case) -> Json:
    other = random_place(case.rng, random_shape(case.rng, 12))
    other.offset += case.rng.randint(0, case.place.end())
    case.argument("other", vars(other))
    return {"overlaps": bool(np.isin(other.offsets(), case.array).any())}


def view_mut(case: Case) -> Json:
    if np.unique(case.place.offsets()).size < case.array.size:
        raise ValueError("two indices on one element")
    return {}


def cast(case: Case) -> Json:
    """As Rust's `as`. NumPy leaves floats outside an integer's range undefined."""
    to = case.argument("to", case.rng.choice(DTYPES))
    flat = case.array.ravel().tolist()
    if to not in INTEGERS:
        return {"values": spell(np.array([round_to(value, to) for value in flat]))}
    if case.dtype in INTEGERS:
        return values(case.array.astype(INTEGERS[to]))
    limits = np.iinfo(INTEGERS[to])
    return {"values": [0 if v != v else int(min(max(v, limits.min), limits.max)) for v in flat]}


def total(case: Case) -> Json:
    if case.dtype not in INTEGERS:
        case.tolerate(2e-6, 1e-12)
    if case.op == "sum":
        return values(case.array.sum(case.axes()))
    return values(case.array.cumsum(case.axis()))


def moment(case: Case) -> Json:
    reals = case.array.astype(np.float64)
    if case.op == "mean":
        case.tolerate(2e-6, 1e-12)
        return values(reals.mean(case.axes()))
    case.tolerate(1e-5, 1e-9)
    # From each lane's first value, or NumPy's rounded mean gives equal values a variance.
    axes = case.axes()
    firsts = tuple(slice(1 if axis in axes else None) for axis in range(reals.ndim))
    return values((reals - reals[firsts]).var(axes))


def stable_order(array: Array, axis: int, descending: bool) -> Array:
    """Ties keep their order in both directions, with NaN greatest."""
    if not descending:
        return np.argsort(array, axis, kind="stable")
    backwards = np.argsort(np.flip(array, axis), axis, kind="stable")
    order: Array = array.shape[axis] - 1 - np.flip(backwards, axis)
    return order


def sort(case: Case) -> Json:
    descending = case.argument("descending", case.rng.random() < 0.5)
    axis = case.axis()
    order = stable_order(case.array, axis, descending)
    if case.op == "argsort":
        return indices(order)
    return values(np.take_along_axis(case.array, order, axis))


def top_k(case: Case) -> Json:
    case.argument("k", 0)
    axis = case.axis()
    most = case.rng.choice([min(case.shape[axis], 8), case.shape[axis] + 1])
    k = case.argument("k", case.rng.randint(0, most))
    if k > case.shape[axis]:
        raise ValueError("k is beyond the axis")
    order = stable_order(case.array, axis, descending=True).take(np.arange(k), axis)
    return values(np.take_along_axis(case.array, order, axis)) | indices(order)


def quantile(case: Case) -> Json:
    q = 0.5
    if case.op == "quantile":
        q = case.argument("q", case.rng.choice([0, 0.25, 1, case.rng.random(), case.rng.random()]))
    # NumPy's interpolation turns an infinite neighbour into NaN, even where it has no weight.
    if case.dtype not in INTEGERS:
        case.buffer[np.isinf(case.buffer)] = 1
        case.fields["data"] = spell(case.buffer)
    case.tolerate(2e-6, 1e-9)
    axis = case.axis()
    if case.shape[axis] == 0:
        raise ValueError("no value to select")
    return values(np.quantile(case.array.astype(np.float64), q, axis))


def random_indices(case: Case, shape: list[int], extent: int) -> Array:
    """From either end, and now and then one that is out of range."""
    picks = [case.rng.randint(-extent, max(extent - 1, 0)) for _ in range(math.prod(shape))]
    if picks and case.rng.random() < 0.05:
        picks[case.rng.randrange(len(picks))] = case.rng.choice([extent, -extent - 1])
    case.argument("indices", {"shape": shape, "values": picks})
    if any(not -extent <= pick < extent for pick in picks):
        raise IndexError("NumPy does not look when the result is empty")
    return np.array(picks, np.int64).reshape(shape)


def take(case: Case) -> Json:
    case.argument("indices", {"shape": [], "values": [0]})
    axis = case.axis()
    picks = random_indices(case, random_shape(case.rng, 12)[:2], case.shape[axis])
    return values(case.array.take(picks, axis))


def along_axis(case: Case) -> Json:
    case.argument("indices", {"shape": [], "values": [0]})
    if case.op != "take_along_axis":
        case.argument("updates", {"fill": 0, "len": 1})
    axis = case.axis()
    shape = [*case.shape[:axis], case.rng.randint(0, 9), *case.shape[axis + 1 :]]
    if case.op == "take_along_axis":
        picks = random_indices(case, shape, case.shape[axis])
        return values(np.take_along_axis(case.array, picks, axis))
    updates = random_buffer(case.rng, case.dtype, math.prod(shape)).reshape(shape)
    case.argument("updates", spell(updates))
    where = list(np.indices(shape))
    where[axis] = random_indices(case, shape, case.shape[axis])
    # In the type itself, since each addition rounds, and one by one, since their order counts.
    native = np.float32 if case.dtype == "f32" else updates.dtype
    target, updates = case.array.astype(native), updates.astype(native)
    for index in np.ndindex(*shape):
        at = tuple(coords[index] for coords in where)
        target[at] = updates[index] + (target[at] if case.op == "scatter_add" else 0)
    return values(target)


def join(case: Case) -> Json:
    case.argument("others", [])
    stacks = case.op == "stack"
    axis, others = case.axis(added=int(stacks)), []
    for _ in range(case.rng.randint(0, 3)):
        shape = list(case.shape)
        if not stacks:
            shape[axis] = case.rng.randint(0, 6)
        if shape and case.rng.random() < 0.03:
            shape[case.rng.randrange(len(shape))] += 1
        others.append(random_place(case.rng, shape))
    case.argument("others", [vars(other) for other in others])
    case.fill(max(place.end() for place in [case.place, *others]))
    parts = [case.array, *(other.view(case.buffer) for other in others)]
    return values(np.stack(parts, axis) if stacks else np.concatenate(parts, axis))


def pad(case: Case) -> Json:
    most = 7 if len(case.shape) < 3 else 1
    widths = [(case.rng.randint(0, most), case.rng.randint(0, most)) for _ in case.shape]
    case.argument("widths", widths)
    mode = case.argument("mode", case.rng.choice(["constant", "edge", "reflect", "wrap"]))
    fill = {}
    if mode == "constant":
        fill["constant_values"] = case.argument("value", case.rng.randint(0, 99))
    return values(np.pad(case.array, widths, mode, **fill) if widths else case.array)


Operations = dict[str, Callable[[Case], Json]]

SUMMING = {"sum", "cumsum", "mean", "var", "median", "quantile"}
ON_LAYOUTS: Operations = {op.__name__: op for op in (layout, reshape, unravel, tads, overlap)}
ON_NUMBERS: Operations = {
    "view_mut": view_mut,
    "copy": lambda case: values(case.array),
    "cast": cast,
    "sum": total,
    "cumsum": total,
    "mean": moment,
    "var": moment,
    "min": lambda case: values(case.array.min(case.axes())),
    "max": lambda case: values(case.array.max(case.axes())),
    "argmin": lambda case: indices(case.array.argmin(case.axis())),
    "argmax": lambda case: indices(case.array.argmax(case.axis())),
    "sort": sort,
    "argsort": sort,
    "top_k": top_k,
    "median": quantile,
    "quantile": quantile,
}
MOVES: Operations = {
    "take": take,
    "take_along_axis": along_axis,
    "scatter": along_axis,
    "scatter_add": along_axis,
    "concatenate": join,
    "stack": join,
    "pad": pad,
}
OPERATIONS = ON_LAYOUTS | ON_NUMBERS | MOVES


def make_case(seed: int, number: int) -> Json:
    rng = Random(f"{seed}/{number}")
    op = list(OPERATIONS)[number % len(OPERATIONS)]
    # NumPy cannot add in bf16, and here f16 is held as f64.
    dtypes = [*INTEGERS, "f32", "f64"] if op == "scatter_add" else DTYPES
    dtype = None if op in ON_LAYOUTS else rng.choice(dtypes)
    case = Case(rng, op, dtype)
    expect: Json | str
    try:
        expect = OPERATIONS[op](case)
    except REFUSALS:
        expect = "error"
    name = f"{op} {dtype or 'of a layout'}, seed {seed}, number {number}"
    return {"name": name, **case.fields, "expect": expect}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, required=True)
    options = parser.parse_args()
    # Overflows, NaNs and empty means are wanted.
    warnings.simplefilter("ignore", RuntimeWarning)
    for number in range(options.count):
        print(json.dumps(make_case(options.seed, number), allow_nan=False, separators=(",", ":")))


if __name__ == "__main__":
    main()
