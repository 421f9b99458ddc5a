"""The NumPy, PyTorch, SciPy and bottleneck worker behind `cargo xtask bench --peers`.

It reads one request a line and answers each with a line that starts with `@`.
"""

import importlib.util
import json
import math
import re
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Case = dict[str, Any]
Job = Callable[[], object]

DTYPES = {
    "u8": "uint8",
    "u16": "uint16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
}
INTEGER_SCALES = {"u8": 256, "u16": 65536, "i32": 1e9, "i64": 1e11}


def make_input(case: Case, seed: int) -> NDArray[Any]:
    """The case's input: the same strides and distribution as on the Rust side."""
    shape = case["shape"]
    steps = case.get("steps") or [1] * len(shape)
    used = [extent * abs(step) for extent, step in zip(shape, steps, strict=True)]
    stored = [*used[:-1], used[-1] + case.get("pad", 0)]
    units = np.random.default_rng(seed).random(stored) * 0.999
    if order := case.get("order"):
        lanes = np.moveaxis(units, case["axes"][0], -1)
        at = np.arange(lanes.shape[-1]) / lanes.shape[-1]
        lanes[...] = {
            "sorted": at,
            "reversed": 0.999 - at * 0.999,
            "equal": np.full_like(at, 0.5),
            "organ_pipe": np.minimum(at, 1 - at),
            "nan": np.full_like(at, np.nan),
        }[order]
    if case.get("op", "").startswith("nan"):
        units[np.random.default_rng(10).random(stored) < 0.1] = np.nan
    data = (units * INTEGER_SCALES.get(case["dtype"], 1)).astype(DTYPES[case["dtype"]])
    trimmed = data[tuple(slice(extent) for extent in used)]
    return np.asarray(trimmed[tuple(slice(None, None, step) for step in steps)])


def make_indices(op: str, shape: tuple[int, ...], axis: int) -> NDArray[np.int64]:
    """Every slice in a random order, or a random index for each position."""
    rng = np.random.default_rng(1)
    return rng.permutation(shape[axis]) if op == "take" else rng.integers(0, shape[axis], shape)


