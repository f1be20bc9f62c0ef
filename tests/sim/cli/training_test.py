"""--train as users type it."""

import json
import struct
import unittest

from command_case import BLOCK_MACS, LEVELS, CommandCase

PHASES = ["forward", "backward", "update"]

CLASSIFIER = """\
inputs: {x: [4, 6]}
weights: {"fc/w%": [6, 3], fc.bias: [3]}
ops:
  - {op: Gemm, inputs: [x, "fc/w%", fc.bias], output: logits}
  - {op: Softmax, inputs: [logits], output: y}
"""


class TrainingTest(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.write("classifier.yaml", CLASSIFIER)

    def save_targets(self, *classes: int) -> None:
        header = f"{{'descr': '<i8', 'fortran_order': False, 'shape': ({len(classes)},)}}".ljust(117) + "\n"
        data = struct.pack(f"<H118s{len(classes)}q", 118, header.encode(), *classes)
        (self.folder / "target.npy").write_bytes(b"\x93NUMPY\x01\x00" + data)

    def files(self, folder: str) -> set[str]:
        return {str(path.relative_to(self.folder / folder)) for path in (self.folder / folder).rglob("*.npy")}

    def test_a_step_is_split_by_phase(self) -> None:
        runs = self.result("compare", "block.yaml", "--train", "--loss", "mse", "--batch", "2", "--check")["runs"]
        for level in LEVELS:
            run = runs[level]
            self.assertTrue(run["check"]["passed"])
            self.assertLess(run["check"]["gradients"]["error"], 1e-4)
            # The first layer's input needs no gradient.
            self.assertEqual(run["macs"], 2 * 2 * BLOCK_MACS)
            self.assertAlmostEqual(run["samples_per_second"] * run["seconds"], 2)
            self.assertEqual(sum(run[f"{phase}_cycles"] for phase in PHASES), run["cycles"])
        self.assertEqual({kernel["phase"] for kernel in runs["none"]["kernels"]}, set(PHASES))
        text = self.swsim("compare", "block.yaml", "--train").stdout
        for words in [*PHASES, "a training step", "Samples a second", "Most memory in use"]:
            self.assertIn(words, text)

    def test_outputs_are_named_after_the_weights_and_feed_the_next_step(self) -> None:
        self.save_targets(0, 2, 1, 2)
        step = ["run", "classifier.yaml", "--train", "--optimizer", "momentum", "--input", "target=target.npy"]
        first = self.result(*step, "--outputs", "one", "--freeze", "*.bias")
        self.assertEqual(self.files("one"),
                         {"loss.npy", "gradients/fc%2Fw%25.npy", "next/fc%2Fw%25.npy", "next/fc%2Fw%25.momentum.npy"})
        second = self.result(*step, "--outputs", "two", "--input", "fc/w%=one/next/fc%2Fw%25.npy",
                             "--input", "fc/w%.momentum=one/next/fc%2Fw%25.momentum.npy")
        self.assertLess(second["loss_value"], first["loss_value"])
        self.assertNotIn("Softmax", [op for kernel in second["kernels"] for op in kernel["ops"]])
        self.swsim("run", "classifier.yaml", "--train", "--optimizer", "none", "--outputs", "two")
        self.assertEqual(self.files("two"), {"loss.npy", "gradients/fc%2Fw%25.npy", "gradients/fc.bias.npy"})

    def test_a_saved_schedule_gives_the_same_step(self) -> None:
        for level in LEVELS:
            step = ["run", "block.yaml", "--train", "--batch", "4", "--fusion", level]
            free = self.result(*step, "--save-schedule", "step.yaml")
            self.assertEqual(self.result(*step, "--schedule", "step.yaml")["cycles"], free["cycles"])

    def test_resnet50_counts_three_times_its_products_less_the_first_layer(self) -> None:
        kernels = self.result("compile", "resnet50", "--train", "--fusion", "none")["kernels"]
        self.assertEqual(sum(kernel["macs"] for kernel in kernels), 3 * 4_089_184_256 - 64 * 112 * 112 * 147)

    def test_bad_requests_are_refused(self) -> None:
        step = ["run", "classifier.yaml", "--train"]
        self.refused(["run", "block.yaml", "--loss", "mse"], "--loss", "--train")
        self.refused([*step, "--loss", "hinge"], "cross-entropy, mse")
        self.refused([*step, "--optimizer", "lamb"], "sgd, momentum, adam, none")
        self.refused([*step, "--learning-rate", "-1"], "positive")
        self.refused([*step, "--freeze", "bias"], "--freeze", "no weight")
        self.refused([*step, "--freeze", "*"], "no floating weight that --freeze leaves")
        self.refused(["run", "softmax", "--train"], "no floating weight")
        self.refused(["run", "allreduce", "--train"], "only to a graph")
        self.write("bytes.yaml", "inputs: {x: [4, 6]}\nweights: {scale: [1]}\n"
                   "ops: [{op: QuantizeLinear, inputs: [x, scale], output: y}]\n")
        self.refused(["run", "bytes.yaml", "--train"], "bytes.yaml", "quantised")
        self.save_targets(0, 1, -100, 2)
        self.refused([*step, "--input", "target=target.npy"], "target.npy", "element 2 is -100", "0 to 2")
        self.refused([*step, "--input", "targets=target.npy"], "'target'")
        self.refused([*step, "--loss", "mse", "--input", "target=target.npy"], "int elements")
        self.save_targets(0, 1)
        self.refused([*step, "--input", "target=target.npy"], "[2]", "[4]")

    def test_dropout_in_training_mode_needs_a_step(self) -> None:
        self.write("drop.yaml", "inputs: {x: [4, 6]}\nweights: {w: [6]}\nconstants: {mode: {value: 1, type: bool}}\n"
                   "ops: [{op: Mul, inputs: [x, w], output: h}, {op: Dropout, inputs: [h, 0.5, mode], output: y}]\n")
        self.refused(["run", "drop.yaml"], "drop.yaml", "training mode", "--train")
        self.assertTrue(self.result("run", "drop.yaml", "--train", "--check")["check"]["passed"])

    def test_a_run_past_the_chips_memory_gets_a_notice(self) -> None:
        self.assertEqual(self.result("run", "block.yaml")["notices"], [])
        run = self.result("run", "softmax", "--set", "memory.capacity=1MiB")
        self.assertGreater(run["memory_peak_bytes"], 4 << 20)
        notices = " ".join(run["notices"])
        self.assertIn(f"{run['memory_peak_bytes']} bytes", notices)
        self.assertIn(f"{4 << 20} bytes", notices)

    def test_train_is_a_sweep_key(self) -> None:
        self.write("sweep.yaml", json.dumps({"workloads": ["block.yaml"], "optimizer": "adam", "train": [False, True]}))
        self.swsim("sweep", "sweep.yaml", "-o", "out")
        inference, step = self.rows("out")
        self.assertEqual([inference["train"], step["train"]], ["false", "true"])
        alone = self.result("run", "block.yaml", "--train", "--optimizer", "adam")
        self.assertEqual(int(step["cycles"]), alone["cycles"])
        self.assertEqual(int(step["trained_parameters"]), 8 * 4 * 9 + 8 + 8)
        self.assertEqual(int(inference["macs"]), BLOCK_MACS)
        self.write("sweep.yaml", "workloads: [block.yaml]\nloss: mse\n")
        self.refused(["sweep", "sweep.yaml", "-o", "other"], "sweep.yaml", "train: true")


if __name__ == "__main__":
    unittest.main()
