"""swsim sensitivity, and the ranges that `swsim config --describe` gives."""

import json
import unittest

from command_case import CommandCase

EMPTY_KERNEL = "kernel k ldm=64\nend\nlaunch k\nlaunch k\n"


class Sensitivity(CommandCase):
    def test_describe(self) -> None:
        config = self.result("config", "--set", "cpe.ldm=128KiB")
        described = {p["key"]: p for p in self.result("config", "--describe", "--set", "cpe.ldm=128KiB")["parameters"]}
        for key, parameter in described.items():
            *sections, leaf = key.split(".")
            section = config
            for name in sections:
                section = section[name]
            self.assertEqual(section.pop(leaf), parameter["value"])
            self.assertEqual(parameter["plausible"] is None, parameter["source"] in ("published", "set"))
            least, most = parameter["range"]
            low, high = parameter["plausible"] or parameter["range"]
            self.assertTrue(least <= low <= parameter["sw26010"] <= high <= most, key)
        self.assertNotRegex(json.dumps(config), r'": [^{]')
        self.assertEqual([described["cpe.ldm"][name] for name in ("value", "sw26010", "unit", "source", "range")],
                         [131072, 65536, "B", "set", [256, 16 << 20]])
        assumed = ("mpe.l2.latency", "mpe.l1.latency", "cpe.fetch.line", "memory.timing.wr")
        self.assertEqual([described[key]["plausible"] for key in assumed],
                         [[9, 20], [3, 6], [64, 256], [10e-9, 22.5e-9]])
        self.assertRegex(self.swsim("config", "--describe").stdout, r"cpe.ldm +64 KiB +B +published +256 B to 16 MiB")
        self.refused(["config", "--describe", "--modules"], "not both")

    def test_launches_alone_are_worked_out_by_hand(self) -> None:
        self.write("empty.trace", EMPTY_KERNEL)
        study = self.result("sensitivity", "empty.trace", "--fusion", "none")
        self.assertEqual([p["key"] for p in study["parameters"][:2]], ["mpe.launch", "mpe.join"])
        for parameter in study["parameters"][:2]:
            for seconds, value in zip(parameter["seconds"], parameter["plausible"]):
                self.assertAlmostEqual((seconds - study["seconds"]) * 1.45e9, 2 * (value - parameter["value"]), 4)
        self.assertEqual({p["source"] for p in study["parameters"]}, {"fitted", "assumed"})
        self.assertEqual({tuple(p["speedup"]) for p in study["parameters"]}, {(1, 1)})

    def test_ends_agree_with_replays_and_any_number_of_jobs(self) -> None:
        words = ["sensitivity", "block.yaml", "--only", "dma.reply", "--only", "cpe.fetch", "--json", "-"]
        text = self.swsim(*words, "-j1").stdout
        self.assertEqual(text, self.swsim(*words, "-j5").stdout)
        parameters = json.loads(text)["parameters"]
        swings = [p["seconds"][1] - p["seconds"][0] for p in parameters]
        self.assertEqual(swings, sorted(swings, reverse=True))
        self.assertEqual(len(parameters), 4)
        for level in ("none", "primitive"):
            self.swsim("compile", "block.yaml", "--fusion", level, "-o", f"{level}.trace")
        for parameter in parameters:
            for end in parameter["ends"]:
                base, fused = (self.result("run", f"{level}.trace", f"--set={parameter['key']}={end['value']}")
                               for level in ("none", "primitive"))
                self.assertEqual(end["seconds"], fused["seconds"])
                self.assertAlmostEqual(end["speedup"], base["cycles"] / fused["cycles"])
                for key in ("seconds", "speedup"):
                    self.assertTrue(parameter[key][0] <= end[key] <= parameter[key][1])

    def test_what_is_set_does_not_move(self) -> None:
        words = ["sensitivity", "block.yaml", "--only=mpe.join", "--only=mpe.launch", "--only=mpe.misses",
                 f"--set=mpe.join={self.result('config')['mpe']['join']}"]
        self.assertRegex(self.swsim(*words).stdout,
                         r"\nmpe.launch +fitted.*\n\nNo effect\n  mpe.misses\n\nSet, so not moved\n  mpe.join\n$")

    def test_bad_names(self) -> None:
        self.refused(["sensitivity", "block.yaml", "--only", "mpe.lunch"], "mpe.launch")
        self.refused(["sensitivity", "block.yaml", "--only", "cpe.ldm"], "published")


if __name__ == "__main__":
    unittest.main()
