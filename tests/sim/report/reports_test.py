"""What each kind of page says, in a real browser."""

import json
import unittest
from pathlib import Path

from command_case import HOSTILE, SWSIM, hostile_workload
from page_case import PageCase


class Pages(PageCase):
    def test_run(self) -> None:
        charts = self.show("run", "block.yaml", "--check")
        self.assertEqual(list(charts),
                         ["Where the cycles go", "Where the energy goes", "Utilisation", "Roofline", "Time per kernel"])
        run = self.result("run", "block.yaml")
        self.assertEqual(charts["Utilisation"], sum(share > 0 for share in run["utilisation"].values()))
        for name in run["statistics"]:
            self.assertIn(name, self.text())
        self.assertEqual(charts["Roofline"], 1)
        [kernel] = self.table("Kernels")
        self.assertEqual((kernel["Bottleneck"].split()[0], kernel["Predicted bound"]),
                         (run["kernels"][0]["bottleneck"], run["kernels"][0]["bound"]))
        self.assertNotIn("Bound", kernel)
        self.assertIn(f"{run['cycles']:,} cycles", self.text())

    def test_an_athread_program_and_its_profile(self) -> None:
        if not (Path(SWSIM).parent / "athread/swsim-slave-cc").exists():
            self.skip("swsim was built without LLVM")
        self.write("<img src=x>.s", ".globl f\nf: vmad $1,$1,$1,$1\nvmad $1,$1,$1,$1\nret\n")
        self.write("host.c", "#include <athread.h>\nvoid slave_f();"
                   "int main() { athread_init(); athread_spawn(f, 0); athread_join(); }")
        self.swsim("athread", "--", "sw5cc", "host.c", "<img src=x>.s")
        self.assertIn("The hottest source lines", self.show("athread", "./a.out"))
        for words in ("Slave functions", "<img src=x>.s:3", "dependency", "Host, estimated"):
            self.assertIn(words, self.text())

    def test_compare_on_another_mesh(self) -> None:
        charts = self.show("compare", "block.yaml", "--set", "mesh.rows=2", "--set", "core_groups=3")
        self.assertEqual([charts[title] for title in ("Speed-up per fused group", "Roofline")], [1, 3])
        self.assertIn("sw26010 with core_groups 3, mesh.rows 2", self.text())
        self.assertEqual([row["Fusion"] for row in self.table("Levels")], ["none", "operator", "primitive"])

    def test_energy_by_part_and_what_fusion_saves(self) -> None:
        runs = self.result("compare", "block.yaml")["runs"]
        self.open("compare", "block.yaml")
        unfused, fused = (runs[level]["joules_static"] * 1e3 for level in ("none", "primitive"))
        for title, millijoules in (("Where the energy goes", fused), ("Energy that fusion saves", unfused - fused)):
            tips = self.in_section(title, "all('.values path').map(bar => bar.ariaLabel).join()")
            self.assertRegex(tips, rf"primitive\sstatic: {millijoules:.4g} mJ")

    def test_a_training_step_is_split_by_phase(self) -> None:
        words = ["block.yaml", "--train", "--loss=mse", "--batch=2"]
        run = self.result("run", *words)
        phases = len({kernel["phase"] for kernel in run["kernels"]})
        for command, bars in (("run", phases), ("compare", 3 * 3)):
            self.assertEqual(self.open(command, *words)["Time by phase"], bars)
            tips = self.in_section("Time by phase", "all('.values path').map(bar => bar.ariaLabel).join()")
            backward = sum(kernel["cycles"] for kernel in run["kernels"] if kernel["phase"] == "backward")
            self.assertRegex(tips, rf"primitive\sbackward: {backward / run['config']['clock'] * 1e6:.4g} µs")
            for part in ("one training step, loss mse, optimizer sgd", "Samples a second", "Peak memory"):
                self.assertIn(part, self.text())

    def test_a_short_group_with_the_largest_gain_is_shown_and_sorts_first(self) -> None:
        """Twenty-one products each take longer than the two nodes before them, and gain nothing."""
        ops = ["{op: Relu, inputs: [x], output: s}", "{op: Neg, inputs: [s], output: t0}",
               *(f"{{op: MatMul, inputs: [t{i}, w], output: t{i + 1}}}" for i in range(21))]
        self.write("long.yaml", f"inputs: {{x: [64, 512]}}\nweights: {{w: [512, 512]}}\nops: [{', '.join(ops)}]")
        words = ["compare", "long.yaml", "--set=core_groups=1", *(f"--cut=t{i}" for i in range(21))]
        groups = self.result(*words)["gains"]["primitive"]["groups"]
        best = max(groups, key=lambda group: float(group["base_cycles"] / group["fused_cycles"]))
        self.assertEqual(best, min(groups, key=lambda group: int(group["base_cycles"])))
        self.open(*words)
        gain = f"{best['base_cycles'] / best['fused_cycles']:.2f}×"
        self.assertIn(gain, self.chart_texts("Speed-up per fused group"))
        rows = self.table("Fused groups", sort_by="Speed-up")
        self.assertEqual((rows[0]["Speed-up"], sum(row["Fusion"] == "primitive" for row in rows)), (gain, len(groups)))
        self.assertEqual(self.table("Fused groups", sort_by="Speed-up")[-1]["Speed-up"], gain)

    def test_workloads_without_products_or_launches(self) -> None:
        for node in ("op: Relu", "op: Identity"):
            self.write("plain.yaml", f"inputs: {{x: [8]}}\nops: [{{{node}, inputs: [x], output: y}}]")
            for command in ("run", "compare"):
                self.assertNotIn("Roofline", self.show(command, "plain.yaml"))

    def test_sweep(self) -> None:
        self.write("sweep.yaml", """
workloads: [block.yaml]
fusion: [none, primitive]
set: {cpe.ldm: [8 KiB, 16 KiB, 32 KiB]}
together: [{core_groups: 1, mesh.rows: 4}, {core_groups: 2}]
""")
        self.assertEqual(list(self.show("sweep", "sweep.yaml", "-o", "out")),
                         [f"{what} over {key}" for key in ("cpe.ldm", "core_groups")
                          for what in ("Gain from fusion", "Results")])
        self.assertIn("Moving with core_groups: mesh.rows 4, 8.", self.text())

    def test_ranges(self) -> None:
        self.write("own.yaml", "widening: 1.5\nmembers: [{mpe.launch: 9000}]")  # made up
        self.write("sweep.yaml", "workloads: block.yaml\nfusion: [none, primitive]\nbatch: [1, 2]")
        gain = self.result("compare", "block.yaml", "--ensemble=own.yaml")["gains"]["primitive"]
        shown = "{:.2f}× to {:.2f}×".format(*gain["speedup_range"])
        self.show("run", "block.yaml", "--ensemble=own.yaml")
        self.assertRegex(self.text(), r"range [\d.]+ to [\d.]+ µs")
        self.show("compare", "block.yaml", "--ensemble=own.yaml", "--free-launches")
        for part in (shown, "same plan", "recompiled"):
            self.assertIn(part, self.text())
        self.open("sweep", "sweep.yaml", "-o", "out", "--ensemble=own.yaml")
        self.assertIn(shown, self.text())
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('.band > path[d]').length"), 1 + 2)

    def test_sensitivity(self) -> None:
        only = ["--only=mpe.launch", "--only=mpe.join", "--only=mpe.misses"]
        self.assertEqual(self.show("sensitivity", "block.yaml", *only), {"Time": 4, "Speed-up": 4})
        self.assertIn("mpe.misses", self.text())
        self.assertEqual(self.show("sensitivity", "block.yaml", "--only=mpe.join", "--set=mpe.join=1"), {})

    def test_validate(self) -> None:
        self.write("relu.csv", "elements,runs,median_seconds\n100000,1,0.0001\n400000,1,0.0002\n")  # made up
        [measured] = self.result("validate", "relu.csv")["sets"]
        self.assertEqual(self.show("validate", "relu.csv"), {"Mean error": 1, measured["name"]: 2})

    def test_validate_on_a_chip_that_cannot_run_a_set(self) -> None:
        self.write("relu.csv", "elements,runs,median_seconds\n100000,1,0.0001\n400000,1,0.002\n")  # made up
        [relu] = self.result("validate", "relu.csv")["sets"]
        worst = max((abs(point["simulated"] / point["measured"] - 1), point["label"]) for point in relu["points"])[1]
        self.assertIn(f"%   {worst}\n", self.swsim("validate", "relu.csv").stdout)
        self.show("validate", "relu.csv")
        self.assertEqual(self.table("Sets")[0]["Worst point"], worst)

        words = ["validate", "relu.csv", "--set=cpe.ldm=256"]
        [empty] = self.result(*words)["sets"]
        self.assertEqual((empty["mean_error"], empty["worst_error"], len(empty["skipped"])), (None, None, 2))
        self.assertEqual(self.show(*words), {})
        for text in (self.swsim(*words).stdout, self.text()):
            self.assertIn("sw26010 with cpe.ldm 256 B", text)
            self.assertIn("do not fit this chip: 2", text)
            self.assertNotIn("0.0%", text)

    def test_hostile_names_stay_text(self) -> None:
        name = HOSTILE.replace("/", "") + ".yaml"
        self.write(name, hostile_workload())
        self.write("sweep.yaml", f"workloads: [{json.dumps(name)}, block.yaml]\nfusion: [none, primitive]")
        for words, shown in ((["run", name, "--fusion=none"], HOSTILE), (["compare", name], HOSTILE),
                             (["sweep", "sweep.yaml", "-o", "out"], name)):
            self.show(*words)
            self.assertIn(shown, self.text())
            self.assertEqual(self.browser.evaluate("[window.hacked, document.images.length]"), [None, 0])


if __name__ == "__main__":
    unittest.main()
