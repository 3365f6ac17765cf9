"""Every kind of .npy and .npz file that NumPy writes comes through a model unchanged."""

import io
import zipfile

import ml_dtypes
import numpy as np
import pytest

from tests.harness import load_arrays

TYPES = {"bool": np.bool_, "bf16": ml_dtypes.bfloat16} | {
    f"{kind}{8 * width}": np.dtype(f"{kind}{width}")
    for kind, widths in [("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)), ("f", (2, 4, 8))]
    for width in widths
}
CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def identity(plait, shape, dtype="f32"):
    """The start of a command that runs a model which returns its input."""
    tensor = f"!plait.tensor<{list(shape)}, {dtype}>"
    (plait.folder / "id.mlir").write_text(f"""
        func.func @main(%x: {tensor} {{plait.name = "x"}}) -> ({tensor} {{plait.name = "a/é"}}) {{
          return %x : {tensor}
        }}""")
    return "run", "id.mlir", "--reference", "--output", "out.npz", "--input"


def assert_passes_through(plait, source, array, dtype="f32"):
    plait.succeed(*identity(plait, array.shape, dtype), source)
    output = load_arrays(plait.folder / "out.npz")["a/é"]
    assert (output.dtype, output.shape) == (array.dtype, array.shape)
    assert output.tobytes() == array.tobytes()


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", TYPES)
def test_element_type(plait, dtype):
    array = CUBE.astype(TYPES[dtype])
    assert_passes_through(plait, plait.write_arrays({"x": array}), array, dtype)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 0, 2), (1,) * 20, (700, 1000)], ids=str)
def test_shape(plait, shape):
    array = np.random.default_rng(0).random(shape, np.float32)
    assert_passes_through(plait, plait.write_arrays({"x": array}), array)


@pytest.mark.parametrize(
    "contents",
    [
        npy_bytes(np.asfortranarray(CUBE)),
        npy_bytes(CUBE.astype(">f4")),
        npy_bytes(CUBE, (2, 0)),
        npy_bytes(CUBE, (3, 0)),
    ],
    ids=["fortran", "big-endian", "version-2", "version-3"],
)
def test_npy_variant(plait, contents):
    (plait.folder / "a=b.npy").write_bytes(contents)
    assert_passes_through(plait, "x=a=b.npy", CUBE)


def test_compressed_archive(plait):
    np.savez_compressed(plait.folder / "in.npz", x=CUBE)
    assert_passes_through(plait, "in.npz", CUBE)


def test_zip64_archive(plait, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    archive = plait.write_arrays({"x": CUBE})
    assert b"PK\x06\x06" in archive.read_bytes()
    assert_passes_through(plait, archive, CUBE)


def test_bools_become_0_or_1(plait):
    archive = plait.write_arrays({"x": np.array([0, 2, 255], np.uint8).view(bool)})
    assert_passes_through(plait, archive, np.array([False, True, True]), "bool")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"1,2,3\n", "not a .npy array"),
        (npy_bytes(CUBE)[:30], "truncated"),
        (npy_bytes(CUBE)[:-1], "truncated"),
        (npy_bytes(CUBE).replace(b"(2, 3, 4)", b"(2,-3, 4)"), "not a possible shape"),
        (npy_bytes(CUBE).replace(b"(2, 3, 4)", b"(2, x, 4)"), "no valid 'shape'"),
        (npy_bytes(CUBE.astype(np.complex64)), "'<c8' is not supported"),
        (npy_bytes(CUBE.astype(object)), "'|O' is not supported"),
        (npy_bytes(np.zeros(2, "f4,i4")), "records are not supported"),
    ],
    ids=["foreign", "header", "elements", "negative", "letter", "complex", "pickle", "records"],
)
def test_bad_npy_is_refused(plait, contents, cause):
    (plait.folder / "bad.npy").write_bytes(contents)
    message = plait.fail(*identity(plait, CUBE.shape), "x=bad.npy")
    assert "bad.npy" in message and cause in message


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: b"", "not a .npz archive"),
        (lambda whole: whole[:-30], "truncated"),
        (lambda whole: whole.replace(CUBE.tobytes(), (-CUBE).tobytes()), "damaged"),
    ],
    ids=["empty", "truncated", "damaged"],
)
def test_bad_npz_is_refused(plait, spoil, cause):
    archive = plait.write_arrays({"x": CUBE})
    archive.write_bytes(spoil(archive.read_bytes()))
    assert cause in plait.fail(*identity(plait, CUBE.shape), archive)
