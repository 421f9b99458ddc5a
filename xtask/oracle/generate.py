"""Prints seeded random cases with NumPy's and einops' answers. `cargo xtask oracle` runs it."""

import argparse
import json
import math
import warnings
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import einops
import numpy as np
from inputs import (
    DTYPES,
    FLOATS,
    INTEGERS,
    Array,
    Json,
    Place,
    random_buffer,
    random_place,
    random_shape,
    round_to,
    spell,
)
from patterns import random_pattern

# NumPy's refusals, which the library must share. `AxisError` is both.
REFUSALS = (ValueError, IndexError, einops.EinopsError)


def merged(array: Array, axes: tuple[int, ...]) -> Array:
    """The array with some axes merged, in ascending order, into a last one."""
    outer = [axis for axis in range(array.ndim) if axis not in axes]
    moved = array.transpose(outer + sorted(axes))
    return moved.reshape(*moved.shape[: len(outer)], math.prod(moved.shape[len(outer) :]))


class Case:
    """A random input. An operation adds its arguments to `fields` and returns `expect`."""

    def __init__(self, rng: Random, op: str, dtype: str | None) -> None:
        self.rng, self.op, self.dtype = rng, op, dtype or ""
        most = rng.choice([30, 300, 3000]) if dtype else 60
        shape = random_shape(rng, most, 2)[:2] if op == "tril" else random_shape(rng, most)
        in_place = op in NORMALIZING and op != "logsumexp" and rng.random() < 0.3
        self.place = random_place(rng, shape, unique=in_place or op in MUTATING)
        self.shape = self.place.shape
        self.window_axes: list[int] = []
        self.fields: Json = {"op": op, **vars(self.place)}
        if in_place:
            self.argument("in_place", True)
        if dtype:
            self.fill(self.place.end())
        else:
            self.array: Array = self.place.offsets()

    def fill(self, count: int) -> None:
        self.buffer = random_buffer(self.rng, self.dtype, count, self.op not in SUMMING)
        self.array = self.place.view(self.buffer)
        self.fields |= {"dtype": self.dtype, "data": spell(self.buffer)}

    def beside(self, others: list[Place]) -> list[Array]:
        """The input and more arrays, all on one buffer."""
        self.argument("others", [vars(other) for other in others])
        places = [self.place, *others]
        self.fill(max(place.end() for place in places))
        return [place.view(self.buffer) for place in places]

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
        axes = self.window_axes.copy() or self.rng.sample(range(rank), self.rng.randint(0, rank))
        if self.rng.random() < 0.03:
            axes.append(self.rng.choice([*axes, 2 * rank + 1]))
        self.argument("axes", [axis - self.rng.choice([0, rank]) for axis in axes])
        return np.lib.array_utils.normalize_axis_tuple(axes, rank)

    def skips_nan(self) -> bool:
        return bool(self.argument("skip_nan", self.rng.random() < 0.4))

    def lanes(self) -> Array:
        """Chooses axes, and returns the array with those merged into a last one."""
        return merged(self.array, self.axes())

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


def rearrange(case: Case) -> Json:
    """`repeat` does all that einops' `rearrange` does, and adds axes."""
    pattern, sizes = random_pattern(case.rng, case.shape)
    case.fields |= {"pattern": pattern, "sizes": sizes}
    result = einops.repeat(case.array, pattern, **sizes)
    if case.op == "rearrange":
        return values(result)
    # Strides express the result if a step along each axis always moves the offset alike.
    if any(np.unique(np.diff(result, axis=axis)).size > 1 for axis in range(result.ndim)):
        raise ValueError("no view exists")
    return {"shape": result.shape, "offsets": spell(result)}


def slice_clamped(case: Case) -> Json:
    start, end = (case.rng.choice([None, *case.rng.sample(range(-9, 10), 4)]) for _ in range(2))
    step = case.rng.randint(-3, 3)
    case.fields |= {"start": start, "end": end, "step": step}
    result = case.array[(slice(None),) * case.axis() + (slice(start, end, step),)]
    return {"shape": result.shape, "offsets": spell(result)}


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
    # Python's integers do not wrap.
    array = case.array.astype(object) if case.dtype in INTEGERS else case.array
    if case.op == "sum":
        skips = case.skips_nan() and case.dtype not in INTEGERS
        sums = (np.nansum if skips else np.sum)(array, case.axes())
    else:
        sums = array.cumsum(case.axis())
    return values(fitted(sums, "int64") if case.dtype in INTEGERS else sums)


