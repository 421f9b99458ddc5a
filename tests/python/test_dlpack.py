"""DLPack exchange with real NumPy and PyTorch, through the library in src/lib.rs.

Run: cargo build -p stridewise-python-test && python -m pytest tests/python
"""

import ctypes
import gc
import os
import sys
from ctypes import c_bool, c_char_p, c_int, c_ssize_t, c_void_p, py_object
from pathlib import Path

import numpy as np
import pytest
import torch

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target"))
FILE_NAME = {"darwin": "lib{}.dylib", "win32": "{}.dll"}.get(sys.platform, "lib{}.so")
RUST = ctypes.CDLL(str(TARGET / "debug" / FILE_NAME.format("stridewise_python_test")))


def declare(function, result, *arguments):
    function.restype, function.argtypes = result, arguments
    return function


apply = declare(RUST.apply, c_void_p, c_char_p, c_void_p, c_bool, c_bool)
last_error = declare(RUST.last_error, c_char_p)
live_results = declare(RUST.live_results, c_ssize_t)
PYTHON = ctypes.pythonapi
new_capsule = declare(PYTHON.PyCapsule_New, py_object, c_void_p, c_char_p, c_void_p)
open_capsule = declare(PYTHON.PyCapsule_GetPointer, c_void_p, py_object, c_char_p)
rename_capsule = declare(PYTHON.PyCapsule_SetName, c_int, py_object, c_char_p)

# By whether the tensor is versioned. A capsule keeps a pointer to its name.
NAMES = {True: b"dltensor_versioned", False: b"dltensor"}
USED_NAMES = {True: b"used_dltensor_versioned", False: b"used_dltensor"}
DELETER_OFFSETS = {True: 16, False: 56}  # in the managed struct, with 64-bit pointers
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class RustError(Exception):
    pass


class Result:
    """A tensor from Rust, for one call of `from_dlpack`."""

    def __init__(self, pointer, versioned):
        self.capsule = new_capsule(pointer, NAMES[versioned], None)

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return (1, 0)


class Bridge:
    """Calls Rust, and counts the calls of each producer's deleter."""

    def __init__(self, versioned):
        self.versioned = versioned
        self.deletions = []
        self.callbacks = []

    def run(self, operation, array, versioned_out=None):
        versioned = self.versioned
        versioned_out = versioned if versioned_out is None else versioned_out
        capsule = array.__dlpack__(max_version=(1, 0) if versioned else None)
        managed = open_capsule(capsule, NAMES[versioned])
        rename_capsule(capsule, USED_NAMES[versioned])
        self.count_deletions(managed)
        result = apply(operation.encode(), managed, versioned, versioned_out)
        if result is None:
            raise RustError(last_error().decode())
        return Result(result, versioned_out)

    def count_deletions(self, managed):
        field = c_void_p.from_address(managed + DELETER_OFFSETS[self.versioned])
        original, index = Deleter(field.value), len(self.deletions)

        def counting(pointer):
            self.deletions[index] += 1
            if self.deletions[index] == 1:
                original(pointer)

        self.deletions.append(0)
        self.callbacks.append(Deleter(counting))
        field.value = ctypes.cast(self.callbacks[-1], c_void_p).value


@pytest.fixture(params=[True, False], ids=["versioned", "legacy"])
def rust(request):
    """After every test, each input was deleted once and no result is left."""
    bridge = Bridge(request.param)
    yield bridge
    if 0 in bridge.deletions or live_results():
        gc.collect()
    assert set(bridge.deletions) == {1}
    assert live_results() == 0


def numbers(*shape):
    """Distinct small integers in no order, whose sums are exact."""
    values = np.random.default_rng(1).permutation(np.prod(shape))
    return values.astype(np.float32).reshape(shape)


def tensor(*shape):
    return torch.from_numpy(numbers(*shape)).clone()


def writable_broadcast():
    """NumPy's own broadcasts are read-only, and it will not export those as legacy."""
    return np.lib.stride_tricks.as_strided(numbers(4), (3, 4), (0, 4))


DISTINCT = {
    "numpy-dense": lambda: numbers(3, 4, 5),
    "numpy-fortran": lambda: np.asfortranarray(numbers(3, 4, 5)),
    "numpy-reversed": lambda: numbers(5, 7)[::-1, ::-2],
    "numpy-new-axis": lambda: numbers(6, 4)[2:, None, 1],
    "numpy-empty": lambda: numbers(3, 4)[:, :0],
    "numpy-rank-0": lambda: np.array(2.5, np.float32),
    "torch-dense": lambda: tensor(3, 4, 5),
    "torch-permuted": lambda: tensor(3, 4, 5).permute(2, 0, 1),
    "torch-sliced": lambda: tensor(6, 7)[1::2, 3:],
    "torch-empty": lambda: torch.zeros(2, 0, 3),
    "torch-rank-0": lambda: torch.tensor(2.5),
}
OVERLAPPING = {
    "numpy-broadcast": writable_broadcast,
    "torch-broadcast": lambda: tensor(3, 1).expand(2, 3, 4),
    "torch-windows": lambda: tensor(9).unfold(0, 4, 2),
}


