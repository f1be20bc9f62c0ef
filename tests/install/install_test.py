"""Installs this build and uses it from an empty folder. scripts/check-install.sh also starts from a clone."""

import json
import re
import shutil
import sys
import unittest
from pathlib import Path

from command_case import BLOCK_MACS, LEVELS, SOURCE, SWSIM, CommandCase

BUILD = Path(SWSIM).parent


class Install(CommandCase):
    def build_against_package(self, project: Path) -> None:
        self.execute("cmake", "--install", str(BUILD), "--prefix", "first")
        prefix = (self.folder / "first").rename(self.folder / "moved")
        self.execute("cmake", "-S", str(project), "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("cmake", "--build", "build")

    def test_the_debian_package_needs_no_source_tree(self) -> None:
        if not shutil.which("dpkg-shlibdeps"):
            self.skip("dpkg-dev is not installed")
        self.execute("cpack", "--config", str(BUILD / "CPackConfig.cmake"), "-B", "packed")
        [package] = map(str, self.folder.glob("packed/swsim_*.deb"))
        self.assertIn("libsystemc", self.execute("dpkg-deb", "--field", package, "Depends").stdout)
        recommended = self.execute("dpkg-deb", "--field", package, "Recommends").stdout.strip().split(", ")
        self.assertLessEqual({"g++", "cmake", "make", "python3-pandas"}, set(recommended))
        self.execute("dpkg-deb", "--extract", package, "root")
        program = self.folder / "root/usr/bin/swsim"
        # A tree at /swsim is also the tail of lib/cmake/swsim, so only a whole path counts.
        source_path = re.compile(rb"(?<![\w/])" + re.escape(f"{SOURCE}/".encode()))
        for path in [program, *self.folder.glob("root/**/*.cmake")]:
            self.assertIsNone(source_path.search(path.read_bytes()), f"{path} names the source tree")

        self.assertEqual((self.folder / "root/usr/lib/swsim/athread/bin/bsub").exists(),
                         (BUILD / "athread/swsim-slave-cc").exists())

        (self.folder / "empty").mkdir()
        done = self.execute(str(program), "compare", "resnet50", "--json", "-", "--html", "page.html",
                            cwd=self.folder / "empty")
        runs = json.loads(done.stdout)["runs"]
        self.assertEqual([runs[level]["macs"] for level in LEVELS], [4089184256] * 3)
        self.assertLess(runs["primitive"]["cycles"], runs["none"]["cycles"])

        code = "import swsim; print(swsim.program_path(), swsim.run('block.yaml').macs)"
        done = self.execute(sys.executable, "-c", code, env={"PYTHONPATH": "root/usr/lib/python3/dist-packages"})
        self.assertEqual(done.stdout, f"{program.resolve()} {BLOCK_MACS}\n")

    def test_a_moved_installation_runs_an_athread_program(self) -> None:
        if not (BUILD / "athread/swsim-slave-cc").exists():
            self.skip("swsim was built without LLVM")
        self.execute("cmake", "--install", str(BUILD), "--prefix", "first")
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        example = prefix / "share/doc/swsim/docs/examples/athread"
        done = self.execute(str(prefix / "bin/swsim"), "athread", "--", "make", "-s", "run", cwd=example)
        self.assertEqual(done.stdout, "1024 of 1024 rows are right\n")
        self.assertIn(str(prefix), self.execute("ldd", str(example / "matvec")).stdout)

    def test_an_example_outside_the_tree_links_the_chip(self) -> None:
        self.build_against_package(self.folder / "moved/share/doc/swsim/docs/examples/own_model")
        lines = [line.split() for line in self.execute("build/own_model").stdout.splitlines() if "frame" in line]

        self.write("work.trace", "kernel work ldm=1KiB\nloop r1, 1000\nvfma r2, r3, r4, r2\nnext\nend\nlaunch work\n")
        run = self.result("run", "work.trace", "--set", "core_groups=1")
        self.assertEqual([int(line[3]) for line in lines], [run["cycles"]] * 3)
        self.assertAlmostEqual(float(lines[2][-2]), 300 + run["seconds"] * 1e6, places=1)

    def test_an_example_outside_the_tree_swaps_in_a_slower_bus(self) -> None:
        self.build_against_package(self.folder / "moved/share/doc/swsim/docs/examples/slow_bus")
        rows = [line.split() for line in self.execute("build/slow_bus").stdout.splitlines() if "cycles" in line]
        runs = self.result("compare", "gelu-mlp")["runs"]
        self.assertEqual([(row[1], int(row[2]), int(row[4])) for row in rows[:3]],
                         [(level, runs[level]["cycles"], 0) for level in LEVELS])
        self.assertEqual(len(rows), 6)
        for stock, slow in zip(rows, rows[3:]):
            self.assertGreater(int(slow[2]), 1.1 * int(stock[2]))
            statistics = runs[stock[1]]["statistics"]
            self.assertEqual(int(slow[4]),
                             statistics["row_bus.items"]["value"] + statistics["column_bus.items"]["value"])

    def test_the_released_program_builds_and_is_right(self) -> None:
        self.build_against_package(self.shared("released/e100a99/program"))
        self.assertEqual(self.execute("build/released").stdout.splitlines()[-1], "ok")

    def test_every_released_header_and_target_is_there(self) -> None:
        """For one that has moved, add a line to scripts/cmake/moved.cmake."""
        self.build_against_package(SOURCE / "tests/install/released_names")


if __name__ == "__main__":
    unittest.main()
