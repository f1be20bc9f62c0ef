"""A test case that runs the swsim program in an empty folder."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any, NoReturn

SOURCE = Path(__file__).resolve().parents[2]
SWSIM = os.environ.get("SWSIM", str(SOURCE / "build" / "swsim"))
LEVELS = ["none", "operator", "primitive"]

# Convolution, normalisation, activation: 8 * 10 * 10 outputs of 4 * 3 * 3 MACs each.
BLOCK = """\
dims: {size: 12}
inputs: {x: [1, 4, size, size]}
weights: {w: [8, 4, 3, 3], scale: [8], bias: [8], mean: [8], variance: [8]}
ops:
  - {op: Conv, inputs: [x, w], output: c}
  - {op: BatchNormalization, inputs: [c, scale, bias, mean, variance], output: n}
  - {op: Relu, inputs: [n], output: y}
"""
BLOCK_MACS = 28800

# Reads past the LDM that it declares, on line 2.
FAULTY_TRACE = "kernel k ldm=64\n  vload r1, [4096]\nend\nlaunch k\n"

HOSTILE = "=1+1,\"a\" 'b' </script><img src=x onerror=window.hacked=1><!-- $(touch pwned) `touch pwned` %a"


def hostile_workload() -> str:
    """One node, and its output, with a name that is code in HTML, a spreadsheet and a shell."""
    name = json.dumps(HOSTILE)
    return f"""\
inputs: {{x: [8, 16]}}
weights: {{w: [16, 8]}}
ops:
  - {{op: MatMul, inputs: [x, w], output: {name}}}
  - {{op: Relu, inputs: [{name}], output: y}}
"""


class CommandCase(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="swsim-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.write("block.yaml", BLOCK)

    def skip(self, reason: str) -> NoReturn:
        print(f"SKIPPED: {reason}", flush=True)
        raise unittest.SkipTest(reason)

    def shared(self, relative: str) -> Path:
        """A path below ../shared, which holds other people's files. Skips the test where it is absent."""
        path = SOURCE.parent / "shared" / relative
        return path if path.exists() else self.skip(f"../shared/{relative} is absent")

    def python_with(self, *modules: str) -> str:
        """An interpreter that has these modules: $SWSIM_PYTHON, this one or Debian's. Skips the test without one."""
        code = f"import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, {modules})))"
        for name in (os.environ.get("SWSIM_PYTHON", ""), sys.executable, "/usr/bin/python3"):
            if shutil.which(name) and subprocess.run([name, "-c", code]).returncode == 0:
                return name
        self.skip(f"no Python has {', '.join(modules)}; SWSIM_PYTHON may name one")

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode()

    def execute(self, *command: str, status: int = 0, **options: Any) -> "subprocess.CompletedProcess[str]":
        options.setdefault("cwd", self.folder)
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}\n{done.stderr}")
        return done

    def swsim(self, *words: str, status: int = 0, **options: Any) -> "subprocess.CompletedProcess[str]":
        return self.execute(SWSIM, *words, status=status, **options)

    def result(self, *words: str) -> Any:
        return json.loads(self.swsim(*words, "--json", "-").stdout)

    def refused(self, words: list[str], *parts: str) -> None:
        """Bad input: exit status 2, nothing on standard output, and a message with all the parts."""
        done = self.swsim(*words, status=2)
        self.assertEqual(done.stdout, "")
        for part in parts:
            self.assertIn(part, done.stderr)

    def rows(self, folder: str) -> list[dict[str, str]]:
        with open(self.folder / folder / "results.csv", newline="", encoding="utf-8") as table:
            return list(csv.DictReader(table))
