"""Runs the tutorial's commands and its notebook, and holds its conclusions against what they print."""

import json
import os
import re
import unittest
from pathlib import Path

from command_case import SOURCE, SWSIM, CommandCase

# The kernel is reached through sockets in the test's folder, so no port is opened.
RUN_NOTEBOOK = """
import json, sys, jupyter_client, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], 4)
nbformat.validate(notebook)
kernel = jupyter_client.AsyncKernelManager(kernel_name="python3", transport="ipc", ip="kernel")
nbclient.NotebookClient(notebook, km=kernel).execute(cleanup_kc=True)
print(json.dumps([output for cell in notebook.cells for output in cell.get("outputs", [])]))
"""


def gains_in(text: str) -> dict[tuple[str, str], list[float]]:
    """For each workload and fusion level, the speed-ups from LDM, lanes and memory."""
    rows = re.findall(r"^([\w-]+),(none|primitive),(.*)", text, re.M)
    return {(workload, fusion): [float(gain) for gain in gains.split(",")] for workload, fusion, gains in rows}


class Tutorial(CommandCase):
    def test_commands_and_notebook_agree_and_conclusions_hold(self) -> None:
        """One case, so that the study is simulated once."""
        environment = {**os.environ, "PATH": f"{Path(SWSIM).parent}:{os.environ['PATH']}"}
        blocks = re.findall(r"^```sh\n(.*?)^```", (SOURCE / "docs/tutorial.md").read_text(), re.M | re.S)
        compared, areas, swept, table = (self.execute("bash", "-euc", text, env=environment).stdout for text in blocks)

        self.assertRegex(compared, r"Launches +5 +\d +1\n")
        computing, waiting = ([float(share) for share in re.findall(r"([\d.]+)%", line)]
                              for line in re.findall(r"^  (?:compute|waiting for DMA) .*", compared, re.M)[:2])
        self.assertGreater(waiting[0], computing[0])
        self.assertLess(waiting[2], 10)
        stock, *designs = (float(area) for area in re.findall(r"([\d.]+) mm2", areas))
        self.assertEqual([round(stock), *(550 < area < 560 for area in designs)], [500, True, True, True])
        self.assertRegex(swept, r"48 points: \d+ ok, \d+ over a limit, 0 infeasible, 0 failed")
        self.assertIn("Pareto front", self.read("front.svg"))

        gains = gains_in(table)
        winners = {case: ["LDM", "lanes", "memory"][row.index(max(row))] for case, row in gains.items()}
        self.assertEqual(winners, {("attention", "none"): "memory", ("attention", "primitive"): "memory",
                                   ("gelu-mlp", "none"): "memory", ("gelu-mlp", "primitive"): "lanes"})
        for workload in ("attention", "gelu-mlp"):
            self.assertLess(gains[workload, "primitive"][2] - 1, (gains[workload, "none"][2] - 1) / 2)
        self.assertLess(max(ldm for ldm, _, _ in gains.values()), 1.03)
        fused = next(row for row in self.rows("study") if row["fusion"] == "primitive" and row["clock"] == "1450000000")
        self.assertGreater(float(fused["speedup"]), max(gains["attention", "none"]))

        python = self.python_with("pandas", "nbclient", "ipykernel")
        environment.update(PYTHONPATH=str(SOURCE / "sim/python"), PYTHONDONTWRITEBYTECODE="1", HOME=str(self.folder))
        done = self.execute(python, "-c", RUN_NOTEBOOK, str(SOURCE / "docs/tutorial.ipynb"), env=environment)
        outputs = json.loads(done.stdout)
        self.assertEqual(gains_in(outputs[-1]["text"]), gains)
        self.assertEqual(sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs), 2)
        self.assertEqual(len(list(self.folder.glob("study/points/*.json"))), 48)


if __name__ == "__main__":
    unittest.main()
