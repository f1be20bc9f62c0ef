"""The commands, options and result keys that users' scripts depend on."""

import ast
import json
import struct
import unittest
from pathlib import Path

from command_case import BLOCK, BLOCK_MACS, FAULTY_TRACE, HOSTILE, LEVELS, CommandCase, hostile_workload

RESULT_KEYS = """format workload fusion batch dtype mode cycles seconds macs gflops peak_gflops
    peak_dram_bytes_per_second instructions launches dram_read_bytes dram_write_bytes ldm_peak_bytes kernels config
    version""".split()


def save_npy(path: Path, shape: tuple[int, ...], values: list[float]) -> None:
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(117).encode() + b"\n"
    path.write_bytes(b"\x93NUMPY\1\0" + struct.pack(f"<H118s{len(values)}f", 118, header, *values))


def load_npy(path: Path) -> tuple[tuple[int, ...], list[float]]:
    data = path.read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    return ast.literal_eval(data[10:start].decode())["shape"], [v for v, in struct.iter_unpack("<f", data[start:])]


class Run(CommandCase):
    def test_result_keys_agree_with_each_other(self) -> None:
        run = self.result("run", "block.yaml", "--fusion", "none")
        self.assertLessEqual(set(RESULT_KEYS), set(run))
        self.assertEqual([run[key] for key in RESULT_KEYS[:6]], [1, "block.yaml", "none", 1, "f32", "fast"])
        self.assertEqual(run["macs"], BLOCK_MACS)
        self.assertAlmostEqual(run["seconds"] * 1.45e9 / run["cycles"], 1, places=12)
        self.assertAlmostEqual(run["gflops"], 2 * BLOCK_MACS / run["seconds"] / 1e9, places=10)
        self.assertEqual(run["peak_gflops"], 2969.6)
        self.assertEqual(sum(value for key, value in run.items() if key.startswith("cycles_")), run["cycles"])
        self.assertEqual([kernel["ops"] for kernel in run["kernels"]], [["Conv"], ["BatchNormalization"], ["Relu"]])
        self.assertEqual(run["launches"], 3)
        for key in ("cycles", "macs", "instructions", "dram_read_bytes", "dram_write_bytes"):
            self.assertEqual(sum(kernel[key] for kernel in run["kernels"]), run[key], key)
        for kernel in run["kernels"]:
            self.assertEqual(sum(kernel["breakdown"].values()), kernel["cycles"])
            self.assertGreater(kernel["predicted_cycles"], 0)

    def test_options_reach_the_run(self) -> None:
        run = self.result("run", "block.yaml", "--batch", "3", "--dim", "size=7", "--dtype", "F64", "--mode=exact",
                          "--set", "core_groups=2", "--set", "cpe.ldm=32KB")
        self.assertEqual([run[key] for key in ("batch", "dtype", "mode", "fusion")], [3, "f64", "exact", "primitive"])
        self.assertEqual(run["macs"], 3 * 8 * 5 * 5 * 36)
        self.assertEqual((run["config"]["core_groups"], run["config"]["cpe"]["ldm"]), (2, 32768))
        self.assertEqual(len(run["cpe_compute_cycles"]), 128)

    def test_equal_inputs_give_identical_files(self) -> None:
        for name in "ab":
            self.swsim("run", "block.yaml", "--check", "--json", f"{name}.json", "--html", f"{name}.html",
                       "--timeline", f"{name}.timeline", "--save-schedule", f"{name}.yaml")
        for kind in ("json", "html", "timeline", "yaml"):
            self.assertEqual(self.read(f"a.{kind}"), self.read(f"b.{kind}"), kind)

    def test_a_configuration_from_a_result_or_from_config_repeats_the_run(self) -> None:
        changes = ["--set", "mesh.rows=4", "--set", "memory.data_rate=1066MT/s"]
        first = self.result("run", "block.yaml", *changes)
        self.write("from_result.yaml", json.dumps(first["config"]))
        self.write("from_command.yaml", self.swsim("config", *changes).stdout)
        for name in ("from_result.yaml", "from_command.yaml"):
            self.assertEqual(self.result("run", "block.yaml", "--config", name), first)

    def test_check_keeps_the_cycles_and_tells_of_random_values(self) -> None:
        done = self.swsim("run", "block.yaml", "--check", "--json", "-")
        run = json.loads(done.stdout)
        self.assertTrue(run["check"]["passed"])
        self.assertLess(run["check"]["max_error"], 1e-4)
        self.assertIn("random", done.stderr)
        self.assertEqual(run["cycles"], self.result("run", "block.yaml")["cycles"])

    def test_inputs_go_through_the_chip_to_the_outputs(self) -> None:
        self.write("relu.yaml", "inputs: {x: [2, 2]}\nops: [{op: Relu, inputs: [x], output: y}]")
        save_npy(self.folder / "x.npy", (2, 2), [-1, 2, -3, 4.5])
        self.swsim("run", "relu.yaml", "--input", "x=x.npy", "--outputs", "new/folder")
        self.assertEqual(load_npy(self.folder / "new/folder/0.npy"), ((2, 2), [0, 2, 0, 4.5]))
        save_npy(self.folder / "x.npy", (2, 2), [-1, -2, -3, -4])
        self.assertIn("all zero", self.swsim("run", "relu.yaml", "--input", "x=x.npy", "--check").stderr)

    def test_a_trace_replays_to_the_same_cycles(self) -> None:
        for level in LEVELS:
            planned = self.result("compile", "block.yaml", "--fusion", level, "-o", "block.trace")
            replayed, direct = self.result("run", "block.trace"), self.result("run", "block.yaml", "--fusion", level)
            for key in ("cycles", "instructions", "launches", "dram_read_bytes"):
                self.assertEqual(replayed[key], direct[key], key)
            self.assertEqual(*([k["predicted_cycles"] for k in result["kernels"]] for result in (planned, direct)))

    def test_a_fault_exits_1_with_its_line(self) -> None:
        self.write("bad.trace", FAULTY_TRACE)
        self.assertIn("bad.trace:2", self.swsim("run", "bad.trace", "--json", "out.json", status=1).stderr)
        self.assertFalse((self.folder / "out.json").exists())

    def test_a_graph_without_a_launch_takes_no_time(self) -> None:
        self.write("view.yaml", "inputs: {x: [2, 6]}\nops: [{op: Reshape, inputs: [x], shape: [3, 4], output: y}]")
        both = self.result("compare", "view.yaml", "--check")
        self.assertEqual([(run["cycles"], run["gflops"]) for run in both["runs"].values()], [(0, 0)] * 3)
        self.assertEqual(both["gains"]["primitive"]["speedup"], 1)

    def test_untidy_text_gives_the_clean_result(self) -> None:
        clean = self.result("run", "block.yaml")
        self.write("block.yaml", "\ufeff" + BLOCK.replace("\n", "\r\n\r\n"))
        self.assertEqual(self.result("run", "block.yaml"), clean)


