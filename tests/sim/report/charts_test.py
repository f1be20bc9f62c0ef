"""That charts can be read: in a real browser at any width, and as files."""

import json
import os
import shutil
import unittest
from pathlib import Path
from xml.etree import ElementTree

from command_case import BLOCK, CommandCase, hostile_workload
from page_case import PageCase

GAIN = "Gain from fusion over cpe.ldm"
STUDY = """
workloads: [block.yaml]
fusion: [none, primitive]
dims: {size: 20}
set: {cpe.ldm: [8 KiB, 16 KiB, 32 KiB], core_groups: [1, 2], mpe.launch: [1000, 30000]}
"""

# Text that is scaled, small, cut off or on top of other text, and anything wider than the window.
UNREADABLE = """[...document.querySelectorAll('.chart')].flatMap(chart => {
  const frame = chart.getBoundingClientRect();
  const texts = [...chart.querySelectorAll('text')]
    .filter(text => text.textContent && text.getAttribute('opacity') !== '0')
    .map(text => ({text, box: text.getBoundingClientRect()}));
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
                            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return texts.filter(({text, box}, i) =>
    parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b) < 10.9 ||
    box.left < frame.left - 1 || box.right > frame.right + 1 || box.bottom > frame.bottom + 1 ||
    texts.slice(0, i).some(other => overlap(box, other.box))).map(({text}) => text.textContent);
}).concat(document.documentElement.scrollWidth > innerWidth ? ['the page scrolls sideways'] : [])"""

REDRAWN = """[...document.querySelectorAll('.chart')].every(chart =>
  Math.abs(chart.querySelector('svg')?.getBoundingClientRect().width - chart.clientWidth) < 3)"""


def words_in(svg: Path) -> str:
    return " ".join(ElementTree.parse(svg).getroot().itertext())


def long_names() -> str:
    """Four kernels whose names differ only in the middle, as exporters write them."""
    names = ["x", *(f"/model/encoder/layers.{i}/self_attention/output/dense/projection/Softmax_0" for i in range(4))]
    ops = [{"op": "Softmax", "inputs": [a], "output": b} for a, b in zip(names, names[1:])]
    return json.dumps({"inputs": {"x": [64, 64]}, "ops": ops})


