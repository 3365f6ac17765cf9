"""Writes `haystack.onnx`, a model of over 200 nodes for the bugs of PlaitBuggy.cpp to hide in."""

from pathlib import Path

import numpy as np
import onnx

SIZE = 24
LAYER = """
    [fc#] product# = MatMul(h#, w#)
    [bias#] biased# = Add(product#, b#)
    [gate#] gate# = Sigmoid(biased#)
    [silu#] a# = Mul(biased#, gate#)
    {special}
    [skip#] sum# = Add(h#, s#)
    [mean#] mean# = ReduceMean(sum#, last)
    [center#] centered# = Sub(sum#, mean#)
    [size#] size# = Abs(centered#)
    [peak#] peak# = ReduceMax(size#, last)
    [scale#] scaled# = Div(centered#, peak#)
    [gain#] h{next} = Div(scaled#, gain)
"""
SPECIAL = {
    3: "[wave] s# = Sin(a#)",
    6: """[down] down = CumSum(a#, zero)
          [across] across = CumSum(a#, one)
          [slope] slope = Sub(down, across)
          [damp] s# = Tanh(slope)""",
    11: """[squash] squashed = Tanh(a#)
           [flip] flipped = Transpose(squashed)
           [mirror] s# = Mul(flipped, a#)""",
    15: """[floor] least = ReduceMin(a#, last)
           [lift] s# = Mul(a#, least)""",
}


def build(layers=20):
    body = "".join(
        LAYER.format(special=SPECIAL.get(i, "[relu#] s# = Relu(a#)"), next=i + 1).replace(
            "#", str(i)
        )
        for i in range(layers)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]>
        haystack (float[{SIZE},{SIZE}] h0) => (float[{SIZE},{SIZE}] h{layers})
        <int64 zero = {{0}}, int64 one = {{1}}, int64[1] last = {{1}}, float gain = {{0.7}}>
        {{ {body} }}""")
    random = np.random.default_rng(0)
    for i in range(layers):
        for name, shape in ((f"w{i}", (SIZE, SIZE)), (f"b{i}", (SIZE,))):
            weight = random.normal(0, 0.2, shape).astype(np.float32)
            model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    return model


def write(folder):
    onnx.save(build(), folder / "haystack.onnx")
    return folder / "haystack.onnx"


if __name__ == "__main__":
    write(Path())
