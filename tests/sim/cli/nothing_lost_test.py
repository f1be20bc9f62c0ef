"""No output replaces a file that the command reads, however that file is reached."""

import os
import struct
import unittest

from command_case import CommandCase


def field(number: int, value: int | str | bytes) -> bytes:
    """One small field of a protocol buffer."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    data = value.encode() if isinstance(value, str) else value
    assert len(data) < 128
    return bytes([number << 3 | 2, len(data)]) + data


def model_with_external_weights(location: str) -> bytes:
    """y = x + w, on four floats."""
    vector = field(2, field(1, field(1, 1) + field(2, field(1, field(1, 4)))))
    weights = field(1, 4) + field(2, 1) + field(8, "w") + field(13, field(1, "location") + field(2, location))
    graph = (field(1, field(1, "x") + field(1, "w") + field(2, "y") + field(4, "Add"))
             + field(5, weights + field(14, 1)) + field(11, field(1, "x") + vector) + field(12, field(1, "y") + vector))
    return field(1, 8) + field(7, graph) + field(8, field(2, 17))


class NothingLost(CommandCase):
    def kept(self, name: str, *words: str) -> None:
        before = (self.folder / name).read_bytes()
        self.refused(list(words), os.path.basename(name), "would overwrite an input")
        self.assertEqual((self.folder / name).read_bytes(), before)

    def external_model(self, location: str) -> None:
        self.write(location, "").write_bytes(struct.pack("4f", 1, 2, 3, 4))
        (self.folder / "m.onnx").write_bytes(model_with_external_weights(location))

    def test_external_weights(self) -> None:
        self.external_model("data/0.npy")
        self.swsim("run", "m.onnx", "--check")
        for command, option in (("run", "--json"), ("compare", "--html"), ("compile", "-o"), ("sensitivity", "--json")):
            self.kept("data/0.npy", command, "m.onnx", option, "data/0.npy")
        self.kept("data/0.npy", "run", "m.onnx", "--outputs", "data")

    def test_a_parent_config_under_any_name(self) -> None:
        self.write("parent.yaml", "extends: sw26010\ncore_groups: 2\n")
        self.write("chip.yaml", "extends: parent.yaml\n")
        os.symlink("parent.yaml", self.folder / "link.yaml")
        self.kept("link.yaml", "run", "block.yaml", "--config", "chip.yaml", "--json", "link.yaml")
        self.kept("parent.yaml", "config", "--config", "chip.yaml", "--json", "parent.yaml")
        self.kept("parent.yaml", "plan", "make", "broadcast", "--over", "row", "--method", "ring",
                  "--config", "chip.yaml", "-o", "parent.yaml")

    def test_a_sparse_tensor(self) -> None:
        self.write("t.tns", "1 1 1 1.5\n2 3 4 -2\n")
        self.write("w.yaml", "mttkrp: {tensor: t.tns, rank: 4}")
        for command in ("run", "compare"):
            self.kept("t.tns", command, "w.yaml", "--json", "t.tns")

    def test_what_a_sweep_lists(self) -> None:
        self.write("chip.yaml", "extends: sw26010\n")
        self.write("sweep.yaml", "workloads: [block.yaml]\nconfig: chip.yaml\n")
        self.kept("block.yaml", "sweep", "sweep.yaml", "-o", "out", "--json", "block.yaml")
        self.kept("chip.yaml", "sweep", "sweep.yaml", "-o", "out", "--html", "chip.yaml")
        self.write("out/results.csv", "Layer,M,N,K\na,2,3,4\n")
        self.write("sweep.yaml", "workloads: [out/results.csv]\n")
        self.kept("out/results.csv", "sweep", "sweep.yaml", "-o", "out")

    def test_an_output_that_is_fed_back(self) -> None:
        self.write("one.yaml", "inputs: {x: [4]}\nops: [{op: Exp, inputs: x, output: y}]")
        self.swsim("run", "one.yaml", "--outputs", "out")
        self.kept("out/0.npy", "run", "one.yaml", "--input", "x=out/0.npy", "--outputs", "out")
        os.rename(self.folder / "out/0.npy", self.folder / "out/1.npy")
        self.write("two.yaml", "inputs: {x: [4]}\n"
                   "ops: [{op: Exp, inputs: x, output: y}, {op: Neg, inputs: x, output: z}]")
        self.kept("out/1.npy", "run", "two.yaml", "--input", "x=out/1.npy", "--outputs", "out")
        self.assertEqual(os.listdir(self.folder / "out"), ["1.npy"])

    def test_an_earlier_runs_outputs_go_and_other_files_stay(self) -> None:
        for name in ("0.npy", "1.npy", "2.npy", "2024.npy", "loss.npy"):
            self.write(f"out/{name}", "old")
        self.assertIn("removed an earlier run's 1.npy and 1 more",
                      self.swsim("run", "block.yaml", "--outputs", "out").stderr)
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["0.npy", "2024.npy", "loss.npy"])

    def test_a_schedule_may_be_completed_in_place(self) -> None:
        self.write("plan.yaml", "groups:\n  - nodes: [c]\n")
        self.swsim("run", "block.yaml", "--schedule", "plan.yaml", "--save-schedule", "plan.yaml")
        self.assertIn("tile", self.read("plan.yaml"))


if __name__ == "__main__":
    unittest.main()
