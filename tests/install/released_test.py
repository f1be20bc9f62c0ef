"""Everything that release e100a99 wrote still opens and computes the same. Cycles may have been corrected."""

import array
import json
import re
import shutil
import unittest
from typing import Any

from command_case import CommandCase

# For each trace: its type, and what the release gives for fingerprint() of its last array after with_data().
TRACES = {"block": ("f32", 3163649.7157), "softmax": ("f32", 37614.702288), "allreduce": ("f64", 1219049.9688)}
# Results that no correction of the timing changes.
FIXED = ["format", "workload", "fusion", "batch", "dtype", "mode", "macs", "peak_gflops"]


def with_data(trace: str, dtype: str) -> str:
    """The traces were saved with empty arrays, whose results prove little. This fills all but the last."""
    def fill(declaration: "re.Match[str]") -> str:
        count = int(declaration[1]) // (4 if dtype == "f32" else 8)
        values = [str((index * index + count) % 101 / 64 - 0.75) for index in range(count)]
        return declaration[0] + "".join(f"data {dtype} {' '.join(values[at:at + 64])}\n" for at in range(0, count, 64))
    return re.sub(r"(?m)^array \S+ bytes=(\d+)\n(?=array)", fill, trace)


def fingerprint(npy: bytes, dtype: str) -> float:
    values = array.array("f" if dtype == "f32" else "d", npy[npy.index(b"\n", 10) + 1:])
    return sum(abs(value) * (index % 97 + 1) for index, value in enumerate(values))


def keys(value: Any, path: str = "") -> set[str]:
    """The path to every member. A tile's members depend on the plan that was chosen."""
    if isinstance(value, list):
        return {key for element in value for key in keys(element, path + "[]")}
    if isinstance(value, dict) and not path.endswith(".tile"):
        return {path}.union(*(keys(member, f"{path}.{name}") for name, member in value.items()))
    return {path}


def flags(help_text: str) -> set[str]:
    return set(re.findall(r"(?m)(?:^  |\[ )(--?[a-z][\w-]*)", help_text))


def names(listing: str) -> set[tuple[str, str]]:
    """Each name of `swsim list`, with its heading."""
    found: set[tuple[str, str]] = set()
    for heading, body in re.findall(r"(?m)^(\w.*)\n((?: .*\n)+)", listing):
        words = body.split() if heading == "Operators" else [line.split()[0] for line in body.splitlines()]
        found.update((heading, word) for word in words)
    return found


