import json

from tests.harness import BACKENDS, Tool


def test_bench_also_times_the_device_alone(tmp_path):
    gpu = Tool(BACKENDS["gpu"], tmp_path)
    compiled = gpu.compile("(float[3] x) => (float[3] y) { y = Neg(x) }")
    assert json.loads(gpu.succeed("bench", compiled, "--runs", 2, "--json"))["device_ms"] > 0
