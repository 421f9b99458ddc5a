"""The module of examples/python, against real NumPy, PyTorch and JAX."""

import faulthandler
import gc
import importlib.machinery
import importlib.util
import json
import os
import signal
import subprocess
import weakref
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch


@pytest.fixture(scope="session")
def arrays():
    # The test command's packages and features, so that its build is reused.
    command = ["cargo", "build", "--all-features", "--lib", "--examples", "--message-format=json"]
    root = Path(__file__).parents[2]
    log = subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE, text=True).stdout
    messages = map(json.loads, log.splitlines())
    built = next(it for it in messages if it.get("target", {}).get("name") == "arrays")
    loader = importlib.machinery.ExtensionFileLoader("arrays", built["filenames"][0])
    module = importlib.util.module_from_spec(importlib.util.spec_from_loader("arrays", loader))
    loader.exec_module(module)
    return module


def numbers(*shape):
    """Distinct small integers in no order, whose sums are exact."""
    values = np.random.default_rng(1).permutation(np.prod(shape))
    return values.astype(np.float32).reshape(shape)


def tensor(*shape):
    return torch.from_numpy(numbers(*shape)).clone()


def writable_broadcast():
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


class Legacy:
    """A producer from before DLPack 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __array__(self, **_):
        return self.array


UNWRITABLE = {
    "numpy-read-only": lambda: np.broadcast_to(numbers(3, 4), (3, 4)),
    "jax": lambda: jnp.asarray(numbers(3, 4)),
    "legacy": lambda: Legacy(numbers(3, 4).T),
}


def each(arrays):
    return pytest.mark.parametrize("make", arrays.values(), ids=arrays.keys())


each_consumer = pytest.mark.parametrize("consumer", [np, torch, jnp], ids=["np", "torch", "jax"])


def plain(array):
    return array.numpy() if isinstance(array, torch.Tensor) else np.asarray(array)


def assert_same(found, expected):
    np.testing.assert_array_equal(plain(found), plain(expected), strict=True)


class Companion:
    pass


@each(DISTINCT | OVERLAPPING | UNWRITABLE)
@each_consumer
def test_kernels_agree_with_numpy(arrays, make, consumer):
    array = make()
    values = plain(array)
    assert_same(consumer.from_dlpack(arrays.rearranged(array, "... -> (...)")), values.ravel())
    if values.ndim > 0:
        assert_same(consumer.from_dlpack(arrays.cumsum(array, -1)), values.cumsum(-1))
        assert_same(consumer.from_dlpack(arrays.flipped(array)), values[::-1])


def test_pytorch_indexes_with_the_indices(arrays):
    scores = tensor(3, 4)
    best = torch.from_dlpack(arrays.argmax(scores, 1))
    assert best.dtype == torch.int64
    assert_same(scores[torch.arange(3), best], scores.amax(1))


@each(DISTINCT)
def test_rust_writes_into_the_callers_array(arrays, make):
    array = make()
    expected = np.asarray(plain(array) + 1)
    arrays.add_to(array, np.ones((), np.float32))
    assert_same(array, expected)


@each(OVERLAPPING | UNWRITABLE)
def test_what_may_not_be_written_is_not(arrays, make):
    array = make()
    with pytest.raises(ValueError, match="two indices on one element|cannot be written in place"):
        arrays.add_to(array, np.ones((), np.float32))
    assert_same(array, make())


def test_writes_are_not_lost_in_a_copy(arrays):
    with pytest.raises(ValueError, match="handed over a copy"):
        arrays.add_to(arrays.primes(), numbers(4))
    with_gaps = arrays.left_half(2, None)
    arrays.add_to(with_gaps, np.ones((), np.float32))
    assert np.asarray(with_gaps).tolist() == [[1, 2], [9, 10]]


def test_a_negative_bit_is_resolved_for_reading_and_refused_for_writing(arrays):
    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert negated.is_neg()
    assert np.asarray(arrays.cumsum(negated, 0)).tolist() == [-2, -6]
    with pytest.raises(ValueError, match="negative bit"):
        arrays.add_to(negated, numbers(2))
    assert negated.tolist() == [-2, -4]


def test_a_mask_matters_only_if_it_hides_something(arrays):
    for mask in (np.ma.nomask, [0, 0, 0]):
        array = np.ma.array([1, 2, 3], np.float32, mask=mask)
        arrays.add_to(array, np.ones((), np.float32))
        assert np.asarray(arrays.cumsum(array, 0)).tolist() == [2, 5, 9]
    array[1] = np.ma.masked
    with pytest.raises(ValueError, match="1 masked"):
        arrays.add_to(array, numbers(3))


def test_autograd_sees_a_write(arrays):
    weights, inputs = torch.ones(3, requires_grad=True), tensor(3)
    loss = (weights * inputs).sum()
    arrays.cumsum(inputs, 0)
    loss.backward(retain_graph=True)
    arrays.add_to(inputs[1:], numbers(2))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        untracked = torch.zeros(3)
    arrays.add_to(untracked, numbers(3))
    assert_same(untracked, numbers(3))


@pytest.mark.parametrize("replace", [torch.Tensor.set_, lambda old, new: setattr(old, "data", new)])
def test_a_borrow_outlasts_a_tensor_that_is_given_other_memory(arrays, replace):
    memory = numbers(5)
    is_alive, borrowed = weakref.ref(memory), torch.from_numpy(memory)
    result = arrays.flipped(borrowed)
    del memory
    replace(borrowed, torch.zeros(2))
    gc.collect()
    assert is_alive() is not None
    assert_same(result, numbers(5)[::-1])


def test_numpy_and_python_see_a_results_elements(arrays):
    expected = numbers(3, 4).cumsum(1)
    result = arrays.cumsum(numbers(3, 4), 1)
    assert_same(np.asarray(result), expected)
    assert np.argmax(result) == expected.argmax()
    assert_same(result == expected[1], expected == expected[1])
    assert [bool(arrays.argmax(np.float32(it), 0)) for it in ([2, 1], [1, 2])] == [False, True]
    for copy in (None, True):
        assert_same(np.array(result, np.float64, copy=copy), expected.astype(np.float64))
    for copy, shares in [(None, True), (False, True), (True, False)]:
        assert np.shares_memory(np.array(result, copy=copy), np.from_dlpack(result)) == shares
    for needs_a_copy, dtype in [(result, np.float64), (arrays.primes(), None)]:
        with pytest.raises(ValueError, match="cop"):
            np.array(needs_a_copy, dtype, copy=False)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_work_in_the_child_of_a_fork(arrays):
    ones = np.ones((2000, 2000), np.float32)

    def is_right():
        return (np.asarray(arrays.cumsum(ones, 1)) == np.arange(1, 2001)).all()

    assert is_right()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(120)
            os._exit(0 if is_right() else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_arguments_that_share_memory_are_refused_only_while_in_use(arrays):
    array = numbers(4, 6)
    for part in (array, array[::-1], torch.from_numpy(array)[0], array.view(np.uint8)[3, -1:]):
        with pytest.raises(ValueError, match="may share memory"):
            arrays.add_to(array, part)
    reader = arrays.flipped(array)
    with pytest.raises(ValueError, match="may share memory"):
        arrays.add_to(array, numbers(6))
    del reader
    assert_same(array, numbers(4, 6))
    arrays.add_to(array[:, ::2], array[:, 1::2])
    assert_same(array[:, ::2], numbers(4, 6).reshape(4, 3, 2).sum(-1))


def test_pytorch_cannot_write_what_is_read_only(arrays):
    torch.from_dlpack(arrays.primes()).mul_(10)
    assert np.from_dlpack(arrays.primes()).tolist() == [2, 3, 5, 7]
    array = numbers(1, 4)
    torch.from_dlpack(arrays.flipped(array)).mul_(10)
    assert_same(array, numbers(1, 4))


@each_consumer
@pytest.mark.parametrize("step", [1, 2, -1])
def test_gaps_and_negative_strides_reach_every_consumer(arrays, consumer, step):
    expected = np.arange(16, dtype=np.float32).reshape(4, 4)[::step, :2]
    assert_same(consumer.from_dlpack(arrays.left_half(step, None)), expected)


def test_a_result_is_copied_only_if_it_must_be_or_is_asked_to(arrays):
    result = arrays.left_half(1, None)
    first, second = np.from_dlpack(result, copy=False), torch.from_dlpack(result, copy=False)
    assert first.ctypes.data == second.data_ptr()
    assert np.from_dlpack(result).flags.c_contiguous, "JAX would refuse the gaps"
    dense = arrays.cumsum(numbers(3, 4), 0)
    assert np.from_dlpack(dense).ctypes.data == torch.from_dlpack(dense).data_ptr()
    assert not np.shares_memory(first, np.from_dlpack(result, copy=True))
    with pytest.raises(BufferError, match="read-only"):
        np.from_dlpack(arrays.primes(), copy=False)
    with pytest.raises(BufferError, match="negative stride"):
        np.from_dlpack(arrays.left_half(-1, None), copy=False)
    with pytest.raises(BufferError, match="gaps"):
        result.__dlpack__(copy=False)


def test_the_protocols_keywords_are_obeyed(arrays):
    result = arrays.primes()
    assert result.__dlpack_device__() == (1, 0)
    for version, name in [(None, "dltensor"), ((0, 8), "dltensor"), ((9, 0), "dltensor_versioned")]:
        assert f'"{name}"' in repr(result.__dlpack__(max_version=version, dl_device=(1, 0)))
    with pytest.raises(BufferError, match=r"not on DLPack device \(2, 0\)"):
        result.__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="no stream"):
        result.__dlpack__(stream=1)


@pytest.mark.parametrize(
    "consume",
    [
        lambda result: np.from_dlpack(result)[0],
        lambda result: torch.from_dlpack(result)[0],
        lambda result: result.__dlpack__(max_version=(1, 0)),
        lambda result: result.__dlpack__(),
        lambda result: result,
    ],
    ids=["np", "torch", "unused-capsule", "unused-legacy-capsule", "unused"],
)
def test_a_result_lives_as_long_as_what_holds_it(arrays, consume):
    companion = Companion()
    is_alive = weakref.ref(companion)
    holder = consume(arrays.left_half(4, companion))
    del companion
    gc.collect()
    arrays.primes()
    assert is_alive()
    del holder
    # Python objects that Rust drops in a deleter are freed at its next call.
    arrays.primes()
    assert not is_alive()


@pytest.mark.parametrize("make", [numbers, tensor])
def test_an_argument_is_released_even_on_a_worker_or_an_error(arrays, make):
    array = make(3, 4)
    is_alive = weakref.ref(array)
    faulthandler.dump_traceback_later(120, exit=True)
    assert arrays.len_on_a_worker(array) == 12
    faulthandler.cancel_dump_traceback_later()
    with pytest.raises(ValueError, match="axis 2 is out of range for rank 2"):
        arrays.cumsum(array, 2)
    del array
    gc.collect()
    assert is_alive() is None


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "float64", *INTEGERS])
@pytest.mark.parametrize("consumer", [np, torch], ids=["np", "torch"])
@pytest.mark.parametrize("copy", [None, True])
def test_every_dtype_keeps_its_meaning(arrays, dtype, consumer, copy):
    array = numbers(3, 4).astype(dtype)
    for source in (array, torch.from_numpy(array)):
        assert_same(
            consumer.from_dlpack(arrays.rearranged(source, "a b -> b a"), copy=copy), array.T
        )


def test_bfloat16_keeps_its_meaning(arrays):
    array = tensor(3, 4).bfloat16()
    back = torch.from_dlpack(arrays.rearranged(array, "a b -> b a"))
    torch.testing.assert_close(back, array.T, rtol=0, atol=0)


def misaligned():
    return np.zeros(5, np.float32).view(np.uint8)[1:17].view(np.float32)


def shrunk():
    array = torch.ones(1000)
    array.untyped_storage().resize_(3996)
    return array


def fake():
    with torch._subclasses.FakeTensorMode():
        return torch.ones(4)[1:]


@pytest.mark.filterwarnings("ignore:.*FakeTensor")
@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: [1.0, 2.0], TypeError, "expected an array with __dlpack__, not list"),
        (lambda: np.zeros(3), TypeError, "holds float64, not float32"),
        (lambda: torch.zeros(3).bfloat16(), TypeError, "holds bfloat16, not float32"),
        (lambda: np.zeros(3, np.complex64), TypeError, r"\(complex\) with 64 bits"),
        (lambda: torch.zeros(3, requires_grad=True), BufferError, "require gradient"),
        (lambda: torch.tensor([1j]).conj(), BufferError, "conjugate bit"),
        (lambda: np.ma.masked_less(numbers(5), 2), ValueError, "2 masked elements"),
        (shrunk, ValueError, "needs 4000 bytes, but its storage holds 3996"),
        (fake, ValueError, "needs 16 bytes, but its storage holds 0"),
        (misaligned, ValueError, "float32 data at address .* not aligned to 4 bytes"),
        (lambda: np.broadcast_to(numbers(1), 2**58), MemoryError, "cannot allocate"),
    ],
)
def test_a_refusal_says_why(arrays, make, kind, message):
    with pytest.raises(kind, match=message):
        arrays.cumsum(make(), 0)


def test_a_bool_is_0_or_1(arrays):
    with pytest.raises(ValueError, match="the byte 2.*view it as uint8"):
        arrays.rearranged(np.arange(3, dtype=np.uint8).view(bool), "a -> a")
