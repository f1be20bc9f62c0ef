"""Statistics, utilisation, the memory trace and the list of modules."""

import os
import re
import unittest
from typing import Any

from command_case import FAULTY_TRACE, CommandCase

STREAM = "stream: {kernel: copy, elements: 4000000, mapping: dma}"


class Statistics(CommandCase):
    def test_every_statistic_is_described_and_the_counts_agree(self) -> None:
        run = self.result("run", "block.yaml", "--fusion", "none", "--mode", "exact")
        for name, statistic in run["statistics"].items():
            self.assertEqual(list(statistic), ["value", "unit", "description"], name)
            self.assertTrue(statistic["unit"] and statistic["description"], name)
        value = {name: statistic["value"] for name, statistic in run["statistics"].items()}
        self.assertEqual(128 * (value["dma.transactions"] + value["dma.direct_accesses"] + value["dram.merges"]),
                         run["dram_read_bytes"] + run["dram_write_bytes"])
        self.assertAlmostEqual(run["utilisation"]["dram"], value["dram.pins_busy"] / 4 / run["cycles"])
        for resource, share in run["utilisation"].items():
            busy = sum(kernel["utilisation"][resource] * kernel["cycles"] for kernel in run["kernels"])
            self.assertAlmostEqual(busy / run["cycles"], share, msg=resource)

    def test_the_bottleneck_follows_the_slowest_part(self) -> None:
        self.assertEqual(self.result("run", "block.yaml")["bottleneck"], "launch")
        self.write("copy.yaml", STREAM)
        for setting, resource in (("memory.data_rate=400MT/s", "dram"), ("dma.issue_cycles=50", "dma_engine"),
                                  ("dma.link_cycles=100", "dma_link"), ("dma.bus_cycles=200", "dma_bus")):
            # With one controller, none stands idle while the stripes at work lie on others.
            run = self.result("run", "copy.yaml", "--set", setting, "--set", "core_groups=1")
            self.assertEqual([run["bottleneck"], run["kernels"][0]["bottleneck"]], [resource, resource])
            self.assertGreater(run["utilisation"][resource], 0.8)
            self.assertEqual(max(run["utilisation"].values()), run["utilisation"][resource])
        text = self.swsim("run", "copy.yaml", "--set", "memory.data_rate=400MT/s", "--explain").stdout
        self.assertRegex(text, r"\n  busiest +dram \d")
        self.assertRegex(text, r"\nBottleneck +dram ")

    def test_fast_mode_counts_the_iterations_that_it_leaves_out(self) -> None:
        self.write("copy.yaml", STREAM.replace("4000000", "16000000"))
        fast, exact = (self.result("run", "copy.yaml", "--mode", mode)["statistics"] for mode in ("fast", "exact"))
        for name in ("dma.requests", "dma.transactions", "dma.bytes", "dram.row_hits", "dram.pins_busy"):
            self.assertAlmostEqual(fast[name]["value"] / exact[name]["value"], 1, delta=0.02, msg=name)

    def test_a_sweep_has_a_column_for_each(self) -> None:
        self.write("sweep.yaml", "workloads: [block.yaml]")
        self.swsim("sweep", "sweep.yaml", "-o", "out")
        [row] = self.rows("out")
        run = self.result("run", "block.yaml")
        self.assertEqual(row["bottleneck"], run["bottleneck"])
        self.assertEqual({name: float(row[f"utilisation.{name}"]) for name in run["utilisation"]}, run["utilisation"])
        for name, statistic in run["statistics"].items():
            self.assertEqual(int(row[f"statistics.{name}"]), statistic["value"])


class MemoryTrace(CommandCase):
    def check(self, text: str, run: Any) -> list[list[str]]:
        self.assertIsNone(re.search(r"^(?!\d+ [0-3] (read|write) 0x[0-9a-f]*[08]?0$)", text[:-1], re.MULTILINE))
        lines = [line.split() for line in text.splitlines()]
        for kind in ("read", "write"):
            self.assertEqual(128 * sum(line[2] == kind for line in lines), run[f"dram_{kind}_bytes"])
        cycles = [int(line[0]) for line in lines]
        self.assertEqual(cycles, sorted(cycles))
        self.assertTrue(run["cycles"] - run["kernels"][-1]["cycles"] < cycles[-1] < run["cycles"])
        self.assertEqual(run["mode"], "exact")
        return lines

    def test_it_has_every_transaction_in_order_and_changes_nothing(self) -> None:
        run = self.result("run", "block.yaml", "--fusion", "none", "--memory-trace", "m.txt")
        self.assertGreater(run["statistics"]["dram.merges"]["value"], 0)
        self.check(self.read("m.txt"), run)
        self.assertEqual(run, self.result("run", "block.yaml", "--fusion", "none", "--mode", "exact"))
        self.assertEqual(self.swsim("run", "block.yaml", "--fusion", "none", "--check", "--memory-trace", "-").stdout,
                         self.read("m.txt"))

    def test_a_controller_sees_dense_addresses(self) -> None:
        self.write("copy.yaml", STREAM.replace("4000000", "400000"))
        for placement in ("interleaved", "private"):
            run = self.result("run", "copy.yaml", "--set", f"memory.placement={placement}", "--memory-trace", "m.txt")
            lines = self.check(self.read("m.txt"), run)
            touched = {(line[1], int(line[3], 16)) for line in lines}
            self.assertGreaterEqual(128 * len(touched), run["statistics"]["dma.bytes"]["value"])
            controllers = len({controller for controller, _ in touched})
            self.assertLess(max(address for _, address in touched), 1.2 * 128 * len(touched) / controllers)

    def test_compare_traces_the_highest_level(self) -> None:
        runs = self.result("compare", "block.yaml", "--mode", "fast", "--memory-trace", "m.txt")["runs"]
        self.check(self.read("m.txt"), runs["primitive"])
        self.assertEqual(runs["none"]["mode"], "exact")

    def test_the_file_is_safe(self) -> None:
        self.refused(["run", "block.yaml", "--memory-trace", "block.yaml"], "would overwrite an input")
        self.refused(["run", "block.yaml", "--memory-trace", "a", "--json", "a"], "two outputs")
        self.refused(["run", "block.yaml", "--memory-trace", "no/m.txt"], "does not exist")
        self.assertIn("No space left", self.swsim("run", "block.yaml", "--memory-trace", "/dev/full", status=1).stderr)
        self.write("m.txt", "old")
        self.write("bad.trace", FAULTY_TRACE)
        self.swsim("run", "bad.trace", "--memory-trace", "m.txt", status=1)
        self.assertEqual(self.read("m.txt"), "old")
        self.assertEqual(sorted(os.listdir(self.folder)), ["bad.trace", "block.yaml", "m.txt"])


class Modules(CommandCase):
    def test_the_list_follows_the_configuration(self) -> None:
        names = self.swsim("config", "--modules", "--set", "core_groups=3").stdout.splitlines()
        self.assertEqual(names[0], "chip")
        self.assertEqual(len(set(names)), len(names))
        self.assertEqual([name for name in names if "controller" in name],
                         [f"chip.memory.controller{group}" for group in range(3)])
        self.assertIn("chip.group2.mpe", names)
        self.assertEqual(self.result("config", "--modules", "--set", "core_groups=3"), {"format": 1, "modules": names})


if __name__ == "__main__":
    unittest.main()
