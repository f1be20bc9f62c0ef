"""The built-in chips with other memories, and the notice that names a bottleneck."""

import json
import re
import statistics
import unittest

from command_case import CommandCase

RELU = "inputs: {x: [16384, 1024]}\nops: [{op: Relu, inputs: [x], output: y}]\n"

# The first so many CPEs of one core group each repeat one blocking get from a slot of their own.
GETS = """\
array x bytes=16MiB home=0
kernel k ldm=80KiB
  row r1
  column r2
  shl r1, r1, 3
  add r1, r1, r2
  slt r5, r1, {cpes}
  mul r5, r5, {repeats}
  mul r1, r1, 131200
  arg r2, 0
  add r1, r1, r2
  li r2, 128
  li r3, {size}
  li r6, 1
  loop r7, r5
    store r0, [0]
    dma_get ldm=r2, memory=r1, size=r3, reply=[0]
    dma_wait [0], r6
  next
end
launch k(x) groups=1
"""


class Chips(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.write("relu.yaml", RELU)

    def share_of_pins(self, *options: str) -> float:
        run = self.result("run", "relu.yaml", *options)
        moved = run["dram_read_bytes"] + run["dram_write_bytes"]
        return float(moved / run["seconds"] / run["peak_dram_bytes_per_second"])

    def cycles_of_a_get(self, cpes: int, size: int) -> float:
        cycles = []
        for repeats in (4, 12):
            self.write("gets.trace", GETS.format(cpes=cpes, size=size, repeats=repeats))
            cycles.append(self.result("run", "gets.trace", "--config", "pro-like", "--mode", "exact")["cycles"])
        return float(cycles[1] - cycles[0]) / 8

    def test_a_large_relu_reaches_60_percent_of_the_pins(self) -> None:
        for chip, pins in (("sw26010-ddr4", 204.8e9), ("sw26010-hbm2", 1024e9), ("pro-like", 307.2e9)):
            self.assertEqual(self.result("run", "block.yaml", "--config", chip)["peak_dram_bytes_per_second"], pins)
            self.assertGreater(self.share_of_pins("--config", chip), 0.6, chip)

    def test_ragged_rows_do_too(self) -> None:
        self.write("relu.yaml", RELU.replace("16384, 1024", "5001, 3333"))
        self.assertGreater(self.share_of_pins("--config", "sw26010-hbm2"), 0.6)

    def test_one_key_lets_faster_pins_work(self) -> None:
        faster = ("--set", "memory.data_rate=17064MT/s")
        self.assertLess(self.share_of_pins(*faster), 0.15)
        self.assertGreater(self.share_of_pins(*faster, "--set", "dma.width=10"), 0.6)

    def test_pro_like_follows_the_measured_gets(self) -> None:
        text = self.shared("pro.md").read_text()
        rows = re.findall(r"^\| (\d+) \| (\d+) \| \d+ \| (\d+) \| \d+ \| \d+ \|$", text, re.M)
        points = [(cpes, int(size), float(cycles)) for size, one, every in rows if int(size) >= 1024
                  for cpes, cycles in ((1, one), (64, every))]
        rates = re.findall(r"^\| Get \| (.*) \|$", text, re.M)[0].split(" | ")
        points += [(2 ** i, 65536, 2 ** i * 65536 / float(rates[i])) for i in range(1, 6)]
        self.assertEqual(len(points), 15)
        errors = [abs(self.cycles_of_a_get(cpes, size) / cycles - 1) for cpes, size, cycles in points]
        print(f"mean {statistics.mean(errors):.1%}, worst {max(errors):.1%}")
        self.assertLess(statistics.mean(errors), 0.08)
        self.assertLess(max(errors), 0.2)

    def test_pro_like_says_what_it_lacks(self) -> None:
        self.assertRegex(self.swsim("list").stdout, "pro-like .*register buses in place of its RMA")
        self.assertEqual(self.swsim("compare", "block.yaml", "--config", "pro-like").stderr.count("RMA"), 1)
        changed = ("--config", "pro-like", "--set", "cpe.ldm=64KiB")
        self.assertIn("in place of its RMA", self.result("run", "block.yaml", *changed)["notices"][0])
        self.assertEqual(self.result("run", "block.yaml", "--config", "sw26010-ddr4")["notices"], [])

    def test_each_chip_gives_its_own_sources(self) -> None:
        described = self.result("config", "--describe", "--config", "pro-like", "--set", "mesh.rows=4")["parameters"]
        sources = {p["key"]: f"{p['source']} {p['detail']}" for p in described}
        for key, pattern in (("clock", "^published .*sw_test"), ("cpe.ldm", "^published .*Guide"),
                             ("cpe.half_loads", "^assumed"), ("dma.reply", "^fitted .*sw_test"),
                             ("energy.dram.idd5", "^assumed DDR4"), ("mesh.rows", "^set ")):
            self.assertRegex(sources[key], pattern)

    def test_a_burst_that_exceeds_a_transaction_is_named(self) -> None:
        wide = ("--set", "memory.bus_width=128", "--set", "dma.width=10")
        burst, bottleneck = self.result("run", "relu.yaml", *wide)["notices"]
        self.assertRegex(burst, "burst of 1024 B exceeds a transaction of 128 B.* 12.5% .*memory.channels")
        self.assertRegex(bottleneck, "keys are memory.burst_length, dma.transaction")
        self.assertNotIn("memory.bus_width", bottleneck)
        self.assertIn("96 B does not divide", self.swsim("run", "block.yaml", "--set", "memory.bus_width=12").stderr)
        self.assertNotIn("a burst", self.swsim("run", "block.yaml", *wide, "--set", "memory.channels=8").stderr)
        self.assertIn("memory.bus_width with memory.channels",
                      self.swsim("run", "relu.yaml", "--set", "dma.width=10").stderr)

    def test_more_channels_do_not_mislead_the_compiler(self) -> None:
        self.write("relu.yaml", RELU.replace("16384", "2048"))
        for chip in ("sw26010", "sw26010-ddr4"):
            self.swsim("run", "relu.yaml", "--config", chip, "--save-schedule", "one.yaml")
            for channels in (2, 4):
                words = ("run", "relu.yaml", "--config", chip, "--set", f"memory.channels={channels}")
                own = self.result(*words)
                self.assertLess(own["cycles"], 1.1 * self.result(*words, "--schedule", "one.yaml")["cycles"], words)
                self.assertAlmostEqual(own["kernels"][0]["predicted_cycles"] / own["cycles"], 1, delta=0.25, msg=words)

    def test_a_sweep_tells_each_notice_once(self) -> None:
        self.write("relu.yaml", "dims: {unused: 1}\n" + RELU.replace("16384", "2048"))
        self.write("sweep.yaml", "workloads: relu.yaml\nset: {memory.data_rate: [2133 MT/s, 8000 MT/s, 16000 MT/s]}")
        for _ in ("run", "resumed"):
            done = self.swsim("sweep", "sweep.yaml", "-o", "out", "--json", "-")
            unused, bottleneck = json.loads(done.stdout)["notices"]
            self.assertIn("nothing uses", unused)
            self.assertRegex(bottleneck, r"data_rate=8000 MT/s \(and 1 more\): .*the bottleneck is dma_engine")
            self.assertEqual([done.stderr.count(text) for text in ("nothing uses", "bottleneck", bottleneck)], [1] * 3)

    def test_a_notice_names_what_holds_a_better_part_back(self) -> None:
        def notices(*words: str) -> str:
            return "".join(line for line in self.swsim(*words).stderr.splitlines() if "bottleneck" in line)

        faster = ("--set", "memory.data_rate=17064MT/s")
        self.write("faster.yaml", "memory: {data_rate: 17064 MT/s}")
        for words in (("run", "relu.yaml", *faster), ("compare", "relu.yaml", "--config", "faster.yaml")):
            self.assertRegex(notices(*words), "from memory.data_rate .*the bottleneck is dma_engine .*dma.width")
        self.assertIn("dma_engine", self.result("run", "relu.yaml", *faster)["notices"][-1])
        self.assertRegex(notices("run", "relu.yaml", "--config", "pro-like", "--set", "cpe.vector_lanes=16"),
                         r"from cpe.vector_lanes \([^)]*\): the bottleneck is dram .*memory.data_rate")
        for options in ((), ("--config", "sw26010-hbm2"), ("--set", "memory.data_rate=800MT/s"),
                        (*faster, "--set", "dma.width=10")):
            self.assertEqual(notices("run", "relu.yaml", *options), "", options)


if __name__ == "__main__":
    unittest.main()
