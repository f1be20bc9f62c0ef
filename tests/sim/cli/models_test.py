"""Models and tensors as people have them, against results that others computed."""

import array
import ast
import gzip
import json
import unittest
from pathlib import Path

from command_case import LEVELS, CommandCase


def read_npy(path: Path) -> tuple[tuple[int, ...], list[float]]:
    data = path.read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    header = ast.literal_eval(data[10:start].decode())
    code = {"f4": "f", "f8": "d", "i8": "q", "i4": "i", "i1": "b", "u1": "B", "b1": "B"}[header["descr"][1:]]
    assert not header["fortran_order"]
    return header["shape"], list(array.array(code, data[start:]))


class Models(CommandCase):
    def expect_outputs(self, model: Path, words: list[str], inputs: dict[str, Path], outputs: list[Path]) -> None:
        given = [word for name, file in inputs.items() for word in ("--input", f"{name}={file}")]
        self.swsim("run", str(model), *words, *given, "--outputs", "out")
        for index, file in enumerate(outputs):
            shape, expected = read_npy(file)
            actual_shape, actual = read_npy(self.folder / "out" / f"{index}.npy")
            self.assertEqual(actual_shape, shape)
            limit = 1e-4 * max(abs(value) for value in expected)
            self.assertTrue(all(abs(a - b) <= limit for a, b in zip(actual, expected)), f"{file}: {actual[:8]}")

    def test_each_fault_with_known_outputs_gives_them(self) -> None:
        faults = self.shared("faults")
        cases = [case for case in json.loads((faults / "cases.json").read_text()) if isinstance(case["expect"], dict)]
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case["kind"]):
                self.expect_outputs(faults / case["file"], case["args"],
                                    {name: faults / file for name, file in case["inputs"].items()},
                                    [faults / file for file in case["expect"].values()])

    def test_each_fault_with_known_macs_gives_them(self) -> None:
        faults = self.shared("faults")
        cases = {case["kind"]: case for case in json.loads((faults / "cases.json").read_text())}
        for kind, macs in {"batch_axis": 26880, "dim_sum": 288, "table_depthwise": 294912}.items():
            self.assertEqual(self.result("run", str(faults / cases[kind]["file"]), *cases[kind]["args"])["macs"], macs)

    def test_transformers_give_the_outputs_of_pytorch_at_every_level(self) -> None:
        for name in ("gpt2", "llama_decode", "roberta"):
            folder = self.shared(f"workloads/transformers/{name}")
            inputs = {file.stem.removeprefix("input_"): file for file in folder.glob("input_*.npy")}
            for level in LEVELS:
                with self.subTest(f"{name} {level}"):
                    self.expect_outputs(folder / "model.onnx", ["--fusion", level], inputs,
                                        sorted(folder.glob("output_*.npy")))

    def test_exports_take_another_batch_size(self) -> None:
        for name in ("pytorch/vit", "pytorch/llama", "pytorch/lstm", "transformers/llama_decode"):
            with self.subTest(name):
                model = str(self.shared(f"workloads/{name}/model.onnx"))
                stated = self.result("run", model)
                batched = self.result("run", model, "--batch", "3", "--check")
                self.assertEqual(batched["macs"] * stated["batch"], 3 * stated["macs"])

    def test_a_folded_output_is_named(self) -> None:
        self.write("w.yaml", "inputs: {x: [4]}\nweights: {a: [4]}\n"
                   "ops: [{op: Exp, inputs: a, output: y}, {op: Relu, inputs: x, output: z}]")
        notices = self.swsim("run", "w.yaml", "--check").stderr
        self.assertIn("'y' is folded", notices)
        self.assertNotIn("'z'", notices)

    def test_a_packed_tensor_reads_as_the_plain_one(self) -> None:
        text = "1 1 1 1.5\n2 3 4 -2\n"
        self.write("t.tns", text)
        packed = gzip.compress(text.encode())
        (self.folder / "t.tns.gz").write_bytes(packed)
        (self.folder / "short.tns.gz").write_bytes(packed[:-6])
        for name in ("t.tns", "t.tns.gz", "short.tns.gz"):
            self.write(f"{name}.yaml", f"mttkrp: {{tensor: {name}, rank: 4}}")
        self.swsim("run", "t.tns.yaml", "--outputs", "plain")
        self.swsim("run", "t.tns.gz.yaml", "--outputs", "packed")
        self.assertEqual(read_npy(self.folder / "packed/0.npy"), read_npy(self.folder / "plain/0.npy"))
        self.refused(["run", "short.tns.gz.yaml"], "short.tns.gz", "cut short")


if __name__ == "__main__":
    unittest.main()
