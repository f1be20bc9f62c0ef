"""--check passes correct runs where rounding shows, and infinities stay what they are."""

import math
import struct
import unittest

from command_case import LEVELS, CommandCase

SMALL = ["--set", "core_groups=1", "--set", "mesh.rows=2", "--set", "mesh.columns=2"]


class Check(CommandCase):
    def save(self, name: str, shape: tuple[int, ...], values: list[float]) -> str:
        header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
        (self.folder / f"{name}.npy").write_bytes(
            b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()
            + struct.pack(f"<{len(values)}f", *values))
        return f"--input={name}={name}.npy"

    def output(self, count: int) -> list[float]:
        return list(struct.unpack(f"<{count}f", (self.folder / "out/0.npy").read_bytes()[-4 * count:]))

    def test_a_sum_that_cancels(self) -> None:
        self.write("w.yaml", """
            inputs: {x: [4, 333]}
            ops:
              - {op: ReduceMean, inputs: [x], output: m, axes: [1]}
              - {op: Sub, inputs: [x, m], output: c}
              - {op: ReduceSum, inputs: [c], output: y, axes: [1]}""")
        self.swsim("compare", "w.yaml", "--check")
        self.assertIn("no more than rounding errors", self.swsim("compare", "w.yaml", "--check", "--dtype=f64").stderr)

    def test_a_function_that_is_then_rounded(self) -> None:
        for scale, last in ((2000, "op: Round"), (200000, "op: Cast, to: int64")):
            self.write("w.yaml", "inputs: {x: [1024, 512]}\nops: [{op: Exp, inputs: x, output: e}, "
                       f"{{op: Mul, inputs: [e, {scale}], output: s}}, {{{last}, inputs: s, output: y}}]")
            self.assertIn("no more than rounding errors", self.swsim("run", "w.yaml", "--check", *SMALL).stderr)

    def test_exact_arithmetic_needs_no_allowance(self) -> None:
        self.write("w.yaml", "inputs: {x: [64, 512]}\n"
                   "ops: [{op: Mul, inputs: [x, 25500], output: e}, {op: Round, inputs: e, output: y}]")
        self.assertEqual(self.result("run", "w.yaml", "--check", *SMALL)["check"]["max_error"], 0)

    def test_a_remainder_of_huge_and_infinite_values(self) -> None:
        x = [3e38, -1e20, 2.0 ** 70, 5, -5, 7.5, 1e30, 0]
        y = [7, 3, 1e-30, math.inf, -math.inf, -2, 0.1, 3]
        x, y = (list(struct.unpack("8f", struct.pack("8f", *values))) for values in (x, y))
        self.write("w.yaml", "inputs: {x: [8], y: [8]}\nops: [{op: Mod, inputs: [x, y], output: z, fmod: 1}]")
        self.swsim("run", "w.yaml", self.save("x", (8,), x), self.save("y", (8,), y), "--outputs", "out", "--check")
        self.assertEqual(self.output(8), list(map(math.fmod, x, y)))

    def test_an_infinity_where_tiles_overlap(self) -> None:
        """Row i has its infinity at position i of the summed axis, whose length no tile divides."""
        size = 131
        x = [math.inf if row == column else 1.0 for row in range(size) for column in range(size)]
        self.write("w.yaml", f"inputs: {{x: [{size}, {size}], w: [{size}, 8]}}\n"
                   "ops: [{op: MatMul, inputs: [x, w], output: y}]")
        given = [self.save("x", (size, size), x), self.save("w", (size, 8), [0.5] * size * 8)]
        for level in LEVELS:
            self.swsim("run", "w.yaml", *given, "--fusion", level, "--outputs", "out")
            self.assertEqual(set(self.output(size * 8)), {math.inf})

    def test_an_infinity_as_a_literal(self) -> None:
        self.write("w.yaml", "inputs: {x: [2]}\nops: [{op: Less, inputs: [x, 0], output: low}, "
                   "{op: Where, inputs: [low, -.inf, .Inf], output: y}]")
        self.swsim("run", "w.yaml", self.save("x", (2,), [-1, 1]), "--outputs", "out")
        self.assertEqual(self.output(2), [-math.inf, math.inf])


if __name__ == "__main__":
    unittest.main()