def fitted(exact: Any, dtype: str) -> Array:  # noqa: ANN401
    """Python's integers in one of NumPy's types, or a refusal."""
    array, limits = np.asarray(exact, object), np.iinfo(dtype)
    if any(not limits.min <= value <= limits.max for value in array.ravel()):
        raise ValueError("a result does not fit")
    return array.astype(dtype)


def moment(case: Case) -> Json:
    reals = case.array.astype(np.float64)
    if case.op == "mean":
        case.tolerate(2e-6, 1e-12)
        return values((np.nanmean if case.skips_nan() else np.mean)(reals, case.axes()))
    case.tolerate(1e-5, 1e-9)
    # From one of each lane's values, or NumPy's rounded mean gives equal values a variance.
    variance, lanes = np.nanvar if case.skips_nan() else np.var, case.lanes().astype(np.float64)
    return values(variance(lanes - np.fmin.reduce(lanes, -1, keepdims=True, initial=np.inf), -1))


# By whether NaN is skipped, then by whether the least is wanted.
EXTREMES: list[list[np.ufunc]] = [[np.maximum, np.minimum], [np.fmax, np.fmin]]


def extreme(case: Case) -> Json:
    skips, lanes, least = case.skips_nan(), case.lanes(), case.op.endswith("min")
    if lanes.shape[-1] == 0:
        raise ValueError("no value to select")
    best = EXTREMES[skips][least].reduce(lanes, -1, keepdims=True)
    if not case.op.startswith("arg"):
        return values(best[..., 0])
    # `nanargmax` refuses a lane of NaNs, and can mistake a NaN for an infinity.
    first = ((lanes == best) | (np.isnan(lanes) & np.isnan(best))).argmax(-1)
    return indices(np.where(skips & np.isnan(best[..., 0]), lanes.shape[-1], first))


def extreme_from(case: Case) -> Json:
    initial = case.argument("initial", case.rng.randint(0, 9))
    skips, least = case.skips_nan(), case.op == "min_from"
    return values(EXTREMES[skips][least].reduce(case.lanes(), -1, initial=initial))


def moving(case: Case) -> Json:
    """A reduction over sliding windows, which the case spells as an overlapping layout."""
    reductions = ["sum", "mean", "var", "min", "max", "argmax", "median", "quantile"]
    case.op = case.argument("op", case.rng.choice(reductions))
    # The case's fields hold these same lists.
    shape, strides = case.place.shape, case.place.strides
    long_axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    for axis in case.rng.sample(long_axes, min(len(long_axes), case.rng.randint(1, 2))):
        size = case.rng.randint(2, min(shape[axis], 40 if case.window_axes else 200))
        shape[axis] -= size - 1
        case.window_axes.append(len(shape))
        shape.append(size)
        strides.append(strides[axis])
    case.fill(case.place.end())
    return ON_NUMBERS[case.op](case)


def grouped(case: Case) -> Json:
    """A reduction by labels, with each group's values picked out of every lane."""
    kernel = case.argument("kernel", case.rng.choice(list(GROUP_KERNELS)))
    count = case.argument("count", case.rng.randint(1, 4))
    case.argument("labels", [])
    axes = case.axes()
    if not axes:
        raise ValueError("nothing to label")
    if case.dtype not in INTEGERS:
        case.buffer[np.isinf(case.buffer)] = 1
        case.fields["data"] = spell(case.buffer)
    lanes = merged(case.array, axes)
    labels = [case.rng.randint(-1, count - 1) for _ in range(lanes.shape[-1])]
    if labels and case.rng.random() < 0.05:
        labels[case.rng.randrange(len(labels))] = count
    if count in case.argument("labels", labels):
        raise ValueError("a label is too large")
    results = []
    for members in (np.flatnonzero(np.array(labels) == group) for group in range(count)):
        if members.size == 0 and kernel in ("argmax", "median"):
            if math.prod(lanes.shape[:-1]) == 0:
                results.append(np.zeros(lanes.shape[:-1]))
                continue
            raise ValueError("no value to select")
        result = GROUP_KERNELS[kernel](lanes[..., members])
        results.append(members[result] if kernel == "argmax" else result)
    case.tolerate(1e-5, 1e-9)
    return values(np.stack(results, min(axes)))