class Charts(PageCase):
    def assert_readable(self) -> None:
        for width in (390, 640, 1280):
            self.browser.resize(width)
            self.browser.wait_for(f"innerWidth === {width} && {REDRAWN}")
            self.assertEqual(self.browser.evaluate(UNREADABLE), [], f"at {width} px")
        self.assertEqual(self.browser.problems(), [])

    def test_every_kind_of_page_is_redrawn_to_the_width(self) -> None:
        self.write("names.yaml", long_names())
        self.write("relu.csv", "elements,runs,median_seconds\n100000,1,0.0001\n400000,1,0.0002\n")  # made up
        for words in ("run names.yaml --fusion=none", "compare block.yaml", "validate relu.csv",
                      "sensitivity block.yaml --only=mpe.launch --only=mpe.join"):
            with self.subTest(words):
                self.open(*words.split())
                self.assert_readable()

    def test_sweeps_of_2_and_of_200_points(self) -> None:
        for last, points in ((1, 2), (199, 200)):
            self.write("sweep.yaml", "workloads: block.yaml\npareto: [seconds, mpe.join]\n"
                                     f"set: {{core_groups: 1, mpe.join: {{from: 0, to: {last}, step: 1}}}}")
            self.assertEqual(self.open("sweep", "sweep.yaml", "-o", "out"),
                             {"Pareto front": points, "Results over mpe.join": points})
            self.assertIn("mpe.join (cycles)", self.chart_texts("Results over mpe.join"))
            self.assert_readable()

    def test_settings_that_move_together_have_whole_labels_and_lines_if_they_are_ordered(self) -> None:
        rows = "{cpe.ldm: 16 KiB, cpe.latency.load: 3}, {}, {cpe.ldm: 256 KiB, cpe.latency.load: 9}"
        self.write("sweep.yaml", f"workloads: block.yaml\ntogether: [{rows}]")
        self.open("sweep", "sweep.yaml", "-o", "out")
        self.assertRegex(self.in_section("Results over cpe.ldm", "all('.curve path')[0].getAttribute('d')"),
                         "^M[^LM]+L[^LM]+L[^LM]+$")
        self.assertIn("cpe.latency.load 3 cycles, 4 cycles, 9 cycles", self.text())

        self.write("sweep.yaml", f"workloads: block.yaml\ntogether: [{rows}, {{core_groups: 1}}]")
        [title] = self.open("sweep", "sweep.yaml", "-o", "out")
        self.assertLessEqual({"cpe.ldm 16 KiB, cpe.latency.load 3 cycles", "unchanged", "core_groups 1"},
                             set(self.chart_texts(title)))
        self.assert_readable()

    def test_bars_can_be_told_apart_and_have_their_names_on_hover(self) -> None:
        self.write("names.yaml", long_names())
        for workload in ("names.yaml", "lstm"):
            self.open("run", workload, "--fusion=none", "--set=core_groups=1")
            labels = [text for text in self.chart_texts("Time per kernel") if text.startswith("#")]
            self.assertEqual(len(set(labels)), min(20, len(self.table("Kernels"))))
        self.open("run", "names.yaml", "--fusion=none")
        x, y = self.in_section("Time per kernel", """(bar => {
          bar.scrollIntoView({block: 'center'});
          const box = bar.getBoundingClientRect();
          return [box.x + box.width / 2, box.y + box.height / 2];
        })(all('.values path').findLast(bar => bar.getBBox().width > 20))""")
        self.browser.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        self.assertRegex(self.in_section("Time per kernel", "all('.chart')[0].title"),
                         r"/model/encoder/layers.3/self_attention/output/dense/projection/Softmax_0.*\n.*: [\d.]+ µs")

    def test_twelve_curves_differ_and_equal_ones_are_named(self) -> None:
        """The cost of an athread program's printf changes nothing here."""
        title = "Results over batch"
        self.write("sweep.yaml", "workloads: block.yaml\nbatch: [1, 2]\nset: {core_groups: 1, "
                                 "athread.print: [1, 2], mpe.launch: {from: 5000, to: 60000, step: 5000}}")
        self.open("sweep", "sweep.yaml", "-o", "out")
        strokes = "all('.curve path').map(curve => curve.getAttribute('stroke'))"
        self.assertEqual(len(set(self.in_section(title, strokes))), 12)
        self.assert_readable()
        self.choose(title, "A curve for each", "athread.print")
        self.assertIn("1 cycle = 2 cycles", self.chart_texts(title))

    def test_crosses_show_beyond_the_markers_at_their_place(self) -> None:
        """athread.print changes nothing but whether a point is over the limit."""
        self.write("sweep.yaml", "workloads: block.yaml\nbatch: [1, 2]\nlimits: {athread.print: 1}\n"
                                 "set: {core_groups: 1, athread.print: [2, 1]}\npareto: {seconds: min, batch: max}")
        self.open("sweep", "sweep.yaml", "-o", "out")
        for title in ("Pareto front", "Results over batch"):
            marks = self.in_section(title, """all('.values path').map(mark =>
              [mark.getAttribute('d').split('M').length > 2, mark.getBBox().width])""")
            self.assertEqual([crossed for crossed, _ in marks], [False, False, True, True])
            self.assertGreater(marks[2][1], marks[0][1] + 2)

    def test_a_long_front_has_numbers_inside_the_axes_and_the_page_has_the_notices(self) -> None:
        self.write("sweep.yaml", "workloads: block.yaml\nconfig: pro-like\npareto: {seconds: min, mpe.join: max}\n"
                                 "set: {core_groups: 1, mpe.join: {from: 1000, to: 20000, step: 1000}}")
        self.open("sweep", "sweep.yaml", "-o", "out")
        self.assertEqual(self.text().count("in place of its RMA"), 1)
        self.assertRegex(self.text(), "1: mpe.join 1,?000 cycles.*12: mpe.join 20,?000 cycles")
        axis, *numbers = self.in_section("Pareto front", """[
          all('.role-axis-domain line')[1], ...all('.role-mark text').filter(text => /^\\d+$/.test(text.textContent))
        ].map(mark => mark.getBoundingClientRect().left)""")
        self.assertEqual(len(numbers), 12)
        self.assertGreater(min(numbers), axis + 2)

    def test_after_back_the_lists_the_chart_and_its_file_agree(self) -> None:
        self.write("sweep.yaml", STUDY)
        self.open("sweep", "sweep.yaml", "-o", "out")
        first = words_in(self.save(GAIN))
        self.choose(GAIN, "core_groups", "1")
        self.assertIn("Held at fusion primitive, core_groups 1.", words_in(self.save(GAIN)))
        self.assertIn("Held at fusion primitive, core_groups 2.", first)
        self.browser.open(self.write("other.html", "<!DOCTYPE html><body data-ready=true>"))
        history = self.browser.call("Page.getNavigationHistory")
        self.browser.call("Page.navigateToHistoryEntry", entryId=history["entries"][-2]["id"])
        self.browser.wait_for("document.readyState === 'complete' && document.body.dataset.kind")
        saved = words_in(self.save(GAIN))
        chosen, caption = self.in_section(
            GAIN, "[all('select').at(-2).selectedOptions[0].text, all('.caption')[0].textContent]")
        for text in (caption, saved):
            self.assertIn(f"Held at fusion primitive, core_groups {chosen}.", text)

    def test_every_saved_chart_says_what_ran_and_converts_to_pdf(self) -> None:
        if not shutil.which("rsvg-convert"):
            self.skip("librsvg2-bin is not installed")
        self.write("odd.yaml", "dims: {n: 4}\n" + hostile_workload().replace("[8, 16]", "[n, 16]")
                   .replace("output: y", 'output: "bell \\a"'))
        charts = self.open("compare", "odd.yaml", "--dim=n=512", "--set=cpe.ldm=32KiB")
        self.assertIn("n = 512", self.text())
        for title in charts:
            saved = self.save(title)
            for words in (title, "odd.yaml", "n = 512", "cpe.ldm 32 KiB"):
                self.assertIn(words, words_in(saved))
            self.execute("rsvg-convert", "--format=pdf", "--output=chart.pdf", str(saved))
            self.assertEqual((self.folder / "chart.pdf").read_bytes()[:5], b"%PDF-")

    def test_figure_is_the_pages_first_chart(self) -> None:
        self.write("sweep.yaml", STUDY)
        self.open("sweep", "sweep.yaml", "-o", "out", "--figure=main.svg")
        self.assertEqual(self.read("main.svg"), self.save(GAIN).read_bytes().decode())