class Explain(CommandCase):
    def test_a_cut_is_obeyed_and_explained(self) -> None:
        self.assertEqual(self.result("run", "block.yaml")["launches"], 1)
        run = self.result("run", "block.yaml", "--cut", "n", "--explain")
        self.assertEqual([kernel["nodes"] for kernel in run["kernels"]], [["c", "n"], ["y"]])
        self.assertTrue(all(k["reasons"] and k["bound"] and k["ldm_bytes"] for k in run["kernels"]))
        [boundary] = run["boundaries"]
        self.assertEqual((boundary["tensor"], boundary["consumer"]), ("n", "y"))
        text = self.swsim("run", "block.yaml", "--cut", "n", "--explain").stdout
        for part in ("c (Conv)", "tile", "LDM", "bound", "simulated", "predicted", boundary["reason"]):
            self.assertIn(part, text)

    def test_a_saved_schedule_repeats_the_run_whatever_the_names(self) -> None:
        self.write("odd.yaml", hostile_workload())
        first = self.result("run", "odd.yaml", "--cut", HOSTILE, "--save-schedule", "plan.yaml")
        self.assertEqual([kernel["nodes"] for kernel in first["kernels"]], [[HOSTILE], ["y"]])
        self.assertEqual(self.result("run", "odd.yaml", "--schedule", "plan.yaml")["kernels"], first["kernels"])

    def test_a_partial_schedule_is_obeyed_though_slower(self) -> None:
        self.write("plan.yaml", "groups:\n  - nodes: [y]\n")
        run = self.result("run", "block.yaml", "--schedule", "plan.yaml")
        self.assertEqual(run["kernels"][-1]["nodes"], ["y"])
        self.assertGreater(run["cycles"], self.result("run", "block.yaml")["cycles"])


class Compare(CommandCase):
    def test_each_level_is_that_of_run_and_the_gain_adds_up(self) -> None:
        both = self.result("compare", "block.yaml")
        self.assertEqual(both, self.result("compare", "block.yaml", "-j", "1"))
        self.assertEqual(list(both["runs"]), LEVELS)
        for level in LEVELS:
            self.assertEqual(both["runs"][level], self.result("run", "block.yaml", "--fusion", level))
        none, fused, gain = both["runs"]["none"], both["runs"]["primitive"], both["gains"]["primitive"]
        self.assertEqual(sum(gain["split"].values()), none["cycles"] - fused["cycles"])
        self.assertEqual(gain["split"]["folded_normalisation"], none["kernels"][1]["cycles"])
        self.assertEqual(gain["split"]["launches"], none["kernels"][2]["breakdown"]["launch"])
        self.assertAlmostEqual(gain["speedup"], none["cycles"] / fused["cycles"])

    def test_the_table_has_every_figure(self) -> None:
        text = self.swsim("compare", "block.yaml").stdout
        for part in (*LEVELS, "28,800 MACs", "Time", "Speed-up", "without launch cost", "GFLOPS", "DRAM read",
                     "Where the cycles went", "folded normalisation"):
            self.assertIn(part, text)


class Information(CommandCase):
    def test_list_names_what_is_built_in(self) -> None:
        text = self.swsim("list").stdout
        for part in ("resnet50", "sw26010", "Softmax"):
            self.assertIn(part, text)

    def test_every_command_has_help(self) -> None:
        overview = self.swsim("--help").stdout
        for command in ("run", "compare", "compile", "validate", "sweep", "config", "list"):
            self.assertIn(f"  {command} ", overview)
            self.assertIn(f"Usage: swsim {command}", self.swsim(command, "--help").stdout)
        self.assertEqual(self.swsim("--version").stdout, f"swsim {self.result('run', 'block.yaml')['version']}\n")


if __name__ == "__main__":
    unittest.main()
