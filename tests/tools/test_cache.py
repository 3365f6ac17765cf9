"""The cache of compiled code. A hit leaves an entry's inode, and a miss writes a new one."""

import os
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from tests.harness import BACKENDS, Backend, Tool

X = np.arange(4096, dtype=np.float32)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("PLAIT_NO_CACHE")
    monkeypatch.setenv("PLAIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return {path: path.stat().st_ino for path in folder.glob("*.plait")}


def write_model(tool, weight, op="Add", size=X.size):
    """Computes `op(x, w)`, where w is all `weight` and lies in a file of its own."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]>'
        f"graph (float[{size}] x) => (float[{size}] y) {{ y = {op}(x, w) }}"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(size, weight, "f"), "w"))
    (tool.folder / "weights").unlink(missing_ok=True)
    onnx.save(model, tool.folder / "model.onnx", save_as_external_data=True, location="weights")
    return tool.folder / "model.onnx"


def check_sum(tool, weight, *options):
    y = tool.run(write_model(tool, weight), {"x": X}, *options)["y"]
    np.testing.assert_array_equal(y, X + weight)


def test_a_second_run_reuses_the_entry(plait, cache):
    check_sum(plait, 1)
    first = entries(cache)
    check_sum(plait, 1)
    assert len(first) == 1
    assert entries(cache) == first


def test_an_entry_serves_other_weights(plait, cache):
    check_sum(plait, 1)
    first = entries(cache)
    check_sum(plait, 2)
    assert entries(cache) == first


def test_what_is_built_into_the_code_is_in_the_key(plait, cache):
    for weight in (1, 2):
        assert plait.run(write_model(plait, weight, size=1), {"x": X[:1]})["y"] == weight
    assert len(entries(cache)) == 2


def test_the_program_and_the_options_are_in_the_key(plait, cache):
    plait.compile(write_model(plait, 1, "Mul"))
    variants = [[], ["--precision", "bf16"], ["--io-precision", "f16"], ["--target", "cuda"]]
    for options in variants:
        plait.compile(write_model(plait, 1), *options)
    assert len(entries(cache)) == 1 + len(variants)


def test_another_build_of_the_compiler_has_other_keys(plait, cache, tmp_path):
    check_sum(plait, 1)
    binary = bytearray(plait.backend.binary.read_bytes())
    binary[binary.index(b"\3\0\0\0GNU\0") + 8] ^= 1  # The first byte of the build id.
    (tmp_path / "other").write_bytes(binary)
    (tmp_path / "other").chmod(0o700)
    check_sum(Tool(Backend(tmp_path / "other"), tmp_path), 1)
    assert len(entries(cache)) == 2


def flip(position):
    return lambda data: data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


DAMAGE = {"empty": lambda _: b"", "cut": lambda d: d[:-99], "code": flip(999), "end": flip(-99)}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced(plait, cache, damage):
    check_sum(plait, 1)
    [entry] = entries(cache)
    whole = entry.read_bytes()
    entry.write_bytes(DAMAGE[damage](whole))
    check_sum(plait, 1)
    assert entry.read_bytes() == whole


def test_the_entry_used_longest_ago_is_evicted(plait, cache, monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_MEGABYTES", "1")

    def use(value):
        before = entries(cache).keys()
        constant = plait.write_arrays({"x": np.full(100_000, value, "f")})  # It is in the entry.
        plait.compile(write_model(plait, 1, size=100_000), "--const", constant)
        return entries(cache).keys() - before

    first, _ = use(1), use(2)
    use(1)
    third = use(3)
    assert entries(cache).keys() == first | third


def test_eviction_spares_files_that_are_not_the_caches(plait, cache, monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_MEGABYTES", "1")
    cache.mkdir()
    for name in ("mine.plait", ".plait-abandoned.tmp", ".plait-recent.tmp"):
        (cache / name).write_bytes(bytes(2 << 20))
    for name in ("mine.plait", ".plait-abandoned.tmp"):
        os.utime(cache / name, (0, 0))
    check_sum(plait, 1)
    others = {path.name for path in cache.iterdir() if len(path.stem) != 32}
    assert others == {"mine.plait", ".plait-recent.tmp"}


@pytest.mark.parametrize("options", [["--no-cache"], ["--dump-ir", "ir"]])
def test_options_bypass_the_cache(plait, cache, options):
    check_sum(plait, 1, *options)
    assert not cache.exists()


def test_a_substituted_back_end_bypasses_the_cache(cache, tmp_path):
    check_sum(Tool(BACKENDS["gpu"], tmp_path), 1)
    assert not cache.exists()


def test_the_environment_turns_the_cache_off(plait, cache, monkeypatch):
    monkeypatch.setenv("PLAIT_NO_CACHE", "1")
    check_sum(plait, 1)
    assert not cache.exists()


def test_a_folder_that_cannot_be_written_does_not_stop_a_run(plait, cache):
    cache.write_text("a file is in the way")
    check_sum(plait, 1)


def test_a_full_disk_does_not_stop_a_run(plait, cache):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    model = write_model(plait, 1, size=100_000)
    constant = plait.write_arrays({"x": np.zeros(100_000, "f")})  # It is in the entry.
    result = plait.call("inspect", model, "--const", constant, preexec_fn=limit_files)
    assert result.returncode == 0, result.stderr
    assert list(cache.iterdir()) == []


def test_concurrent_processes_leave_one_whole_entry(plait, cache):
    model = write_model(plait, 1)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: plait.succeed("inspect", model), range(6)))
    first = entries(cache)
    check_sum(plait, 1)
    assert list(cache.iterdir()) == list(first)
    assert entries(cache) == first


def test_a_malformed_size_is_refused(plait, cache, monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_MEGABYTES", "2G")
    assert "PLAIT_CACHE_MEGABYTES" in plait.fail("inspect", write_model(plait, 1))
