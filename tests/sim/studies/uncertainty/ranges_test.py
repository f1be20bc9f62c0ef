"""--uncertainty and --free-launches. The ensemble here is made up, so that its effect can be worked out."""

import json
import unittest
from typing import Any

from command_case import LEVELS, CommandCase

MEMBERS: list[dict[str, int]] = [{"mpe.launch": 0, "dma.reply": 20}, {"mpe.launch": 70000, "dma.reply": 290}]
OWN = ["--ensemble", "ensemble.yaml"]

# Two small products. Fusing them saves a launch, but leaves most CPEs idle.
CHAIN = """\
inputs: {x: [4, 144]}
weights: {v: [144, 144], w: [144, 144]}
ops:
  - {op: MatMul, inputs: [x, v], output: h}
  - {op: MatMul, inputs: [h, w], output: y}
"""


class Ranges(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.write("ensemble.yaml", json.dumps({"widening": 1.25, "speedup_widening": 1.1, "members": MEMBERS}))
        self.write("chain.yaml", CHAIN)

    def assert_close(self, got: list[Any], expected: list[float]) -> None:
        self.assertEqual(len(got), len(expected))
        for one, other in zip(got, expected):
            self.assertAlmostEqual(float(one) / other, 1, places=10)

    def test_members_run_the_program_that_was_compiled_for_the_chip_itself(self) -> None:
        compared = self.result("compare", "chain.yaml", *OWN)
        settings: list[list[str]] = [[]]
        settings += [[f"--set={key}={value}" for key, value in member.items()] for member in MEMBERS]
        times = {}
        for level in LEVELS:
            self.swsim("compile", "chain.yaml", "--fusion", level, "-o", "x.trace")
            times[level] = [self.result("run", "x.trace", *words)["seconds"] for words in settings]
            run = compared["runs"][level]
            self.assert_close(run["uncertainty"]["seconds"], times[level])
            self.assert_close(run["seconds_range"], [min(times[level]) / 1.25, max(times[level]) * 1.25])
        self.assertEqual(compared["runs"]["primitive"], self.result("run", "chain.yaml", *OWN))
        self.assertNotEqual(self.result("run", "chain.yaml", *settings[1])["seconds"], times["primitive"][1])
        ratios = [base / fused for base, fused in zip(times["none"], times["primitive"])]
        self.assert_close(compared["gains"]["primitive"]["speedup_range"], [min(ratios) / 1.1, max(ratios) * 1.1])

    def test_ranges_change_nothing_else(self) -> None:
        run = self.result("run", "block.yaml", "--check", *OWN)
        del run["seconds_range"], run["uncertainty"]
        self.assertEqual(run, self.result("run", "block.yaml", "--check"))

    def test_a_program_is_as_fast_as_itself(self) -> None:
        self.swsim("compile", "block.yaml", "-o", "x.trace")
        self.assertEqual(self.result("compare", "x.trace", *OWN)["gains"]["primitive"]["speedup_range"], [1, 1])

    def test_what_is_set_is_not_varied_even_at_its_usual_value(self) -> None:
        usual = self.result("config")
        self.write("base.yaml", f"mpe: {{launch: {usual['mpe']['launch']}}}")
        self.write("chip.yaml", "extends: base.yaml")
        reply = f"--set=DMA.reply={usual['dma']['reply']}"
        self.assertEqual(self.result("run", "block.yaml", reply, *OWN)["uncertainty"]["held"], ["dma.reply"])
        words = ["run", "block.yaml", "--config", "chip.yaml", reply, *OWN]
        run = self.result(*words)
        self.assert_close(run["seconds_range"], [run["seconds"] / 1.25, run["seconds"] * 1.25])
        self.assertIn("Set, so not varied\n  dma.reply mpe.launch", self.swsim(*words).stdout)

    def test_any_number_of_jobs_gives_the_same_bytes(self) -> None:
        words = ["compare", "block.yaml", "--free-launches", "--json", "-", *OWN]
        self.assertEqual(self.swsim(*words, "-j1").stdout, self.swsim(*words, "-j5").stdout)

    def test_sweep(self) -> None:
        self.write("sub/sweep.yaml", """
workloads: [../block.yaml]
fusion: [primitive, none]
together: [{core_groups: 1}, {mpe.launch: 9000}]
""")
        self.swsim("sweep", "sub/sweep.yaml", "-o", "out")
        self.assertNotIn("seconds_range.low", self.rows("out")[0])
        points = self.result("sweep", "sub/sweep.yaml", "-o", "out", *OWN)["points"]
        for row, point, setting in zip(self.rows("out"), points, ("core_groups=1", "mpe.launch=9000")):
            compared = self.result("compare", "block.yaml", "--set", setting, *OWN)
            expected = {**compared["runs"]["primitive"], **compared["gains"]["primitive"]}
            self.assert_close([row["speedup"]], [expected["speedup"]])
            for key in ("seconds_range", "speedup_range"):
                self.assert_close([row[key + ".low"], row[key + ".high"]], expected[key])
                self.assert_close(point[key], expected[key])
        self.assertIn("4 already done", self.swsim("sweep", "sub/sweep.yaml", "-o", "out", *OWN).stdout)
        self.write("ensemble.yaml", "widening: 2\nmembers: [{dma.reply: 20}]")
        self.assertIn("0 already done", self.swsim("sweep", "sub/sweep.yaml", "-o", "out", *OWN).stdout)

    def test_a_sweep_holds_an_axis_at_its_usual_value(self) -> None:
        usual = self.result("config")
        self.write("chip.yaml", f"dma.reply: {usual['dma']['reply']}")
        self.write("sweep.yaml",
                   f"workloads: block.yaml\nconfig: chip.yaml\nset: {{mpe.launch: {usual['mpe']['launch']}}}")
        [point] = self.result("sweep", "sweep.yaml", "-o", "out", *OWN)["points"]
        self.assert_close(point["seconds_range"], [point["seconds"] / 1.25, point["seconds"] * 1.25])
        self.assertNotIn("speedup", point)

    def test_bad_ensembles(self) -> None:
        self.write("sweep.yaml", "workloads: block.yaml")
        for text, *parts in (("widening: 0.1\nmembers: [{dma.reply: 9}]", ":1", "factor"),
                             ("widening: 1.1\nmembers: []", ":2", "from 1 to"),
                             ("widening: 1.1\nmembers: [{dma.repl: 9}]", ":2", "dma.reply"),
                             ("widening: 1.1\nmembers: [{cpe.ldm: 8 KiB}]", ":2", "published"),
                             ("members: [{dma.reply: 9}]", "widening")):
            self.write("ensemble.yaml", text)
            self.refused(["run", "block.yaml", *OWN], "ensemble.yaml", *parts)
            self.refused(["sweep", "sweep.yaml", "-o", "out", *OWN], "ensemble.yaml", *parts)
        self.refused(["run", "block.yaml", *OWN, "--json", "ensemble.yaml"], "overwrite")

    def test_free_launches_recompile(self) -> None:
        gain = self.result("compare", "chain.yaml", "--free-launches")["gains"]["primitive"]
        free = self.result("compare", "chain.yaml", "--set", "mpe.launch=0", "--set", "mpe.join=0")
        recompiled = gain.pop("speedup_without_launch_recompiled")
        self.assertEqual(recompiled, free["gains"]["primitive"]["speedup"])
        self.assertGreater(recompiled, gain["speedup_without_launch"])
        self.assertEqual(gain, self.result("compare", "chain.yaml")["gains"]["primitive"])
        text = self.swsim("compare", "chain.yaml", "--free-launches").stdout
        self.assertRegex(text,
                         rf"same plan .* {gain['speedup_without_launch']:.2f}x\n.*recompiled .* {recompiled:.2f}x")


if __name__ == "__main__":
    unittest.main()