def numpy_job(op: str, x: NDArray[Any], z: NDArray[Any], axes: list[int]) -> Job | None:
    """The NumPy call for an operation, writing to a prepared output where it can."""
    over, axis = tuple(axes), axes[0] if axes else 0
    if op == "compress":
        by_mask = (slice(None),) * axis + (np.random.default_rng(2).random(x.shape[axis]) < 0.5,)
        return lambda: x[by_mask]
    if op.startswith("permute") and op != "permute_in_place":
        scales = op == "permute_scale_to_f32"
        turned = np.ones(x.transpose(axes).shape, np.float32 if scales else x.dtype)
        if scales:
            return lambda: np.multiply(x.transpose(axes), np.float32(1 / 255), out=turned)
        return lambda: np.copyto(turned, x.transpose(axes))
    out = np.ones(x.shape, x.dtype)
    if op in ("take", "take_along_axis"):
        by = make_indices(op, x.shape, axis)
        return lambda: x.take(by, axis) if op == "take" else np.take_along_axis(x, by, axis)

    def sort() -> None:
        np.copyto(out, x)
        out.sort(axis)

    def top_k() -> object:
        k = int(op[3:])
        best = np.take(np.argpartition(x, -k, axis), range(-k, 0), axis)
        order = np.argsort(np.take_along_axis(x, best, axis), axis)
        return np.take_along_axis(best, order, axis)

    jobs: dict[str, Job] = {
        "add_transposed": lambda: np.add(x, z.transpose(axes), out=out),
        "add_last_axis": lambda: np.add(x, z, out=out),
        "sum": lambda: x.sum(over),
        "var": lambda: x.var(over),
        "max": lambda: x.max(over),
        "argmax": lambda: x.argmax(axis),
        "cumsum": lambda: np.cumsum(x, axis, out=out if x.dtype.kind == "f" else None),
        "sort": sort,
        "argsort": lambda: np.argsort(x, axis, kind="stable"),
        "median": lambda: np.median(x, axis),
        "nanmean": lambda: np.nanmean(x, over),
        "nanvar": lambda: np.nanvar(x, over),
        "roll": lambda: np.roll(x, [x.shape[axis] // 3 for axis in axes], over),
    }
    return top_k if op.startswith("top") else jobs.get(op)


def torch_function(name: str, x: Any) -> Job:  # noqa: ANN401
    """PyTorch's form of one of `stridewise::math`'s functions."""
    torch = importlib.import_module("torch")
    if name == "gelu_tanh":
        return lambda: torch.nn.functional.gelu(x, approximate="tanh")
    name = {"ln": "log", "ln_1p": "log1p"}.get(name, name)
    function = getattr(torch, name, None) or getattr(torch.nn.functional, name)
    return lambda: function(x)


def torch_job(op: str, xs: NDArray[Any], zs: NDArray[Any], axes: list[int]) -> Job | None:
    """The PyTorch call for an operation, writing to a prepared output where it can."""
    torch = importlib.import_module("torch")
    if min(xs.strides) < 0:
        return None
    if xs.dtype == np.uint16:
        # PyTorch has few kernels for unsigned 16-bit integers.
        xs, zs = xs.view(np.int16), zs.view(np.int16)
    x, z, axis = torch.from_numpy(xs), torch.from_numpy(zs), axes[0] if axes else 0
    if op == "layer_norm":
        # PyTorch normalises only the last axes, so its users move the others there.
        last = list(range(x.ndim - len(axes), x.ndim))
        gain = torch.ones([x.shape[axis] for axis in axes], dtype=x.dtype)
        return lambda: torch.nn.functional.layer_norm(x.movedim(axes, last), gain.shape, gain)
    if op.startswith("max_pool") and axes == [x.ndim - 2, x.ndim - 1] and x.ndim in (3, 4):
        return lambda: torch.nn.functional.max_pool2d(x, int(op[8:]), 2)
    if op.startswith("permute") and op != "permute_in_place":
        scales = op == "permute_scale_to_f32"
        turned = torch.ones(x.permute(axes).shape, dtype=torch.float32 if scales else x.dtype)
        if scales:
            return lambda: torch.mul(x.permute(axes), 1 / 255, out=turned)
        return lambda: turned.copy_(x.permute(axes))
    if op.startswith("top"):
        return lambda: x.topk(int(op[3:]), axis)
    out = torch.ones(x.shape, dtype=x.dtype)
    if op in ("take", "take_along_axis", "scatter_add"):
        by = torch.from_numpy(make_indices(op, xs.shape, axis))
        picks: dict[str, Job] = {
            "take": lambda: torch.index_select(x, axis, by, out=out),
            "take_along_axis": lambda: torch.gather(x, axis, by, out=out),
            "scatter_add": lambda: out.scatter_add_(axis, by, x),
        }
        return picks[op]
    if op.startswith("math_"):
        return torch_function(op.removeprefix("math_"), x)
    if op == "masked_softmax":
        mask = torch.full(x.shape[1:], -math.inf).triu(1)
        return lambda: torch.softmax(torch.add(mask, x, alpha=0.125), -1, out=out)
    if op == "distances":
        queries, points = x[:, 0].clone(), x[0].clone()
        return lambda: torch.cdist(queries, points, compute_mode="donot_use_mm_for_euclid_dist")
    jobs: dict[str, Job] = {
        "weighted_sum": lambda: (x * x[:, :1]).sum(0),
        "update_as_f32": lambda: out.add_(x),
        "add_row": lambda: torch.add(x, z, out=out),
        "add_transposed": lambda: torch.add(x, z.permute(axes), out=out),
        "add_last_axis": lambda: torch.add(x, z, out=out),
        "sum": lambda: x.sum(axes),
        "max": lambda: x.amax(axes),
        "argmax": lambda: x.argmax(axis),
        "sort": lambda: x.sort(axis),
        "argsort": lambda: x.argsort(dim=axis, stable=True),
    }
    if x.is_floating_point():
        jobs["var"] = lambda: x.var(axes, correction=0)
        jobs["cumsum"] = lambda: torch.cumsum(x, axis, out=out)
        if len(axes) == 1:
            jobs["softmax"] = lambda: torch.softmax(x, axis, out=out)
    return jobs.get(op)


def bottleneck_job(op: str, x: NDArray[Any], axes: list[int]) -> Job | None:
    """The bottleneck call for an operation. It works along one axis, and always allocates."""
    bottleneck = importlib.import_module("bottleneck")
    if len(axes) != 1:
        return None
    if moving := re.fullmatch(r"(?:moving|running)_(mean|max|median|argmax)(\d+)", op):
        return lambda: getattr(bottleneck, f"move_{moving[1]}")(x, int(moving[2]), axis=axes[0])
    return (lambda: getattr(bottleneck, op)(x, axes[0])) if op.startswith("nan") else None


def scipy_job(op: str, x: NDArray[Any], axes: list[int]) -> Job | None:
    """The SciPy call for a filter. It also fills the edges, which we leave out."""
    filters, out = importlib.import_module("scipy.ndimage"), np.ones(x.shape, x.dtype)
    jobs: dict[str, Job] = {
        "blur": lambda: filters.correlate1d(x, np.arange(7.0), axes[0], output=out),
        "median_filter": lambda: filters.median_filter(x, 3, output=out),
    }
    return jobs.get(op)


def median_seconds(job: Job) -> float:
    """The median of seven samples of at least two milliseconds, or of three long ones."""
    once = timeit.timeit(job, number=1)
    number = math.ceil(0.002 / once)
    samples = timeit.repeat(job, number=number, repeat=3 if once > 0.06 else 7)
    return statistics.median(samples) / number


def measure(case: Case, threads: int) -> list[tuple[str, float]]:
    """Each peer's time on a case. NumPy has one thread, and neither has bf16 buffers."""
    if case["dtype"] not in DTYPES or case.get("family") in ("small", "tads"):
        return []
    op, axes, x = case["op"], case["axes"], make_input(case, 1)
    other = [x.shape[axes.index(axis)] for axis in range(x.ndim)] if op == "add_transposed" else []
    z = make_input({"shape": other or x.shape[-1:], "dtype": case["dtype"]}, 2)
    jobs = {"numpy": numpy_job(op, x, z, axes) if threads == 1 else None}
    if importlib.util.find_spec("torch"):
        importlib.import_module("torch").set_num_threads(threads)
        jobs["torch"] = torch_job(op, x, z, axes)
    if threads == 1 and importlib.util.find_spec("bottleneck"):
        jobs["bottleneck"] = bottleneck_job(op, x, axes)
    if threads == 1 and importlib.util.find_spec("scipy"):
        jobs["scipy"] = scipy_job(op, x, axes)
    return [(name, median_seconds(job)) for name, job in jobs.items() if job]


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        times = measure(request["case"], request["threads"])
        print("@" + json.dumps({"times": times}), flush=True)


if __name__ == "__main__":
    main()