def lane_weights(case: Case, name: str, absent: float, axes: tuple[int, ...]) -> Array:
    """A gain or a bias, half of the time, shaped to broadcast against the input."""
    if case.rng.random() < 0.5:
        return np.array(absent)
    shape = [extent if axis in axes else 1 for axis, extent in enumerate(case.shape)]
    # Quarters are exact in every float type.
    weights = [case.rng.randint(-4, 4) / 4 for _ in range(math.prod(shape))]
    return np.reshape(case.argument(name, weights), shape)


def normalize(case: Case) -> Json:
    """NumPy has none of these, so they are written out in f64."""
    case.argument("epsilon", 1e-3)
    single = {"f16": 2e-3, "bf16": 1e-2, "f32": 1e-5}.get(case.dtype, 1e-11)
    case.fields |= {"rtol": single, "atol": single / (100 if case.op == "softmax" else 1)}
    axes, x = case.axes(), case.array
    if case.op.endswith("norm"):
        x = x - x.mean(axes, keepdims=True) if case.op == "layer_norm" else x
        square = np.mean(x * x, axes, keepdims=True)
        x = x / np.sqrt(np.where(np.isinf(square), np.nan, square) + 1e-3)
        return values(x * lane_weights(case, "gain", 1, axes) + lane_weights(case, "bias", 0, axes))
    if case.op == "logsumexp":
        return values(np.logaddexp.reduce(merged(x, axes), -1, initial=-np.inf))
    x = x - x.max(axes, keepdims=True, initial=-np.inf)
    logs = x - np.log(np.exp(x).sum(axes, keepdims=True))
    return values(np.exp(logs) if case.op == "softmax" else logs)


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
    choose, lanes = np.nanquantile if case.skips_nan() else np.quantile, case.lanes()
    if lanes.shape[-1] == 0:
        raise ValueError("no value to select")
    return values(choose(lanes.astype(np.float64), q, -1) if lanes.size else lanes[..., 0])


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


SCATTERS: dict[str, Callable[[Any, Any], Any]] = {
    "scatter": lambda _, new: new,
    "scatter_add": lambda old, new: old + new,
    "scatter_product": lambda old, new: old * new,
    "scatter_min": np.minimum,
    "scatter_max": np.maximum,
    "scatter_unless_positive": lambda old, new: old if old > 0 else new,
}


def random_points(case: Case) -> tuple[Array, ...]:
    """An index into `array[None]`, whose first axis keeps the batch when points have no axes."""
    batch, rank = random_shape(case.rng, 12)[:2], case.rng.randint(0, len(case.shape))
    extents = np.array(case.shape[:rank], np.int64)
    picks = [case.rng.randint(-n, max(n - 1, 0)) for n in case.shape[:rank] * math.prod(batch)]
    case.argument("indices", {"shape": [*batch, rank], "values": picks})
    points = np.array(picks, np.int64).reshape(*batch, rank)
    if (points >= extents).any():
        raise IndexError("NumPy does not look when the result is empty")
    return (np.zeros(batch, np.int64), *np.moveaxis(points, -1, 0))


def random_updates(case: Case, shape: Sequence[int]) -> Array:
    cancels = case.op not in SUMMING
    return random_buffer(case.rng, case.dtype, math.prod(shape), cancels).reshape(shape)


def carried(case: Case, array: Array) -> Array:
    """A copy whose arithmetic neither wraps nor rounds as the case's type would."""
    return array.astype(object if case.dtype in INTEGERS else np.float64)


def stored(case: Case, totals: Array) -> Json:
    """Carried totals, back in the case's type."""
    if case.dtype in INTEGERS:
        return values(fitted(totals, INTEGERS[case.dtype]))
    if case.op in ROUNDED:
        case.tolerate(2e-6, 1e-12)
    rounded = [round_to(total, case.dtype) for total in totals.ravel().tolist()]
    return values(np.array(rounded).reshape(totals.shape))


def scatter_points(case: Case) -> Json:
    case.argument("updates", [])
    target, points = carried(case, case.array)[None], random_points(case)
    shape = np.shape(target[points])
    updates = random_updates(case, shape)
    case.argument("updates", spell(updates))
    np.add.at(target, points, carried(case, updates))
    return stored(case, target[0, ...])