def each(arrays):
    return pytest.mark.parametrize("make", arrays.values(), ids=arrays.keys())


each_consumer = pytest.mark.parametrize("consumer", [np, torch], ids=["np", "torch"])


def plain(array):
    return array.numpy() if isinstance(array, torch.Tensor) else array


def assert_same(found, expected):
    np.testing.assert_array_equal(plain(found), plain(expected), strict=True)


@each(DISTINCT | OVERLAPPING)
@each_consumer
def test_kernels_agree_with_numpy(rust, make, consumer):
    array = make()
    values = plain(array)
    expected = {"copy": values, "sum": np.asarray(values.sum())}
    if values.ndim > 0:
        expected["cumsum"] = values.cumsum(-1)
        expected["argmax"] = values.argmax(0).astype(np.uintp)
    for operation, result in expected.items():
        assert_same(consumer.from_dlpack(rust.run(operation, array)), result)


@each(DISTINCT | OVERLAPPING)
def test_an_array_passes_through_without_a_copy(rust, make):
    array = make()
    library = torch if isinstance(array, torch.Tensor) else np
    back = library.from_dlpack(rust.run("pass", array, not rust.versioned))
    assert_same(back, array)
    if plain(array).size:
        assert plain(back).ctypes.data == plain(array).ctypes.data
        assert rust.deletions == [0]
    del back
    assert rust.deletions == [1]


@each(DISTINCT)
def test_rust_writes_into_the_callers_array(rust, make):
    array = make()
    expected = np.asarray(-plain(array))
    np.from_dlpack(rust.run("negate", array))
    assert_same(array, expected)


@each(OVERLAPPING)
def test_overlapping_arrays_are_not_written(rust, make):
    array = make()
    with pytest.raises(RustError, match="two indices on one element"):
        rust.run("negate", array)
    assert_same(array, make())


def test_a_reversed_view_comes_back_read_only_and_outlives_its_source(rust):
    flipped = np.from_dlpack(rust.run("flip", tensor(3, 4), versioned_out=True))
    assert flipped.strides == (-16, 4)
    assert not flipped.flags.writeable
    assert rust.deletions == [0]
    assert_same(flipped, numbers(3, 4)[::-1])


@pytest.mark.parametrize("rust", [True], indirect=True)
def test_the_read_only_flag_is_obeyed_and_passed_on(rust):
    array = np.broadcast_to(numbers(4), (3, 4))
    assert np.from_dlpack(rust.run("sum", array)) == 18
    assert not np.from_dlpack(rust.run("pass", array)).flags.writeable
    assert np.from_dlpack(rust.run("pass", numbers(4))).flags.writeable
    with pytest.raises(RustError, match="the tensor is read-only$"):
        rust.run("negate", array)
    with pytest.raises(RustError, match="legacy DLPack cannot say"):
        rust.run("pass", array, versioned_out=False)


@each_consumer
def test_a_result_lives_as_long_as_any_view_of_it(rust, consumer):
    result = consumer.from_dlpack(rust.run("copy", numbers(3, 4)))
    row = result[1]
    del result
    assert live_results() == 1
    assert_same(row, numbers(3, 4)[1])
    del row
    assert live_results() == 0


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "float64", *INTEGERS])
@each_consumer
def test_every_dtype_keeps_its_meaning(rust, dtype, consumer):
    array = numbers(3, 4).astype(dtype).T
    for source in (array, torch.from_numpy(array)):
        assert_same(consumer.from_dlpack(rust.run("clone", source)), array)


def test_bfloat16_keeps_its_meaning(rust):
    array = tensor(3, 4).bfloat16().T
    back = torch.from_dlpack(rust.run("clone", array))
    torch.testing.assert_close(back, array, rtol=0, atol=0)


def misaligned():
    return np.zeros(5, np.float32).view(np.uint8)[1:17].view(np.float32)


@pytest.mark.parametrize(
    ("operation", "make", "message"),
    [
        ("sum", lambda: np.zeros(3), "holds float64, not float32"),
        ("sum", lambda: torch.zeros(3).bfloat16(), "holds bfloat16, not float32"),
        ("pass", lambda: np.zeros(3, np.complex64), r"\(complex\) with 64 bits"),
        ("sum", misaligned, "float32 data at address .* not aligned to 4 bytes"),
        ("clone", lambda: np.arange(3, dtype=np.uint8).view(bool), "the byte 2"),
    ],
)
def test_a_refusal_says_why(rust, operation, make, message):
    with pytest.raises(RustError, match=message):
        rust.run(operation, make())
