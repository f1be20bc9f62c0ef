"""A sweep of 100 points gives the same bytes however it is run, and whatever stops it on the way."""

import fcntl
import json
import os
import resource
import subprocess
import sys
import time
import unittest
from pathlib import Path

from command_case import HOSTILE, SOURCE, SWSIM, CommandCase, hostile_workload

ODD_NAME = HOSTILE.replace("/", "") + ".yaml"
ODD_FOLDER = "out $(touch pwned) 'a' \"b\" %a"
SWEEP = f"""
workloads: [block.yaml, {json.dumps(ODD_NAME)}]
fusion: [none, primitive]
set:
  core_groups: 1
  mesh: {{rows: 2, columns: 4}}
  cpe.ldm: [256, 8 KiB, 16 KiB, 32 KiB, 64 KiB]
  memory.data_rate: [533 MT/s, 800 MT/s, 1066 MT/s, 1600 MT/s, 2133 MT/s]
"""

# Runs inside the local cluster. Kills one submitter, whose job the next must collect, and lists where Slurm listens.
ON_CLUSTER = """
import os, pathlib, re, subprocess, sys, time
command = [sys.argv[1], "sweep", "sweep.yaml", "-o", sys.argv[2], "--slurm", "--sbatch=--time=10"]
first = subprocess.Popen(command)
while first.poll() is None and not os.path.exists(sys.argv[2] + "/slurm/job-id"):
    time.sleep(0.01)
first.kill()
first.wait()
ports = re.findall(r"Port=(\\d+)", pathlib.Path(os.environ["SLURM_CONF"]).read_text())
for table in pathlib.Path("/proc/net").glob("tcp*"):
    for fields in map(str.split, table.read_text().splitlines()[1:]):
        if fields[3] == "0A" and str(int(fields[1][-4:], 16)) in ports:
            print("listening", fields[1][:-5])
sys.exit(subprocess.run(command).returncode)
"""


class Resume(CommandCase):
    expected = ""

    def setUp(self) -> None:
        super().setUp()
        self.write(ODD_NAME, hostile_workload())
        self.write("sweep.yaml", SWEEP)
        if not Resume.expected:
            self.swsim("sweep", "sweep.yaml", "-o", "serial", "-j", "1")
            self.assertEqual(len(self.rows("serial")), 100)
            Resume.expected = self.read("serial/results.csv")

    def points(self) -> list[Path]:
        return sorted((self.folder / "out/points").glob("*.json"))

    def finish(self, already_done: int) -> None:
        done = self.swsim("sweep", "sweep.yaml", "-o", "out", "-j", "2")
        self.assertIn(f"; {already_done} already done", done.stdout)
        self.assertEqual(self.read("out/results.csv"), self.expected)
        self.assertEqual(len(os.listdir(self.folder / "out/points")), 100)

    def test_two_jobs(self) -> None:
        self.finish(0)

    def test_killed_and_rerun(self) -> None:
        for enough in (10, 40):
            sweep = subprocess.Popen([SWSIM, "sweep", "sweep.yaml", "-o", "out", "-j", "2"], cwd=self.folder)
            while sweep.poll() is None and len(self.points()) < enough:
                time.sleep(0.002)
            sweep.kill()
            sweep.wait()
        self.write("out/points/.swsim-unfinished-0", "{")
        self.assertGreaterEqual(len(self.points()), 40)
        self.finish(len(self.points()))

    def test_a_write_that_fails_loses_no_finished_point(self) -> None:
        """A limit on file size stands in for a full disk, which only root could mount."""
        self.write("sweep.yaml", SWEEP.replace("[none, primitive]", "[none]"))
        self.swsim("sweep", "sweep.yaml", "-o", "out")
        before = {path: path.read_bytes() for path in [*self.points(), self.folder / "out/results.csv"]}
        self.write("sweep.yaml", SWEEP)
        done = self.swsim("sweep", "sweep.yaml", "-o", "out", status=1,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
        self.assertRegex(done.stderr, "out/points/.*cannot write: File too large. Every finished point is kept")
        self.assertEqual({path: path.read_bytes() for path in before}, before)
        self.finish(len(self.points()))

    def test_two_sweeps_do_not_share_a_folder(self) -> None:
        with open(self.write("out/.lock", ""), "w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            self.refused(["sweep", "sweep.yaml", "-o", "out"], "another sweep")

    def test_through_slurm_within_its_array_limit(self) -> None:
        command = [str(SOURCE / "scripts/local-slurm.sh"), sys.executable, "-u", "-c", ON_CLUSTER, SWSIM, ODD_FOLDER]
        done = subprocess.run(command, cwd=self.folder, env={**os.environ, "SWSIM_SLURM_ARRAY": "4"},
                              capture_output=True, text=True)
        if done.returncode == 77:
            self.skip(done.stderr.removeprefix("SKIPPED: ").strip())
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.read(ODD_FOLDER + "/results.csv"), self.expected)
        self.assertIn("100 already done", done.stdout)
        self.assertEqual(len(list((self.folder / ODD_FOLDER / "slurm").glob("task-*.log"))), 4)
        self.assertRegex(done.stdout, r"^(listening \w{6}7F\n){2}100 points")
        self.assertEqual(list(self.folder.rglob("pwned")), [])

    def test_without_slurm(self) -> None:
        done = self.swsim("sweep", "sweep.yaml", "-o", "out", "--slurm", status=2, env={"PATH": str(self.folder)})
        self.assertIn("scontrol: cannot be run", done.stderr)


if __name__ == "__main__":
    unittest.main()
