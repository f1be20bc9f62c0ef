"""Tensors stored as FP16 and BF16."""

import random
import struct
import unittest

from command_case import CommandCase

HALF_LOADS = ("--set", "cpe.half_loads=true")

# Odd sizes everywhere, so that rows, halos and tiles start in the middle of a word.
ODD = """\
inputs: {x: [1, 3, 13, 11], picks: {shape: [5], type: int}}
weights: {w: [5, 3, 3, 3], b: [5], m: [11, 7], table: [9, 7]}
ops:
  - {op: Conv, inputs: [x, w, b], output: c, pads: [1, 1, 1, 1]}
  - {op: MaxPool, inputs: [c], output: p, kernel_shape: [3, 3], pads: [1, 1, 1, 1]}
  - {op: MatMul, inputs: [p, m], output: q}
  - {op: Transpose, inputs: [q], output: t, perm: [0, 2, 1, 3]}
  - {op: Gather, inputs: [table, picks], output: g}
  - {op: Add, inputs: [t, g], output: s}
  - {op: Softmax, inputs: [s], output: y}
"""


def single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def rounded(value: float, dtype: str) -> float:
    if dtype == "f16":
        return float(struct.unpack("e", struct.pack("e", value))[0])
    (bits,) = struct.unpack("I", struct.pack("f", value))
    # Python's round() takes a tie to the even number.
    return float(struct.unpack("f", struct.pack("I", round(bits / 65536) << 16))[0])


class Half(CommandCase):
    def test_bf16_halves_the_traffic_of_a_decode_step(self) -> None:
        wide = self.result("run", "gpt2-decode", "--config", "pro-like")
        narrow = self.result("run", "gpt2-decode", "--config", "pro-like", "--dtype", "bf16", "--check")
        self.assertEqual(narrow["dtype"], "bf16")
        self.assertAlmostEqual((narrow["dram_read_bytes"] + narrow["dram_write_bytes"]) /
                               (wide["dram_read_bytes"] + wide["dram_write_bytes"]), 0.5, delta=0.02)
        self.assertEqual(narrow["check"]["limit"], 4e-2)
        self.assertGreater(narrow["check"]["max_error"], 1e-3)

    def test_each_stored_tensor_is_rounded_and_no_other(self) -> None:
        draw = random.Random(1)
        values = [single(draw.uniform(-9, 9)) for _ in range(1001)]
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (1001,), }".ljust(117) + b"\n"
        (self.folder / "x.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H118s1001f", 118, header, *values))
        self.write("cube.yaml", "inputs: {x: [1001]}\nops:\n  - {op: Mul, inputs: [x, x], output: square}\n"
                                "  - {op: Mul, inputs: [square, x], output: y}\n")
        for dtype in ("f16", "bf16"):
            stored = [rounded(value, dtype) for value in values]
            for fusion, expected in (("none", [rounded(rounded(x * x, dtype) * x, dtype) for x in stored]),
                                     ("primitive", [rounded(single(x * x * x), dtype) for x in stored])):
                self.swsim("run", "cube.yaml", *HALF_LOADS, "--dtype", dtype, "--fusion", fusion,
                           "--input", "x=x.npy", "--outputs", "out")
                got = struct.unpack("<1001f", (self.folder / "out/0.npy").read_bytes()[-4004:])
                self.assertEqual(list(got), expected, (dtype, fusion))

    def test_odd_sizes_pass_the_check_and_replay(self) -> None:
        self.write("odd.yaml", ODD)
        for options in ((*HALF_LOADS, "--dtype", "f16"), ("--config", "pro-like", "--dtype", "bf16")):
            runs = self.result("compare", "odd.yaml", *options, "--check")["runs"]
            self.swsim("compile", "odd.yaml", *options, "--assembly", "odd.s")
            self.assertEqual(self.result("run", "odd.s", *options)["cycles"], runs["primitive"]["cycles"])
        self.refused(["run", "odd.s", "--config", "pro-like", "--set", "cpe.half_loads=false"], "this chip has no '")

    def test_it_needs_the_instructions_and_a_graph(self) -> None:
        self.refused(["run", "block.yaml", "--dtype", "bf16"], "cpe.half_loads")
        self.refused(["run", "stream-triad", "--dtype", "f16", *HALF_LOADS], "only a graph")


if __name__ == "__main__":
    unittest.main()
