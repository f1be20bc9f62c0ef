"""--timeline, against the rules of Chrome's trace format."""

import json
import unittest
from collections import defaultdict

from command_case import HOSTILE, CommandCase, hostile_workload


class Timeline(CommandCase):
    def tracks(self) -> dict[tuple[str, str], list[tuple[int, int, str]]]:
        """Slices in nanoseconds, by process and thread. Perfetto drops those that overlap on one thread."""
        events = json.loads(self.read("t.json"))["traceEvents"]
        processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
        threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        tracks = defaultdict(list)
        for e in events:
            if e["ph"] == "X":
                start = round(e["ts"] * 1000)
                end = start + round(e["dur"] * 1000)
                tracks[processes[e["pid"]], threads[e["tid"]]].append((start, end, e["name"]))
        for track, slices in tracks.items():
            slices.sort()
            self.assertTrue(all(a[1] <= b[0] for a, b in zip(slices, slices[1:])), track)
        return tracks

    def test_a_run_has_a_track_for_each_unit(self) -> None:
        self.write("odd.yaml", hostile_workload())
        run = self.result("run", "odd.yaml", "--fusion", "none", "--timeline", "t.json")
        self.assertEqual(run, self.result("run", "odd.yaml", "--fusion", "none"))
        tracks = self.tracks()
        self.assertEqual([name for _, _, name in tracks["kernels", "launches"]], [HOSTILE, "y"])
        self.assertEqual(max(slices[-1][1] for slices in tracks.values()), round(run["seconds"] * 1e9))
        for unit in ("MPE", "DMA", "memory", "CPE 0,0"):
            self.assertIn(("core group 0", unit), tracks)

    def test_a_comparison_has_every_level(self) -> None:
        self.swsim("compare", "block.yaml", "--timeline", "t.json")
        tracks = self.tracks()
        self.assertEqual([len(tracks[f"{level}: kernels", "launches"]) for level in ("none", "primitive")], [3, 1])

    def test_a_whole_network_stays_small(self) -> None:
        self.swsim("run", "resnet50", "--fusion", "none", "--timeline", "t.json")
        self.assertLess((self.folder / "t.json").stat().st_size, 20e6)
        self.assertIn(("core group 3", "CPE 7,7"), self.tracks())


if __name__ == "__main__":
    unittest.main()
