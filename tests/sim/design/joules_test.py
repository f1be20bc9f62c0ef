"""Energy and area in results. tests/models/energy has the hand computations."""

import unittest
from typing import Any

from athread_case import AthreadCase
from command_case import CommandCase

PARTS = ["compute", "ldm", "bus", "dma", "dram", "static", "remainder"]


def chip_watts(run: Any) -> float:
    return float((run["joules"] - run["joules_dram"]) / run["seconds"])


class Joules(CommandCase):
    def test_a_convolution_near_peak_draws_the_published_power(self) -> None:
        run = self.result("run", "conv3x3", "--batch", "4")
        self.assertGreater(run["gflops"], 0.8 * run["peak_gflops"])
        self.assertAlmostEqual(chip_watts(run), 292.7, delta=0.05 * 292.7)
        self.assertGreaterEqual(run["area_mm2"], 500)
        self.assertIn(f"an area of {run['area_mm2']:.1f} mm2", self.swsim("config").stdout)

    def test_parts_and_kernels_add_up_and_fusion_saves(self) -> None:
        both = self.result("compare", "attention")
        for run in both["runs"].values():
            self.assertTrue(all(run[f"joules_{part}"] > 0 for part in PARTS))
            for joules in (sum(value for key, value in run.items() if key.startswith("joules_")),
                           sum(kernel["joules"] for kernel in run["kernels"]), run["watts"] * run["seconds"]):
                self.assertAlmostEqual(joules / run["joules"], 1, places=9)
            self.assertAlmostEqual(sum(run["area_parts"].values()), run["area_mm2"])
        none, fused, gain = both["runs"]["none"], both["runs"]["primitive"], both["gains"]["primitive"]
        self.assertAlmostEqual(gain["saved_joules"], none["joules"] - fused["joules"])
        for part in PARTS:
            self.assertAlmostEqual(gain["saved_joules_split"][part], none[f"joules_{part}"] - fused[f"joules_{part}"])
        self.assertLess(fused["joules_dram"], none["joules_dram"] / 2)
        self.assertRegex(self.swsim("compare", "block.yaml").stdout, r"(?s)Energy saved over none.*\n  dram +[\d.]+ uJ")

    def test_fast_mode_agrees_with_exact(self) -> None:
        self.write("relu.yaml", "inputs: {x: [8192, 1024]}\nops: [{op: Relu, inputs: [x], output: y}]\n")
        for words in (("attention",), ("relu.yaml",), ("relu.yaml", "--config", "sw26010-hbm2")):
            fast, exact = (self.result("run", *words, "--mode", mode) for mode in ("fast", "exact"))
            for part in PARTS:
                self.assertAlmostEqual(fast[f"joules_{part}"], exact[f"joules_{part}"],
                                       delta=0.03 * exact[f"joules_{part}"], msg=(words, part))

    def test_a_trace_costs_what_its_graph_does(self) -> None:
        self.swsim("compile", "block.yaml", "-o", "block.trace")
        self.assertEqual(self.result("run", "block.trace")["joules"], self.result("run", "block.yaml")["joules"])

    def test_a_sweep_has_the_columns(self) -> None:
        self.write("study.yaml", "workloads: [block.yaml]\nfusion: [none]\nset: {cpe.ldm: [64 KiB, 128 KiB]}\n")
        self.swsim("sweep", "study.yaml", "-o", "study")
        small, large = self.rows("study")
        self.assertAlmostEqual(float(large["area_mm2"]) - float(small["area_mm2"]), 256 * 0.1)
        for column in ("joules", "watts", "joules_ldm", "joules_static"):
            self.assertGreater(float(large[column]), float(small[column]), column)

    def test_a_bad_cost_is_refused(self) -> None:
        self.refused(["config", "--set", "energy.instruction=35"], "from 0 pJ to 10 nJ")
        self.refused(["config", "--set", "energy.dram.idd4r=1mA"], "at least the idle currents")


class AthreadJoules(AthreadCase):
    def test_a_spawn_bears_its_own_groups_idle_power(self) -> None:
        self.build("void f(long *data) { data[_MYID] = _MYID; }")
        self.submit()
        run = self.last()
        (spawn,) = run["kernels"]
        self.assertGreater(run["joules_compute"], 0)
        self.assertEqual(spawn["joules_compute"], run["joules_compute"])
        self.assertAlmostEqual(spawn["joules_static"] / run["joules_static"], 1 / 4)


if __name__ == "__main__":
    unittest.main()
