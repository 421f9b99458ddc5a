"""Runs the facade's examples on real files and compares them with NumPy."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def programs():
    # The test command's packages and features, so that its build is reused.
    command = ["cargo", "build", "--all-features", "--examples", "--message-format=json"]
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
@pytest.mark.parametrize(
    "dtype",
    ["u1", "f2", ">i4", "f8", "g", "c16", "S3", "U5", "V3", "u1,f4"]
    + ["M8[s]", "M8[25s]", ">m8[10ms]", "m8"]
    + [
        [("größe", "f4"), ("Ã©", "M8[2D]")],
        [(("A title", "it's"), "f4"), ("inner", [("a", "u1", (2, 3))], 2)],
        np.dtype("u1,f4", align=True),
    ],
)
def test_permute_npy_moves_any_dtype(run, rng, dtype, order):
    shape = (5, 33, 17, 3)
    array = np.frombuffer(rng.bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(
        shape, order=order
    )
    np.save("in.npy", array)
    run("permute_npy", "in.npy", "2,-1,0,1", "out.npy")
    found, expected = np.load("out.npy"), array.transpose(2, -1, 0, 1)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    whole = f"V{array.itemsize}"
    assert found.view(whole).tobytes() == expected.view(whole).tobytes()


@pytest.mark.parametrize(
    ("shape", "axes"), [((), ""), ((7,), "0"), ((3, 0), "1,0"), ((1500, 1100), "1,0")]
)
def test_permute_npy_takes_any_shape(run, rng, shape, axes):
    array = rng.random(shape)
    np.save("in.npy", array)
    run("permute_npy", "in.npy", axes, "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), array.T, strict=True)


@pytest.mark.parametrize(
    "axes", ["2, 0, 1", "(2,0,1)", "[2,0,1]", " (2, 0, 1, ) ", "2 0 1", "[-1  0  1]"]
)
def test_permute_npy_reads_axes_as_people_write_them(run, rng, axes):
    array = rng.random((2, 3, 4))
    np.save("in.npy", array)
    run("permute_npy", "in.npy", axes, "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), array.transpose(2, 0, 1), strict=True)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize(
    ("names", "version"),
    [(["a", "b"], 1), ([f"field_{at:040}" for at in range(1200)], 2), (["温度", "b"], 1)],
)
def test_permute_npy_writes_each_version_of_the_header(run, rng, names, version):
    dtype = np.dtype([(name, "u1") for name in names])
    array = np.frombuffer(rng.bytes(6 * dtype.itemsize), dtype).reshape(2, 3)
    np.save("in.npy", array)
    run("permute_npy", "in.npy", "1,0", "out.npy")
    written = Path("out.npy").read_bytes()
    assert written[6] == version and (len(written) - array.nbytes) % 64 == 0
    np.testing.assert_array_equal(np.load("out.npy", max_header_size=1 << 20), array.T, strict=True)


def assert_planes(rgb, tolerance=0):
    """Checks what `image_to_tensor` wrote against pixels on a scale of 0 to 1."""
    normalised = (rgb - np.float32([0.485, 0.456, 0.406])) / np.float32([0.229, 0.224, 0.225])
    expected = normalised.transpose(2, 0, 1)[::-1]
    np.testing.assert_allclose(np.load("out.npy"), expected, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize(
    ("kind", "mode", "orientation"),
    [("png", mode, 1) for mode in ("RGB", "RGBA", "L", "P")]
    + [("jpeg", "RGB", orientation) for orientation in range(1, 9)]
    + [("png", "RGB", 6)],
)
def test_image_to_tensor(run, kind, mode, orientation):
    rows, columns = np.mgrid[:121, :203]
    pixels = np.stack([2 * rows, columns, 255 - (rows + columns) // 2], axis=-1).astype(np.uint8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    # The contents tell the format, whatever the name says.
    image = Image.fromarray(pixels).convert(mode)
    image.save("a.png", kind, quality=95, subsampling=0, exif=exif)
    run("image_to_tensor", "a.png", "out.npy")
    rgb = np.asarray(ImageOps.exif_transpose(Image.open("a.png")).convert("RGB"), np.float32) / 255
    # JPEG decoders may differ by a few levels.
    assert_planes(rgb, 4 / 255 / 0.224 if kind == "jpeg" else 0)


def test_image_to_tensor_keeps_sixteen_bits(run):
    grey = np.arange(30_000, 30_700, dtype=np.uint16).reshape(20, 35)
    Image.fromarray(grey).save("a.png")
    run("image_to_tensor", "a.png", "out.npy")
    assert_planes(np.stack([grey] * 3, axis=-1).astype(np.float32) / 65535)


@pytest.mark.parametrize(
    "options",
    [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"format": "png"}],
    ids=str,
)
def test_image_to_tensor_refuses_what_is_cut_short(run, rng, options):
    image = Image.fromarray(rng.integers(0, 256, (40, 56, 3), np.uint8))
    image.save("whole", **{"format": "jpeg"} | options)
    whole = Path("whole").read_bytes()
    for end in range(20, len(whole) - 20, len(whole) // 15):
        # Some programs add JPEG's last marker, which makes a progressive one a coarser picture.
        for ending in [b""] if "progressive" in options else [b"", b"\xff\xd9"]:
            Path("cut").write_bytes(whole[:end] + ending)
            assert "truncated or damaged" in run("image_to_tensor", "cut", "out.npy", status=1)
    assert not Path("out.npy").exists()


def test_image_to_tensor_ignores_stray_bytes_around_the_pixels(run, rng):
    Image.fromarray(rng.integers(0, 256, (40, 56, 3), np.uint8)).save("a.jpg")
    run("image_to_tensor", "a.jpg", "clean.npy")
    stray = Path("a.jpg").read_bytes().replace(b"\xff\xdb", b"stray\xff\xdb", 1) + b"a trailer"
    Path("a.jpg").write_bytes(stray)
    run("image_to_tensor", "a.jpg", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.load("clean.npy"))


def assert_stats(run, array, axis):
    np.save("in.npy", array)
    table = np.loadtxt(run("channel_stats", "in.npy", axis).splitlines()[1:])
    channels = np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1).astype(float)
    expected = np.stack(
        [statistic(channels, axis=1) for statistic in (np.mean, np.std, np.min, np.max)], axis=1
    )
    np.testing.assert_allclose(table[:, 1:], expected, rtol=1e-9)


@pytest.mark.parametrize(("order", "axis"), [("C", -1), ("F", 1), ("C", 0)])
@pytest.mark.parametrize(
    "dtype", ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", ">i8", "f2", ">f2", "f4", ">f8"]
)
def test_channel_stats(run, rng, dtype, order, axis):
    values = rng.random((6, 4, 50, 3)) * 120 - (0 if dtype[0] == "u" else 20)
    assert_stats(run, (values > 0 if dtype == "?" else values).astype(dtype, order=order), axis)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e30, 0), (1, 1e5)])
def test_channel_stats_shows_any_scale(run, rng, scale, shift):
    assert_stats(run, rng.random((50, 3)) * scale + shift, 1)


@pytest.mark.parametrize("low", [np.int64(-(2**62) - 1), np.uint64(2**63 + 1)])
def test_channel_stats_keeps_the_range_of_wide_integers(run, low):
    np.save("in.npy", np.array([[low + 2, low]]))
    assert run("channel_stats", "in.npy", 0).split()[-2:] == [str(low), str(low + 2)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), (">f8", "F"), ("f2", "C")])
def test_cube_with_gaps(run, rng, dtype, order):
    cube = rng.normal(15, 5, (90, 7, 11)).astype(dtype, order=order)
    cube[rng.random(cube.shape) < 0.2] = cube[:, 0, :3] = cube[20:60, 1, 1] = np.nan
    np.save("in.npy", cube)
    text = run("cube_with_gaps", "in.npy", 30, "out")
    assert f"{np.isfinite(cube).sum()} of 6930 values are present, in 74 of 77 cells" in text
    cube = cube.astype(float)
    windows = np.lib.stride_tricks.sliding_window_view(cube, 30, axis=0)
    for name, expected in [
        ("mean", np.nanmean(cube, 0)),
        ("quantiles", np.nanquantile(cube, [0.1, 0.5, 0.9], 0)),
        ("moving_mean", np.nanmean(windows, -1)),
    ]:
        np.testing.assert_allclose(np.load(f"out_{name}.npy"), expected, rtol=1e-12, strict=True)


def test_temporal_median_finds_the_scenery(run):
    background = json.loads(run("temporal_median").split("the background:")[1])
    assert background == [[10 * row + column for column in range(6)] for row in range(4)]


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
        ("permute_npy good.npy 1,,0 out.npy", '"1,,0" is not a list of axes'),
        ("permute_npy good.npy (1,0] out.npy", '"(1,0]" is not a list of axes'),
        ("permute_npy good.npy 0,0 out.npy", "axis 0 is given twice"),
        ("permute_npy good.npy 0 out.npy", "given for rank 2"),
        ("permute_npy missing.npy 1,0 out.npy", "cannot read missing.npy"),
        ("permute_npy text.png 1,0 out.npy", "not a .npy file"),
        ("permute_npy headless.npy 0 out.npy", "it ends inside its header"),
        ("permute_npy crlf.npy 1,0 out.npy", "its line ends were converted"),
        ("permute_npy unknown.npy 0 out.npy", "the dtype '<x8' is unknown"),
        ("permute_npy short.npy 1,0 out.npy", "it has 43 bytes of data, but its header needs 48"),
        ("permute_npy objects.npy 0 out.npy", "pickled"),
        ("permute_npy good.npy 1,0 missing/out.npy", "cannot write missing/out.npy"),
        ("image_to_tensor", "usage: image_to_tensor"),
        ("image_to_tensor text.png out.npy", "cannot read text.png"),
        ("channel_stats good.npy red", '"red" is not an axis'),
        ("channel_stats good.npy 2", "axis 2 is out of range for rank 2"),
        ("channel_stats complex.npy 0", "the dtype '<c16' is not one of"),
        ("channel_stats dates.npy 0", "the dtype '<M8[25s]' is not one of"),
        ("cube_with_gaps long.npy 1 out", "the integer 9007199254740993 has too many digits"),
        ("cube_with_gaps good.npy 0 out", "WINDOW must be 1 or more"),
        ("cube_with_gaps good.npy 3 out", "extent 2"),
        ("sample_logits good.npy 0 0.5", "K must be 1 or more"),
        ("sample_logits good.npy 4 0.5", "top 4 of an axis of extent 3"),
        ("sample_logits good.npy 2 1.5", "P must be from 0 to 1"),
        ("sample_logits nan.npy 2 0.5", "row 0 has a NaN"),
    ],
)
def test_bad_input_is_explained(run, command, message):
    np.save("good.npy", np.zeros((2, 3)))
    np.save("objects.npy", np.array([None]))
    np.save("dates.npy", np.zeros(2, "M8[25s]"))
    np.save("long.npy", np.array([2**60, 2**53 + 1]))
    Path("headless.npy").write_bytes(Path("good.npy").read_bytes()[:40])
    Path("crlf.npy").write_bytes(Path("good.npy").read_bytes().replace(b"\n", b"\r\n"))
    Path("unknown.npy").write_bytes(Path("good.npy").read_bytes().replace(b"<f8", b"<x8"))
    np.save("complex.npy", np.array([1j]))
    np.save("nan.npy", np.array([1, np.nan, 2]))
    Path("short.npy").write_bytes(Path("good.npy").read_bytes()[:-5])
    Path("text.png").write_text("This is neither an image nor an array.")
    assert message in run(*command.split(), status=1)
    assert not Path("out.npy").exists()
