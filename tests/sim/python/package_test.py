"""The Python package, installed with pip and used from an empty folder."""

import json
import os
import re
import shutil
import signal
import subprocess
import textwrap
import time
import unittest
from pathlib import Path
from typing import Any

from command_case import FAULTY_TRACE, HOSTILE, SOURCE, SWSIM, CommandCase, hostile_workload

PACKAGE = SOURCE / "sim/python"
STUDY = {"workloads": ["block.yaml"], "dims": {"size": {"from": 4, "to": 103, "step": 1}}}


class Package(CommandCase):
    def install(self, *modules: str, source: str = "./checkout/sim/python") -> None:
        """From a copy, since pip builds in the folder that it is given. The program is then only on PATH."""
        self.python = self.python_with("pandas", "pip", "setuptools", "wheel", *modules)
        shutil.copytree(PACKAGE, self.folder / "checkout/sim/python")
        if source.startswith("git+"):
            for words in ("init -q", "add .", "-c user.name=test -c user.email=test@invalid commit -qm test"):
                self.execute("git", "-C", "checkout", *words.split())
        self.execute(self.python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation",
                     "--no-cache-dir", "--target", "site", source)
        shutil.rmtree(self.folder / "checkout")
        self.environment = {"PYTHONPATH": str(self.folder / "site"), "OMP_NUM_THREADS": "1",
                            "PATH": f"{Path(SWSIM).parent}:{os.environ['PATH']}"}

    def script(self, text: str) -> Any:
        """Returns the script's variable `answer`."""
        code = f"import json, swsim\n{textwrap.dedent(text)}\nprint(json.dumps(answer))"
        return json.loads(self.execute(self.python, "-c", code, env=self.environment).stdout)

    def test_results_are_the_programs(self) -> None:
        self.install()
        self.write("-odd.yaml", hostile_workload())
        run, cycles, compared, speedup, shown, text = self.script("""
            import pathlib, pickle
            r = swsim.run("block.yaml", fusion="none", batch=2, dims={"size": 9}, set={"cpe.ldm": "128KiB"}, check=True)
            r = pickle.loads(pickle.dumps(r))
            c = swsim.compare(pathlib.Path("-odd.yaml"), check=False, figure="c.svg")
            answer = [dict(r), [r.cycles, int(r.kernels.cycles.sum()), int(r.kernels["breakdown.launch"].sum())],
                      dict(c), c.speedup, c._repr_html_(), repr(r)]""")
        words = "run block.yaml --fusion none --batch 2 --dim size=9 --set cpe.ldm=128KiB --check".split()
        self.assertEqual((run, text), (self.result(*words), self.swsim(*words).stdout))
        self.assertEqual(cycles, [run["cycles"], run["cycles"], run["cycles_launch"]])
        self.assertEqual(compared["gains"], self.result("compare", "./-odd.yaml")["gains"])
        self.assertEqual(speedup, compared["gains"]["primitive"]["speedup"])
        self.assertRegex(shown, r'^<iframe srcdoc="[^"<]*data-kind=&quot;compare[^"<]*" sandbox=[^<]*</iframe>$')
        self.assertIn("<svg", self.read("c.svg"))
        self.assertTrue((self.folder / "site/swsim/py.typed").exists())

    def test_errors_have_the_programs_messages(self) -> None:
        self.install(source=f"git+{(self.folder / 'checkout').as_uri()}#subdirectory=sim/python")
        self.write("bad.trace", FAULTY_TRACE)
        errors = self.script("""
            import os
            answer = []
            for call in (lambda: swsim.run("block.yaml", set={"cpe.lmd": 1}), lambda: swsim.run("bad.trace"),
                         lambda: swsim.run("block.yaml", fuson="none"), lambda: swsim.compare(3),
                         lambda: swsim.sweep({"workloads": ["absent.onnx"]}, out="out"),
                         lambda: swsim.run("block.yaml", json="-"), lambda: swsim.sweep({}, out="out", html="-"),
                         lambda: os.environ.update(PATH="") or swsim.run("block.yaml")):
                try:
                    call()
                except swsim.Error as error:
                    answer.append(f"{type(error).__name__}: {error}")""")
        message = self.swsim("run", "block.yaml", "--set", "cpe.lmd=1", status=2).stderr
        self.assertEqual(errors[0] + "\n", message.replace("swsim: error", "InputError"))
        patterns = ["SimulationError: .*bad.trace:2", "InputError: .*fuson", "InputError: .*not int",
                    "InputError: .*absent.onnx", "InputError: json=.*name a file", "InputError: html=", "Error: .*PATH"]
        self.assertEqual(len(errors), 8)
        for error, pattern in zip(errors[1:], patterns):
            self.assertRegex(error, "^" + pattern)

    def test_a_sweep_from_a_dict_keeps_names_and_failed_points(self) -> None:
        self.install()
        name = HOSTILE.replace("/", "") + ".yaml"
        self.write(name, hostile_workload())
        self.write("bad.trace", FAULTY_TRACE)
        columns, rows, warned = self.script(f"""
            import numpy, pathlib, warnings
            study = {{"workloads": [{name!r}, pathlib.Path("bad.trace")],
                      "set": {{"core_groups": numpy.arange(1, 3), "mesh.rows": range(8, 9)}}}}
            with warnings.catch_warnings(record=True) as caught:
                table = swsim.sweep(study, out="out")
            rows = table[["workload", "core_groups", "status"]].values.tolist()
            answer = [list(table), rows, str(caught[-1].message)]
            """)
        self.assertEqual(columns, list(self.rows("out")[0]))
        self.assertEqual(rows, [[name, 1, "ok"], [name, 2, "ok"],
                                ["bad.trace", 1, "failed"], ["bad.trace", 2, "failed"]])
        self.assertIn("bad.trace:2", warned)

    def test_ctrl_c_stops_a_sweep_that_then_resumes(self) -> None:
        """A terminal signals the whole process group, and a script or a notebook may signal Python alone."""
        self.install()
        call = f"swsim.sweep({STUDY}, out='out', jobs=1)"
        code = f"import signal, swsim; signal.signal(signal.SIGINT, signal.default_int_handler); {call}"

        def finished() -> dict[Path, int]:
            return {path: path.stat().st_mtime_ns for path in self.folder.glob("out/points/*.json")}

        for send in (os.killpg, os.kill):
            before = len(finished())
            with subprocess.Popen([self.python, "-c", code], cwd=self.folder, env=self.environment, text=True,
                                  stderr=subprocess.PIPE, start_new_session=True) as python:
                while python.poll() is None and len(finished()) < before + 3:
                    time.sleep(0.002)
                send(python.pid, signal.SIGINT)
                self.assertIn("KeyboardInterrupt", python.communicate()[1])
            self.assertFalse((self.folder / "out/results.csv").exists())
        kept = finished()
        self.assertEqual(self.script(f"answer = list({call}.status)"), ["ok"] * 100)
        self.assertLessEqual(kept.items(), finished().items())
        self.assertLess(len(kept), 100)

    def test_an_onnx_model_in_memory(self) -> None:
        self.install("onnx")
        self.write("small.yaml", "extends: sw26010\ncore_groups: 1\n")
        answer = self.script("""
            import numpy, onnx.parser
            model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 13]> '
                                            'net (float[N] x) => (float[N] y) { y = Relu(x) }')
            r = swsim.run(model, inputs=(numpy.float32([-1, 2, 3]),), outputs="out", config="small.yaml")
            answer = [r.workload, r.config["core_groups"], numpy.load("out/0.npy").tolist()]""")
        self.assertEqual(answer, ["net.onnx", 1, [0, 2, 3]])

    def test_a_torch_module(self) -> None:
        self.install("torch", "onnx")
        launches, folded, errors, macs, training = self.script("""
            import numpy, torch
            from torch import nn

            class Gate(nn.Module):
                def forward(self, unused, a, b):
                    return a - 2 * b

            torch.manual_seed(1)
            net = nn.Sequential(nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
            x, y = torch.randn(2, 1, 4, 12, 12)
            c = swsim.compare(net, inputs=(x,), check=True, outputs="net")
            training = net.training
            swsim.run(Gate(), inputs={"b": y, "a": x, "unused": x + 1}, outputs="gate")
            layer = nn.TransformerEncoderLayer(12, 2, 16, batch_first=True)
            swsim.run(layer, inputs={"src": x[0], "is_causal": False}, outputs="layer")
            errors = [float(abs(numpy.load(f"{name}/0.npy") - wanted.detach().numpy()).max())
                      for name, wanted in (("net", net.eval()(x)), ("gate", x - 2 * y),
                                           ("layer", layer.eval()(x[0])))]
            answer = [[run.launches for run in c.runs.values()], c.gains["primitive"].split["folded_normalisation"],
                      errors, swsim.run(net, x, batch=3).macs, training]""")
        self.assertEqual((launches, macs, training), ([3, 1, 1], 3 * 8 * 10 * 10 * 4 * 3 * 3, True))
        self.assertGreater(folded, 0)
        self.assertLess(max(errors), 1e-5)

    def test_a_bf16_module_and_examples_that_do_not_fit(self) -> None:
        self.install("torch", "onnx")
        exact, notices, errors = self.script("""
            import numpy, torch
            x = torch.linspace(-3, 3, 16).bfloat16()
            r = swsim.run(torch.nn.PReLU().bfloat16(), x, config="pro-like", dtype="bf16", outputs="out")
            errors = []
            for example in (torch.zeros(2, 5), numpy.zeros((2, 4), "f"), {"imput": torch.zeros(2, 4)}):
                try:
                    swsim.run(torch.nn.Linear(4, 4), example)
                except swsim.InputError as error:
                    errors.append(str(error))
            answer = [numpy.load("out/0.npy").tolist() == torch.where(x < 0, x / 4, x).tolist(), r.notices, errors]""")
        self.assertTrue(exact)
        self.assertNotIn("FLOAT16", str(notices))
        self.assertRegex("|".join(errors), r"Linear.*2x5.*\|.*from_numpy.*\|.*Linear")

    def test_the_version_is_the_programs(self) -> None:
        [version] = re.findall(r'^version = "(.*)"', (PACKAGE / "pyproject.toml").read_text(), re.M)
        self.assertEqual(self.swsim("--version").stdout, f"swsim {version}\n")


if __name__ == "__main__":
    unittest.main()