class Released(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(self.shared("released/e100a99"), self.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for folder in self.folder.glob("**/"):
            folder.chmod(0o700)

    def assert_keeps(self, now: set[Any], released: set[Any], at_least: int) -> None:
        self.assertGreaterEqual(len(released), at_least)
        self.assertEqual(released - now, set())

    def test_every_file_is_covered_here_or_by_the_install_test(self) -> None:
        self.assertEqual({path.name for path in self.folder.iterdir()},
                         {"block.yaml", "config.yaml", "schedule.yaml", "plan.json", "meaning.trace", "meaning.npy",
                          "run.json", "compare.json", "help.txt", "list.txt", "sweep.yaml", "sweep", "program",
                          *(f"{name}.trace" for name in TRACES)})

    def test_the_configuration_keeps_its_values(self) -> None:
        def check(now: Any, released: Any, path: str) -> None:
            if not isinstance(released, dict):
                return self.assertEqual(now, released, path)
            for name, value in released.items():
                self.assertIn(name, now, path)
                check(now[name], value, f"{path}.{name}")
        check(self.result("config", "--config", "config.yaml"), json.loads(self.read("run.json"))["config"], "")
        self.assertTrue(self.result("run", "block.yaml", "--config", "config.yaml", "--check")["check"]["passed"])

    def test_the_schedule_is_obeyed(self) -> None:
        [released] = json.loads(self.read("run.json"))["kernels"]
        run = self.result("run", "block.yaml", "--schedule", "schedule.yaml", "--check")
        self.assertTrue(run["check"]["passed"])
        [kernel] = run["kernels"]
        self.assertEqual(kernel["nodes"], released["nodes"])
        self.assertLessEqual(released["tile"].items(), kernel["tile"].items())

    def test_a_run_keeps_its_keys(self) -> None:
        released = json.loads(self.read("run.json"))
        run = self.result("run", "block.yaml", "--check", "--explain", "--schedule", "schedule.yaml")
        self.assert_keeps(keys(run), keys(released), 100)
        self.assertEqual([run[key] for key in FIXED], [released[key] for key in FIXED])

    def test_a_comparison_keeps_its_keys(self) -> None:
        released = json.loads(self.read("compare.json"))
        comparison = self.result("compare", "block.yaml")
        self.assert_keeps(keys(comparison), keys(released), 300)
        for level, run in released["runs"].items():
            self.assertEqual([comparison["runs"][level][key] for key in FIXED], [run[key] for key in FIXED])

    def test_the_plan_delivers(self) -> None:
        self.assertIn("nodes 8, steps 4, chunks 1, hops 128", self.swsim("plan", "check", "plan.json").stdout)
        self.write("planned.yaml", "collective: {kind: all2all, over: row, bytes: 1000, plan: plan.json}\n")
        run = self.result("run", "planned.yaml", "--check")
        self.assertEqual((run["check"]["passed"], run["plan"], run["plan_steps"]), (True, "file", 4))

    def test_the_instructions_keep_their_meaning(self) -> None:
        for mode in ["fast", "exact"]:
            self.swsim("run", "meaning.trace", "--mode", mode, "--outputs", mode)
            self.assertEqual((self.folder / mode / "1.npy").read_bytes(), (self.folder / "meaning.npy").read_bytes())

    def test_the_traces_compute_the_same(self) -> None:
        for name, (dtype, expected) in TRACES.items():
            with self.subTest(name):
                self.assertEqual(self.result("run", f"{name}.trace")["launches"], 1)
                self.write("filled.trace", with_data(self.read(f"{name}.trace"), dtype))
                self.swsim("run", "filled.trace", "--dtype", dtype, "--outputs", name)
                last = max((self.folder / name).iterdir())
                self.assertAlmostEqual(fingerprint(last.read_bytes(), dtype) / expected, 1, delta=1e-7)

    def test_every_command_keeps_its_flags(self) -> None:
        pages = re.findall(r"(?ms)^Usage: swsim (\w+)(.*?)(?=^Usage: |\Z)", self.read("help.txt"))
        self.assertEqual(len(pages), 7)
        for command, page in pages:
            with self.subTest(command):
                self.assert_keeps(flags(self.swsim(command, "--help").stdout), flags(page), 5)

    def test_the_list_keeps_its_names(self) -> None:
        self.assert_keeps(names(self.swsim("list").stdout), names(self.read("list.txt")), 130)

    def test_the_sweep_resumes_in_its_folder(self) -> None:
        """Another build may give other cycles, so its points are run again, and the old ones stay beside them."""
        released = self.rows("sweep")
        points = {path: path.read_bytes() for path in self.folder.glob("sweep/points/*")}
        self.swsim("sweep", "sweep.yaml", "-o", "sweep", "--html", "page.html")
        rows = self.rows("sweep")
        self.assert_keeps(set(rows[0]), set(released[0]), 30)
        columns = [*FIXED, "cpe.ldm", "status", "error"]
        self.assertEqual([[row[key] for key in columns] for row in rows],
                         [[row[key] for key in columns] for row in released])
        self.assertEqual({path: path.read_bytes() for path in points}, points)
        point_keys = set().union(*(keys(json.loads(path.read_text()))
                                   for path in self.folder.glob("sweep/points/*") if path not in points))
        self.assert_keeps(point_keys, set().union(*(keys(json.loads(text)) for text in points.values())), 100)
        self.assertIn("4 already done", self.swsim("sweep", "sweep.yaml", "-o", "sweep").stdout)
        self.assertEqual(self.rows("sweep"), rows)


if __name__ == "__main__":
    unittest.main()
