"""Runs the facade's examples on real files and compares them with NumPy."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def programs():
    # The test command's packages and features, so that its build is reused.
    packages = ["--workspace", "--all-features", "--exclude=stridewise-benches"]
    command = ["cargo", "build", *packages, "--examples", "--message-format=json"]
    log = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    built = [message for message in map(json.loads, log.splitlines()) if message.get("executable")]
    return {message["target"]["name"]: message["executable"] for message in built}


@pytest.fixture
def run(programs, tmp_path, monkeypatch):
    """Runs an example in an empty folder. Gives its output, or its errors if it is to fail."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments, status=0):
        done = subprocess.run(
            [programs[name], *map(str, arguments)], capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_tour(run):
    text = run("tour")
    planes = (np.arange(18) * 7 % 18 * 15).reshape(6, 3).T / 255
    assert "layout: (4,2,3):(1,12,-4)+8" in text
    assert "means: [{:.3f}, {:.3f}, {:.3f}]".format(*planes.mean(axis=1)) in text
    assert "error: index 2 at position 1 is out of range for axis 0 of extent 2" in text


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["u1", "f2", ">i4", "f8", "c16", "S3", "U5", "M8[s]", "u1,f4"])
def test_permute_npy_moves_any_dtype(run, rng, dtype, order):
    shape = (5, 33, 17, 3)
    array = np.frombuffer(rng.bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(
        shape, order=order
    )
    np.save("in.npy", array)
    run("permute_npy", "in.npy", "2,-1,0,1", "out.npy")
    found, expected = np.load("out.npy"), array.transpose(2, -1, 0, 1)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("shape", "axes"), [((), ""), ((7,), "0"), ((3, 0), "1,0"), ((1500, 1100), "1,0")]
)
def test_permute_npy_takes_any_shape(run, rng, shape, axes):
    array = rng.random(shape)
    np.save("in.npy", array)
    run("permute_npy", "in.npy", axes, "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), array.T, strict=True)


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", "RGB"), ("a.png", "RGBA"), ("a.png", "L"), ("a.jpg", "RGB")]
)
def test_image_to_tensor(run, name, mode):
    rows, columns = np.mgrid[:121, :203]
    pixels = np.stack([2 * rows, columns, 255 - (rows + columns) // 2], axis=-1).astype(np.uint8)
    Image.fromarray(pixels).convert(mode).save(name, quality=95, subsampling=0)
    run("image_to_tensor", name, "out.npy")
    rgb = np.asarray(Image.open(name).convert("RGB"), np.float32) / 255
    normalised = (rgb - np.float32([0.485, 0.456, 0.406])) / np.float32([0.229, 0.224, 0.225])
    # JPEG decoders may differ by a few levels.
    tolerance = 4 / 255 / 0.224 if name.endswith("jpg") else 0
    expected = normalised.transpose(2, 0, 1)[::-1]
    np.testing.assert_allclose(np.load("out.npy"), expected, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize(
    ("dtype", "order", "axis"), [("u1", "C", -1), ("f4", "F", 1), (">f8", "C", 0), ("i2", "F", 2)]
)
def test_channel_stats(run, rng, dtype, order, axis):
    array = (rng.random((6, 4, 50, 3)) * 200).astype(dtype, order=order)
    np.save("in.npy", array)
    table = np.loadtxt(run("channel_stats", "in.npy", axis).splitlines()[1:])
    channels = np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1).astype(float)
    expected = np.stack(
        [statistic(channels, axis=1) for statistic in (np.mean, np.std, np.min, np.max)], axis=1
    )
    np.testing.assert_allclose(table[:, 1:], expected, rtol=0, atol=1e-6)


def samples(text):
    return [
        (int(token), json.loads(kept)) for token, kept in re.findall(r"token (\d+) from (.*)", text)
    ]


@pytest.mark.parametrize(
    ("shape", "k", "p"), [((4, 5000), 50, 0.9), ((300,), 300, 0.5), ((2, 3, 40), 5, 1.0)]
)
def test_sample_logits_keeps_the_nucleus(run, rng, shape, k, p):
    logits = rng.normal(0, 3, shape).astype(np.float32)
    np.save("in.npy", logits)
    rows = logits.reshape(-1, shape[-1]).astype(float)
    for row, (token, kept) in zip(rows, samples(run("sample_logits", "in.npy", k, p)), strict=True):
        top = np.argsort(-row, kind="stable")[:k]
        masses = np.exp(row[top]).cumsum()
        assert kept == top[: np.searchsorted(masses, p * masses[-1]) + 1].tolist()
        assert token in kept


def test_sample_logits_draws_in_proportion(run):
    np.save("in.npy", np.tile(np.log([0.05, 0.6, 0.1, 0.25]), (20_000, 1)))
    tokens = [token for token, _ in samples(run("sample_logits", "in.npy", 4, 0.9))]
    # The tolerance is more than eight standard errors.
    shares = np.bincount(tokens, minlength=4) / 20_000
    np.testing.assert_allclose(shares, np.array([0, 0.6, 0.1, 0.25]) / 0.95, atol=0.03)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("permute_npy good.npy", "usage: permute_npy"),
        ("permute_npy good.npy x,y out.npy", '"x,y" is not a list of axes'),
        ("permute_npy good.npy 0,0 out.npy", "axis 0 is given twice"),
        ("permute_npy good.npy 0 out.npy", "given for rank 2"),
        ("permute_npy missing.npy 1,0 out.npy", "cannot read missing.npy"),
        ("permute_npy text.png 1,0 out.npy", "not a .npy file"),
        ("permute_npy short.npy 1,0 out.npy", "it has 43 bytes of data, but its header needs 48"),
        ("permute_npy objects.npy 0 out.npy", "pickled"),
        ("permute_npy good.npy 1,0 missing/out.npy", "cannot write missing/out.npy"),
        ("image_to_tensor", "usage: image_to_tensor"),
        ("image_to_tensor text.png out.npy", "cannot read text.png"),
        ("channel_stats good.npy red", '"red" is not an axis'),
        ("channel_stats good.npy 2", "axis 2 is out of range for rank 2"),
        ("channel_stats complex.npy 0", "the dtype '<c16' is not one of"),
        ("sample_logits good.npy 0 0.5", "K must be 1 or more"),
        ("sample_logits good.npy 4 0.5", "top 4 of an axis of extent 3"),
        ("sample_logits good.npy 2 1.5", "P must be from 0 to 1"),
        ("sample_logits nan.npy 2 0.5", "row 0 has a NaN"),
    ],
)
def test_bad_input_is_explained(run, command, message):
    np.save("good.npy", np.zeros((2, 3)))
    np.save("objects.npy", np.array([None]))
    np.save("complex.npy", np.array([1j]))
    np.save("nan.npy", np.array([1, np.nan, 2]))
    Path("short.npy").write_bytes(Path("good.npy").read_bytes()[:-5])
    Path("text.png").write_text("This is neither an image nor an array.")
    assert message in run(*command.split(), status=1)
    assert not Path("out.npy").exists()
