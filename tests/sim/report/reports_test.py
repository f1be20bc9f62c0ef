"""The HTML pages, in a real browser."""

import json
import tempfile
import time
import unittest
from pathlib import Path
from typing import Optional
from xml.etree import ElementTree

from browser import Browser, find_chromium
from command_case import HOSTILE, SWSIM, CommandCase, hostile_workload

COUNT_MARKS = """Object.fromEntries([...document.querySelectorAll('.chart')].map(chart => [
  chart.parentNode.querySelector('h2').textContent,
  chart.querySelectorAll('.role-mark:is(.mark-rect, .mark-symbol) > path').length]))"""

# Picks every entry of every list, and waits for the charts.
TRY_EVERY_CHOICE = """(async () => {
  for (const list of document.querySelectorAll('select')) {
    for (let i = Math.min(list.length, 5) - 1; i >= 0; --i) {
      list.selectedIndex = i;
      list.dispatchEvent(new Event('change'));
      await Promise.all(drawing);
    }
  }
})()"""


class Pages(CommandCase):
    running: Optional[Browser] = None

    def setUp(self) -> None:
        super().setUp()
        if Pages.running is None:
            program = find_chromium() or self.skip("Chromium is not installed")
            profile = tempfile.TemporaryDirectory(prefix="swsim-browser-", ignore_cleanup_errors=True)
            self.addClassCleanup(profile.cleanup)
            Pages.running = Browser(program, Path(profile.name))
            self.addClassCleanup(Pages.running.close)
        self.browser = Pages.running

    def show(self, *words: str) -> dict[str, int]:
        """Opens a command's page and uses its controls. Returns the number of marks in each chart, by title."""
        self.swsim(*words, "--html", "page.html")
        self.browser.open(self.folder / "page.html")
        self.assertEqual(self.browser.problems(), [])
        charts: dict[str, int] = self.browser.evaluate(COUNT_MARKS)
        self.browser.evaluate(TRY_EVERY_CHOICE)
        self.assertEqual(self.browser.problems(), [])
        self.assertEqual(self.browser.requests(), [(self.folder / "page.html").as_uri()])
        self.assertNotRegex(self.browser.evaluate("document.querySelector('main').innerHTML"), "NaN|undefined")
        return charts

    def text(self) -> str:
        return str(self.browser.evaluate("document.querySelector('main').textContent"))

    def test_run(self) -> None:
        charts = self.show("run", "block.yaml", "--check")
        self.assertEqual(list(charts),
                         ["Where the cycles go", "Utilisation", "Roofline", "The mesh", "Time per kernel"])
        run = self.result("run", "block.yaml")
        self.assertEqual(charts["Utilisation"], len(run["utilisation"]))
        for name in run["statistics"]:
            self.assertIn(name, self.text())
        self.assertEqual((charts["Roofline"], charts["The mesh"]), (1, 256))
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
        self.assertEqual([charts[title] for title in ("Speed-up per fused group", "Where the gain comes from",
                                                      "Roofline", "The mesh")], [1, 8, 3, 48])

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
        self.assertEqual(self.show("sweep", "sweep.yaml", "-o", "out"),
                         {"Gain from fusion over cpe.ldm": 6, "Results over cpe.ldm": 6,
                          "Gain from fusion over core_groups, mesh.rows": 6, "Results over core_groups, mesh.rows": 4})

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
        self.show("sweep", "sweep.yaml", "-o", "out", "--ensemble=own.yaml")
        self.assertIn(shown, self.text())
        self.assertGreater(self.browser.evaluate("document.querySelectorAll('.role-mark.mark-rule > line').length"), 0)

    def test_sensitivity(self) -> None:
        only = ["--only=mpe.launch", "--only=mpe.join", "--only=mpe.misses"]
        self.assertEqual(self.show("sensitivity", "block.yaml", *only), {"Time": 4, "Speed-up": 4})
        self.assertIn("mpe.misses", self.text())
        self.assertEqual(self.show("sensitivity", "block.yaml", "--only=mpe.join", "--set=mpe.join=1"), {})

    def test_validate(self) -> None:
        self.write("relu.csv", "elements,runs,median_seconds\n100000,1,0.0001\n400000,1,0.0002\n")  # made up
        [measured] = self.result("validate", "relu.csv")["sets"]
        self.assertEqual(self.show("validate", "relu.csv"), {"Mean error": 1, measured["name"]: 2})

    def test_every_chart_saves_as_svg(self) -> None:
        self.write("odd.yaml", hostile_workload())
        charts = self.show("compare", "odd.yaml")
        self.browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(self.folder))
        for index, title in enumerate(charts):
            self.browser.evaluate(f"document.querySelectorAll('button')[{index}].click()")
            saved = self.folder / (title.lower().replace(" ", "-") + ".svg")
            deadline = time.monotonic() + 120
            while not (saved.exists() and saved.stat().st_size) and time.monotonic() < deadline:
                time.sleep(0.05)
            self.assertTrue(ElementTree.parse(saved).findall(".//{http://www.w3.org/2000/svg}text"))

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
