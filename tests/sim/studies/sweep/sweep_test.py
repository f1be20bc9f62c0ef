"""What a sweep runs, and what its table holds."""

import json
import os
import unittest

from command_case import BLOCK, FAULTY_TRACE, HOSTILE, SOURCE, CommandCase, hostile_workload


class Sweep(CommandCase):
    def sweep(self, text: str, status: int = 0) -> list[dict[str, str]]:
        self.write("sweep.yaml", text)
        self.summary = self.swsim("sweep", "sweep.yaml", "-o", "out", status=status).stdout
        return self.rows("out")

    def test_rows_are_the_product_in_order_and_agree_with_run(self) -> None:
        rows = self.sweep("""
set: {cpe.ldm: [32 KiB, 64KB], memory: {data_rate: 1066 MT/s}}
together:
  - {mesh.rows: 4, mesh.columns: 4, core_groups: 16}
  - {core_groups: 2}
fusion: [none, primitive]
workloads: [block.yaml]
""")
        self.assertEqual(list(rows[0])[:9], ["workload", "fusion", "cpe.ldm", "memory.data_rate", "mesh.rows",
                                             "mesh.columns", "core_groups", "status", "error"])
        self.assertEqual([list(row.values())[1:8] for row in rows],
                         [[fusion, ldm, "1066000000", side, side, groups, "ok"]
                          for fusion in ("none", "primitive") for ldm in ("32768", "65536")
                          for side, groups in (("4", "16"), ("8", "2"))])
        run = self.result("run", "block.yaml", "--fusion", "none", "--set", "cpe.ldm=32KiB", "--set", "core_groups=2",
                          "--set", "memory.data_rate=1066MT/s")
        scalars = {key: value for key, value in run.items() if not isinstance(value, (dict, list))}
        self.assertEqual({key: type(value)(rows[1][key]) for key, value in scalars.items()}, scalars)
        self.assertIn({**run, "status": "ok", "error": ""},
                      [json.loads(path.read_text()) for path in (self.folder / "out/points").iterdir()])

    def test_every_list_reaches_its_points(self) -> None:
        self.write("sub/net.yaml", BLOCK)
        self.write("sub/small.yaml", "extends: sw26010\ncore_groups: 1\n")
        self.write("sub/plan.yaml", "groups: [{nodes: [y]}]\n")
        self.write("sub/sweep.yaml", """
workloads: net.yaml
config: [sw26010, small.yaml]
schedule: [null, plan.yaml]
batch: [2]
dtype: [f64]
mode: [exact]
dims: {size: [5]}
check: true
""")
        self.swsim("sweep", "sub/sweep.yaml", "-o", "out")
        keys = "config schedule peak_gflops launches batch dtype mode size macs check.passed".split()
        self.assertEqual([[row[key] for key in keys] for row in self.rows("out")],
                         [[config, schedule, peak, launches, "2", "f64", "exact", "5", "5184", "true"]
                          for config, peak in (("sw26010", "2969.6"), ("small.yaml", "742.4"))
                          for schedule, launches in (("", "1"), ("plan.yaml", "2"))])

    def test_an_empty_entry_of_together_is_the_unchanged_chip(self) -> None:
        self.write("small.yaml", "extends: sw26010\ncore_groups: 1\n")
        rows = self.sweep("together: [{}, {cpe.ldm: 8 KiB, fusion: none}, {config: small.yaml}]\nworkloads: block.yaml")
        self.assertEqual([[row[key] for key in ("fusion", "cpe.ldm", "config")] for row in rows],
                         [["primitive", "65536", "sw26010"], ["none", "8192", "sw26010"],
                          ["primitive", "65536", "small.yaml"]])
        self.assertEqual(int(rows[0]["cycles"]), self.result("run", "block.yaml")["cycles"])

    def test_limits_and_fronts_judge_finished_points(self) -> None:
        text = "workloads: [block.yaml, conv-relu]\nfusion: [none, primitive]\nbatch: {from: 1, to: 4, times: 2}\n"
        plain = self.sweep(text)
        self.assertNotIn("pareto", plain[0])
        for unfused, fused in zip(plain[:3], plain[3:]):
            self.assertAlmostEqual(float(fused["speedup"]), int(unfused["cycles"]) / int(fused["cycles"]))

        # A larger batch takes longer and does more a second, and fusion is better in both.
        rows = self.sweep(text + "limits: {Batch: 2}\npareto: [seconds, gflops]")
        self.assertIn("8 ok, 4 over a limit, 0 infeasible, 0 failed; 12 already done", self.summary)
        self.assertEqual([row["status"] for row in rows], ["ok", "ok", "over_limit"] * 4)
        self.assertEqual(rows[2]["error"], "batch is 4, over the limit of 2")
        self.assertEqual([row["speedup"] for row in rows], [row["speedup"] for row in plain])
        self.assertEqual([row["pareto"] == "true" for row in rows], [False, False, False, True, True, False] * 2)
        rows = self.sweep(text + "pareto: {seconds: max}")
        self.assertEqual([row["pareto"] for row in rows], ["false", "false", "true", "false", "false", "false"] * 2)

    def test_a_dimension_applies_to_the_workloads_that_have_it(self) -> None:
        rows = self.sweep("workloads: [block.yaml, conv-relu]\ndims: {size: [5, 6]}")
        self.assertEqual([row["macs"] for row in rows], ["2592", "4608", "1179648", "1179648"])

    def test_workloads_of_every_kind(self) -> None:
        self.write("in/layers.csv", "Layer, M, N, K\nfirst, 8, 16, 4\n")
        self.write("in/triad.yaml", "stream: {kernel: triad, elements: n, mapping: dma}")
        self.write("in/exchange.yaml", "collective: {kind: all2all, over: row, bytes: 64, plan: direct}")
        self.write("in/sparse.yaml", "mttkrp: {tensor: x.tns, rank: 2, mode: 1, mapping: dma}")
        self.write("in/als.yaml", "cp_als: {tensor: x.tns, rank: 1, tolerance: 1e-2}")
        text = """
workloads: [in/layers.csv, in/triad.yaml, in/exchange.yaml, in/sparse.yaml, in/als.yaml]
dims: {n: [1000]}
check: true
"""
        for value, reused in ((1, 0), (5, 3)):
            self.write("in/x.tns", f"1 1 1 {value}\n2 2 1 2\n2 1 2 3\n")
            rows = self.sweep(text)
            self.assertEqual([(row["check.passed"], row["mode"]) for row in rows], [("true", "fast")] * 5)
            self.assertIn(f"; {reused} already done", self.summary)
        self.assertEqual([row["fit"] != "" for row in rows], [False] * 4 + [True])

    def test_infeasible_is_no_failure(self) -> None:
        self.write("wide.yaml", "inputs: {x: [1, 2, 32, 32]}\nweights: {w: [2, 2, 31, 31]}\n"
                                "ops: [{op: Conv, inputs: [x, w], output: wide}]")
        rows = self.sweep("workloads: [wide.yaml]\nset: {cpe.ldm: [256, 64 KiB]}")
        self.assertEqual([(row["status"], row["cycles"] == "") for row in rows], [("infeasible", True), ("ok", False)])
        self.assertIn("LDM", rows[0]["error"])

    def test_a_failed_point_is_recorded_and_the_rest_go_on(self) -> None:
        self.write("bad.trace", FAULTY_TRACE)
        rows = self.sweep("workloads: [bad.trace, block.yaml]", status=1)
        self.assertEqual([row["status"] for row in rows], ["failed", "ok"])
        self.assertIn("bad.trace:2", rows[0]["error"])
        self.swsim("sweep", str(self.folder / "sweep.yaml"), "-o", str(self.folder / "again"), status=1, cwd=SOURCE)
        self.assertEqual(self.read("again/results.csv"), self.read("out/results.csv"))

    def test_a_rerun_does_only_what_is_missing_or_changed(self) -> None:
        self.write("other.yaml", BLOCK)
        text = "workloads: [block.yaml, other.yaml]\nset: {cpe.ldm: [32 KiB, 64 KiB]}"
        first = self.sweep(text)
        os.utime(self.folder / "block.yaml", (0, 0))
        self.assertEqual(self.sweep(text.replace("32 KiB", "32768")), first)
        self.assertIn("4 already done", self.summary)

        damaged, removed, *_ = (self.folder / "out/points").iterdir()
        damaged.write_text(damaged.read_text()[:100])
        removed.unlink()
        self.assertEqual(self.sweep(text), first)
        self.assertIn("2 already done", self.summary)

        self.write("other.yaml", BLOCK.replace("12", "13"))
        changed = self.sweep(text)
        self.assertIn("2 already done", self.summary)
        self.assertEqual([row["macs"] for row in changed], ["28800", "28800", "34848", "34848"])

    def test_external_weights_are_part_of_the_key(self) -> None:
        def field(number: int, value: "int | bytes") -> bytes:
            if isinstance(value, int):
                return bytes([number << 3, value])
            return bytes([number << 3 | 2, len(value)]) + value

        vector = field(2, field(1, field(1, 1) + field(2, field(1, field(1, 4)))))
        node = field(1, b"x") + field(1, b"w") + field(2, b"y") + field(4, b"Mul")
        weight = (field(1, 4) + field(2, 1) + field(8, b"w") + field(14, 1)
                  + field(13, field(1, b"location") + field(2, b"w.bin")))
        graph = field(1, node) + field(5, weight)
        graph += field(11, field(1, b"x") + vector) + field(12, field(1, b"y") + vector)
        (self.folder / "model.onnx").write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 13)))
        for contents, reused in ((b"\0\0\x80?", 0), (b"\0\0\x80?", 1), (b"\0\0\0@", 0)):
            (self.folder / "w.bin").write_bytes(contents * 4)
            self.sweep("workloads: [model.onnx]")
            self.assertIn(f"1 ok, 0 infeasible, 0 failed; {reused} already done", self.summary)

    def test_the_whole_file_is_checked_first(self) -> None:
        self.write("broken.yaml", BLOCK.replace("Relu", "Rellu"))
        start = "workloads: [block.yaml]\n"
        many = str(list(range(1, 51)))
        for text, *parts in [
            ("workloads: [block.yaml, absent.onnx]", "sweep.yaml:1", "absent.onnx"),
            ("workloads: [block.yaml, broken.yaml]", "broken.yaml:7", "Rellu"),
            (start + "set:\n  cpe.lmd: [1]", "sweep.yaml:3", "cpe.ldm"),
            (start + "set:\n  cpe.ldm: [64 KiB, lots]", "sweep.yaml:3", "lots"),
            (start + "dims: {sise: [5]}", "sweep.yaml:2", "'size'"),
            (start + "dims: {size: [12, 1]}", "block.yaml:5"),
            (start + "limits: {secnds: 1}", "sweep.yaml:2", "'seconds'"),
            (start + "pareto: [seconds, bottleneck]", "sweep.yaml:2", "'bottleneck'"),
            (start + "config: [absent.yaml]", "sweep.yaml:2", "absent.yaml"),
            (start + "schedule: [absent.yaml]", "sweep.yaml:2", "absent.yaml"),
            (start + f"batch: {many}\ndims: {{size: {many}}}\nset: {{mesh.latency: {many}}}", "125000", "100000"),
        ]:
            with self.subTest(text):
                self.write("sweep.yaml", text)
                self.refused(["sweep", "sweep.yaml", "-o", "out"], *parts)
                self.assertFalse((self.folder / "out").exists())

    def test_an_untidy_file_gives_the_clean_table(self) -> None:
        clean = self.sweep("workloads: [block.yaml]\nfusion: [none]\nset: {cpe.ldm: [32 KiB]}\n")
        untidy = "\ufeff# A title\r\nWorkloads: [block.yaml]\r\n\r\nFUSION: [None]\r\nSet: {CPE.LDM: [32\u00a0kib]}\r\n"
        self.assertEqual(self.sweep(untidy), clean)

    def test_hostile_names_stay_text(self) -> None:
        name = HOSTILE.replace("/", "") + ".yaml"
        self.write(name, hostile_workload())
        [row] = self.sweep(f"workloads: [{json.dumps(name)}]")
        self.assertEqual((row["workload"], row["status"]), ("'" + name, "ok"))
        self.assertRegex(os.listdir(self.folder / "out/points")[0], r"^[\w-]+\.json$")


if __name__ == "__main__":
    unittest.main()
