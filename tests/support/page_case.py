"""A test case that opens swsim's pages in Chromium."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any, Optional

from browser import Browser, find_chromium
from command_case import CommandCase

COUNT_MARKS = """Object.fromEntries([...document.querySelectorAll('.chart')].map(chart => [
  chart.parentNode.querySelector('h2').textContent, chart.querySelectorAll('.values > path').length]))"""

# Picks the first entries of every list, and waits for the charts.
TRY_EVERY_CHOICE = """(async () => {
  for (const list of document.querySelectorAll('select')) {
    for (let i = Math.min(list.length, 5) - 1; i >= 0; --i) {
      list.selectedIndex = i;
      list.dispatchEvent(new Event('change'));
      await Promise.all(drawing);
      const markup = list.closest('section').innerHTML;
      if (/NaN|undefined/.test(markup)) throw new Error(markup.match(/.{0,200}(NaN|undefined)/)[0]);
    }
  }
})()"""


class PageCase(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        program = find_chromium() or self.skip("Chromium is not installed")
        profile = tempfile.TemporaryDirectory(prefix="swsim-browser-", ignore_cleanup_errors=True)
        self.addCleanup(profile.cleanup)
        self.browser = Browser(program, Path(profile.name))
        self.addCleanup(self.browser.close)

    def open(self, *words: str) -> dict[str, int]:
        """Opens a command's page. Returns the number of bars or points in each chart, by title."""
        self.swsim(*words, "--html", "page.html")
        self.browser.open(self.folder / "page.html")
        self.assertEqual(self.browser.problems(), [])
        self.assertNotRegex(self.browser.evaluate("document.querySelector('main').innerHTML"), "NaN|undefined")
        return dict(self.browser.evaluate(COUNT_MARKS))

    def show(self, *words: str) -> dict[str, int]:
        """The same, and then uses the page's controls."""
        charts = self.open(*words)
        self.browser.evaluate(TRY_EVERY_CHOICE)
        self.assertEqual(self.browser.problems(), [])
        self.assertEqual(self.browser.requests(), [(self.folder / "page.html").as_uri()])
        return charts

    def text(self) -> str:
        return str(self.browser.evaluate("document.querySelector('main').textContent"))

    def in_section(self, title: str, script: str) -> Any:
        """The value of a script in which `all(selector)` finds the elements of the section with this title."""
        return self.browser.evaluate(f"""(async () => {{
          const heading = [...document.querySelectorAll('h2')].find(h => h.textContent === {json.dumps(title)});
          const all = selector => [...heading.closest('section').querySelectorAll(selector)];
          const value = {script};
          await Promise.all(drawing);
          return value;
        }})()""")

    def chart_texts(self, title: str) -> list[str]:
        return list(self.in_section(title, "all('svg text').map(text => text.textContent)"))

    def choose(self, title: str, label: str, option: str) -> None:
        self.in_section(title, f"""(list => {{
          list.selectedIndex = [...list.options].findIndex(option => option.text === {json.dumps(option)});
          list.dispatchEvent(new Event('change'));
        }})(all('label').find(label => label.firstChild.data.trim() === {json.dumps(label)}).control)""")

    def table(self, title: str, sort_by: Optional[str] = None) -> list[dict[str, str]]:
        if sort_by:
            self.in_section(title, f"all('th').find(th => th.textContent === {json.dumps(sort_by)}).click()")
        head, *rows = self.in_section(title, "all('tr').map(row => [...row.cells].map(cell => cell.textContent))")
        return [dict(zip(head, row)) for row in rows]

    def save(self, title: str) -> Path:
        """Presses a chart's Save SVG."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        self.browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.in_section(title, "all('button')[0].click()")
        deadline = time.monotonic() + 120
        while not (saved := [path for path in folder.glob("*.svg") if path.stat().st_size]):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
        return saved[0]
