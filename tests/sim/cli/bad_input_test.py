"""Bad input exits 2 with the place and the cause, and loses nothing."""

import os
import unittest

from command_case import BLOCK, CommandCase


class BadInput(CommandCase):
    def test_command_lines(self) -> None:
        run = ["run", "block.yaml"]
        for words, *parts in [
            ([], "Usage"),
            (["rnu"], "'rnu'", "'run'"),
            (["run"], "WORKLOAD"),
            (run + ["extra"], "'extra'"),
            (run + ["--fuson=none"], "'--fuson'", "'--fusion'"),
            (run + ["--fusion", "all"], "--fusion", "none, operator, primitive"),
            (run + ["--mode", "quick"], "--mode", "fast, exact"),
            (run + ["--dtype", "f8"], "--dtype", "f32, f64"),
            (run + ["--batch", "0"], "--batch", "at least 1"),
            (run + ["--batch", "2x"], "--batch", "'2x'"),
            (run + ["--batch=99999999999999999999"], "--batch"),
            (run + ["--batch", "1", "--batch", "2"], "more than once"),
            (run + ["--dim", "size"], "NAME=N"),
            (run + ["--dim", "sise=3"], "sise", "size"),
            (run + ["--set", "cpe.lmd=1"], "cpe.lmd", "cpe.ldm"),
            (run + ["--json", "--check"], "--json"),
            (run + ["--cut", "nowhere"], "nowhere"),
            (run + ["--input", "x=absent.npy"], "absent.npy"),
            (["compare", "block.yaml", "--fusion", "none"], "--fusion does not apply to compare"),
            (["compile", "block.yaml"], "-o"),
            (["sweep", "block.yaml"], "-o"),
            (["validate", "block.yaml"], "block.yaml"),
        ]:
            with self.subTest(words):
                self.refused(list(words), *map(str, parts))

    def test_workloads(self) -> None:
        self.refused(["run", "absent.onnx"], "absent.onnx")
        self.refused(["run", "resnet5"], "resnet50")
        for old, new, *parts in [("Relu", "Rellu", "bad.yaml:7", "Rellu"),
                                 ("weights", "weihgts", "bad.yaml:3", "weights"),
                                 ("[8, 4, 3, 3]", "[8, 5, 3, 3]", "bad.yaml:5", "channels")]:
            self.write("bad.yaml", BLOCK.replace(old, new))
            for command in ("run", "compare"):
                self.refused([command, "bad.yaml"], *parts)

    def test_a_tab_indent_is_named(self) -> None:
        for text in (BLOCK.replace("  - ", "\t- "), "inputs:\n\tx: [4]\nops: [{op: Relu, inputs: x, output: y}]"):
            self.write("tabs.yaml", text)
            self.refused(["run", "tabs.yaml"], "tabs.yaml:", "indented with a tab")
        self.write("chip.yaml", "extends: sw26010\ncpe:\n\tldm: 128 KiB\n")
        self.refused(["config", "--config", "chip.yaml"], "chip.yaml:3", "indented with a tab")

    def test_a_run_that_is_too_long_names_the_limit(self) -> None:
        self.write("long.trace", "kernel k ldm=64\nloop r1, 4000000000 steady\nloop r2, 4000000000 steady\n"
                   "next\nnext\nend\nlaunch k\n")
        self.refused(["run", "long.trace"], "long.trace:2", "limit of 2^44 cycles")

    def test_an_ldm_too_small_for_any_tile(self) -> None:
        self.write("wide.yaml", "inputs: {x: [1, 8, 64, 64]}\nweights: {w: [8, 8, 31, 31]}\n"
                                "ops: [{op: Conv, inputs: [x, w], output: wide}]")
        for command in ("run", "compare"):
            self.refused([command, "wide.yaml", "--set", "cpe.ldm=256"], "wide", "LDM")

    def test_schedules(self) -> None:
        for text, *parts in [("groups:\n  - nodes: [c]\n    tiles: {}\n", "plan.yaml:3", "'tile'"),
                             ("groups:\n  - nodes: []\n", "plan.yaml:2", "at least one"),
                             ("groups:\n  - nodes: [absent]\n", "plan.yaml:2", "absent")]:
            self.write("plan.yaml", text)
            self.refused(["run", "block.yaml", "--schedule", "plan.yaml"], *parts)

    def test_options_that_mean_nothing_to_a_trace(self) -> None:
        self.swsim("compile", "block.yaml", "-o", "block.trace")
        for option in (["--check"], ["--batch", "2"], ["--cut", "c"]):
            self.refused(["run", "block.trace", *option], "block.trace", option[0])

    def test_output_paths_are_checked_before_the_workload_is_read(self) -> None:
        for option in ("--json", "--html", "--timeline", "--save-schedule"):
            self.refused(["run", "absent.onnx", option, "nowhere/out"], "nowhere/out", "does not exist")
            self.refused(["run", "absent.onnx", option, "."], "is a folder")
        self.refused(["run", "block.yaml", "--json", "same", "--html", "./same"], "two outputs")
        self.refused(["run", "block.yaml", "--outputs", "block.yaml"], "cannot create the folder")
        self.refused(["run", "block.yaml", "--json", "./block.yaml"], "overwrite an input")
        self.assertEqual(self.read("block.yaml"), BLOCK)
        self.assertEqual(os.listdir(self.folder), ["block.yaml"])

    def test_a_full_disk_is_an_error(self) -> None:
        self.assertIn("No space left", self.swsim("run", "block.yaml", "--json", "/dev/full", status=1).stderr)

    def test_a_name_that_is_not_utf8_still_gives_json(self) -> None:
        name = os.fsdecode(b"caf\xe9\x1b.yaml")
        self.write(name, BLOCK)
        self.assertEqual(self.result("run", name)["workload"], "caf\ufffd\x1b.yaml")
        self.assertNotIn("\x1b", self.swsim("run", name).stdout)


if __name__ == "__main__":
    unittest.main()
