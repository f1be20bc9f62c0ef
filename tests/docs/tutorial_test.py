"""Runs the tutorial's commands, and holds its conclusions against what they print."""

import os
import re
import unittest
from pathlib import Path

from command_case import SOURCE, SWSIM, CommandCase


class Tutorial(CommandCase):
    def test_commands_run_and_conclusions_hold(self) -> None:
        blocks = re.findall(r"^```sh\n(.*?)^```", (SOURCE / "docs/tutorial.md").read_text(), re.M | re.S)
        path = f"{Path(SWSIM).parent}:{os.environ['PATH']}"
        _, compared, explained, swept, table = (
            self.execute("bash", "-euc", block, env={**os.environ, "PATH": path}).stdout for block in blocks)

        self.assertRegex(compared, r"Launches +3 +2 +1\n")
        self.assertEqual(explained.count("Not fused"), 1)
        self.assertIn("36 ok", swept)
        self.assertIn('data-kind="sweep"', self.read("report.html"))
        gain = {(int(ldm), int(rate)): float(x) for ldm, rate, x in re.findall(r"(\d+) KiB +(\d+) MT/s (.*)x", table)}
        for rate in (533, 1066, 2133):
            self.assertGreater(gain[64, rate], gain[4, rate])
        by_rate = [gain[64, rate] for rate in (533, 1066, 2133)]
        self.assertLess(max(by_rate) - min(by_rate), min(by_rate) - gain[4, 2133])


if __name__ == "__main__":
    unittest.main()
