"""Saves the top of a report as a PNG. This is how docs/report.png is made:

    build/swsim compare resnet50 --uncertainty --html report.html
    python3 scripts/screenshot.py report.html docs/report.png
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from browser import Browser, find_chromium  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--sections", type=int, default=5, help="how many charts and tables to show")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(find_chromium() or sys.exit("Chromium is not installed"), Path(profile))
        try:
            browser.call("Emulation.setScrollbarsHidden", hidden=True)
            browser.open(arguments.page.resolve())
            if browser.problems():
                sys.exit(str(browser.problems()))
            bottom = browser.evaluate(f"[...document.querySelectorAll('section')].slice(0, {arguments.sections})"
                                      ".at(-1).getBoundingClientRect().bottom")
            browser.screenshot(arguments.picture, round(bottom) + 14)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