class Figures(CommandCase):
    def test_figure_needs_no_browser(self) -> None:
        (self.folder / "bin").mkdir()
        os.symlink(shutil.which("node") or self.skip("nodejs is not installed"), self.folder / "bin/node")
        self.write("sweep.yaml", STUDY + "pareto: [seconds, core_groups]\nlimits: {cpe.ldm: 16 KiB}")
        for command, *words in (
                ("sweep sweep.yaml -o out", "Pareto front", "Time (µs)", "over a limit", "size 20", "cpe.ldm 8 KiB"),
                ("run block.yaml", "Where the cycles go", "fusion primitive"), ("compare block.yaml", "operator"),
                ("sensitivity block.yaml --only=mpe.join", "mpe.join (")):
            self.swsim(*command.split(), "--figure=main.svg", env={"PATH": str(self.folder / "bin")})
            for word in words:
                self.assertIn(word, words_in(self.folder / "main.svg"))

    def test_a_figure_that_cannot_be_made_says_why(self) -> None:
        self.refused(["run", "block.yaml", "--figure=a.pdf"], "a.pdf", "SVG")
        self.write("block.svg", BLOCK)
        self.assertIn("nodejs", self.swsim("run", "block.yaml", "--figure=a.svg", status=2, env={"PATH": ""}).stderr)
        done = self.swsim("sensitivity", "block.yaml", "--only=mpe.misses", "--figure=block.svg", status=1)
        self.assertIn("nothing to draw", done.stderr)
        self.assertEqual(self.read("block.svg"), BLOCK)


if __name__ == "__main__":
    unittest.main()