def copy_within(case: Case) -> Json:
    sizes = [case.rng.randint(extent // 2, extent) for extent in case.shape]
    starts, corner = (
        [case.rng.randint(0, extent - size) for extent, size in zip(case.shape, sizes, strict=True)]
        for _ in range(2)
    )
    case.fields |= {"starts": starts, "sizes": sizes, "corner": corner}
    source, target = (
        tuple(slice(at, at + size) for at, size in zip(first, sizes, strict=True))
        for first in (starts, corner)
    )
    result = case.array.copy()
    result[target] = case.array[source]
    return values(result)


def compress(case: Case) -> Json:
    case.argument("mask", [])
    axis = case.axis()
    mask = case.argument("mask", [case.rng.random() < 0.5 for _ in range(case.shape[axis])])
    return values(np.compress(mask, case.array, axis))


def roll(case: Case) -> Json:
    axes = case.rng.choices(range(len(case.shape)), k=case.rng.randint(1, 3)) if case.shape else []
    shifts = case.argument("shifts", [case.rng.randint(-40, 40) for _ in axes])
    case.argument("axes", axes)
    return values(np.roll(case.array, shifts, axes) if axes else case.array)


def repeat(case: Case) -> Json:
    if case.op == "tile":
        counts = [case.rng.randint(0, 3) for _ in range(case.rng.randint(0, 2))]
        return values(np.tile(case.array, case.argument("counts", counts)))
    return values(
        np.repeat(case.array, case.argument("count", case.rng.randint(0, 3)), case.axis())
    )


def permute_in_place(case: Case) -> Json:
    order = case.rng.sample(range(len(case.shape)), len(case.shape))
    return values(case.array.transpose(case.argument("axes", order)))


def along_axis(case: Case) -> Json:
    case.argument("indices", {"shape": [], "values": [0]})
    if case.op != "take_along_axis":
        case.argument("updates", {"fill": 0, "len": 1})
    axis = case.axis()
    shape = [*case.shape[:axis], case.rng.randint(0, 9), *case.shape[axis + 1 :]]
    if case.op == "take_along_axis":
        picks = random_indices(case, shape, case.shape[axis])
        return values(np.take_along_axis(case.array, picks, axis))
    updates = random_updates(case, shape)
    case.argument("updates", spell(updates))
    where = list(np.indices(shape))
    where[axis] = random_indices(case, shape, case.shape[axis])
    # One by one, since their order counts.
    target, updates = carried(case, case.array), carried(case, updates)
    for index in np.ndindex(*shape):
        at = tuple(coords[index] for coords in where)
        target[at] = SCATTERS[case.op](target[at], updates[index])
    return stored(case, target)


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
    parts = case.beside(others)
    return values(np.stack(parts, axis) if stacks else np.concatenate(parts, axis))


def select_of_six(case: Case) -> Json:
    six = case.beside([random_place(case.rng, list(case.shape)) for _ in range(5)])
    return values(np.select([part > 0 for part in six[::2]], six[1::2], six[0]))


def formula(case: Case) -> Json:
    """A kernel on the greater of two inputs, the second of which is broadcast."""
    shape = [case.rng.choice([extent, extent, 1]) for extent in case.shape]
    x, y = case.beside([random_place(case.rng, shape[case.rng.randint(0, len(shape)) // 2 :])])
    greater = np.where(y > x, y, x)
    kernel, axis = case.argument("kernel", case.rng.choice(list(FORMULA_KERNELS))), case.axis()
    return values(FORMULA_KERNELS[kernel](greater, axis))


def pad(case: Case) -> Json:
    most = 7 if len(case.shape) < 3 else 1
    widths = [(case.rng.randint(0, most), case.rng.randint(0, most)) for _ in case.shape]
    case.argument("widths", widths)
    modes = ["constant", "edge", "reflect", "symmetric", "wrap"]
    mode = case.argument("mode", case.rng.choice(modes))
    fill = {}
    if mode == "constant":
        fill["constant_values"] = case.argument("value", case.rng.randint(0, 99))
    return values(np.pad(case.array, widths, mode, **fill) if widths else case.array)


def by_width(case: Case) -> Json:
    """A plan is told its output's shape. A refused case has none, so it gets the input's."""
    case.argument("to", case.shape)
    expect = MOVES[case.op.removesuffix("_bytes")](case)
    case.argument("to", expect["shape"])
    return expect


def kept(case: Case) -> Json:
    """A reduction whose axes stay, with extent 1."""
    reductions = ["sum", "mean", "var", "min", "max", "argmin", "argmax", "median", "quantile"]
    case.op = case.argument("op", case.rng.choice(reductions))
    case.argument("keep_dims", True)
    case.fill(case.place.end())
    expect = ON_NUMBERS[case.op](case)
    axes = tuple(case.fields["axes"])
    return expect | {"shape": np.zeros(case.shape).sum(axes, keepdims=True).shape}


Operations = dict[str, Callable[[Case], Json]]

NORMALIZING = ["softmax", "log_softmax", "logsumexp", "layer_norm", "rms_norm"]
ROUNDED = {"scatter_add", "scatter_product", "scatter_points"}
SUMMING = {"sum", "cumsum", "mean", "var", "median", "quantile", "grouped", *NORMALIZING, *ROUNDED}
MUTATING = {*SCATTERS, "scatter_points", "roll_in_place", "copy_within"}
ON_LAYOUTS: Operations = {
    **{op.__name__: op for op in (layout, reshape, slice_clamped, unravel, tads, overlap)},
    "rearrange_view": rearrange,
}
ON_NUMBERS: Operations = {
    "view_mut": view_mut,
    "copy": lambda case: values(case.array),
    "cast": cast,
    "sum": total,
    "cumsum": total,
    "mean": moment,
    "var": moment,
    **dict.fromkeys(["min", "max", "argmin", "argmax"], extreme),
    **dict.fromkeys(["min_from", "max_from"], extreme_from),
    "moving": moving,
    "kept": kept,
    "grouped": grouped,
    "tril": lambda case: values(np.tril(case.array)),
    "count_nonzero": lambda case: values(np.count_nonzero(case.lanes(), -1)),
    "sum_as_bool": lambda case: values(np.sum(case.array.astype(bool), case.axes())),
    "count": lambda case: values(np.sum(~np.isnan(case.array), case.axes())),
    "nonzero": lambda case: indices(np.argwhere(case.array)),
    **dict.fromkeys(NORMALIZING, normalize),
    "sort": sort,
    "argsort": sort,
    "top_k": top_k,
    "median": quantile,
    "quantile": quantile,
}
FORMULA_KERNELS: dict[str, Callable[[Array, int], Any]] = {
    "argmax": np.argmax,
    "count_nonzero": np.count_nonzero,
    "running_max": np.maximum.accumulate,
    "argsort": lambda array, axis: np.argsort(array, axis, kind="stable"),
}
GROUP_KERNELS: dict[str, Callable[[Array], Any]] = {
    "argmax": lambda lanes: lanes.argmax(-1),
    "count_nonzero": lambda lanes: np.count_nonzero(lanes, -1),
    "nanmean": lambda lanes: np.nanmean(lanes.astype(np.float64), -1),
    "median": lambda lanes: np.median(lanes.astype(float), -1) if lanes.size else lanes[..., 0],
}
MOVES: Operations = {
    "take": take,
    "take_along_axis": along_axis,
    "take_points": lambda case: values(case.array[None][random_points(case)]),
    "scatter_points": scatter_points,
    **dict.fromkeys(SCATTERS, along_axis),
    "compress": compress,
    "roll": roll,
    "roll_in_place": roll,
    "copy_within": copy_within,
    "repeat": repeat,
    "tile": repeat,
    "rearrange": rearrange,
    "permute_in_place": permute_in_place,
    "concatenate": join,
    "stack": join,
    "pad": pad,
    "select_of_six": select_of_six,
    "formula": formula,
    **dict.fromkeys(["take_bytes", "concatenate_bytes", "pad_bytes"], by_width),
}
OPERATIONS = ON_LAYOUTS | ON_NUMBERS | MOVES


def make_case(seed: int, number: int) -> Json:
    rng = Random(f"{seed}/{number}")
    op = list(OPERATIONS)[number % len(OPERATIONS)]
    dtypes = list(FLOATS) if op in NORMALIZING else DTYPES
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
