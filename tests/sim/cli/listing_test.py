"""Holds the listing of every built-in against the manual, with a reader of its own."""

import re
import unittest

from command_case import SOURCE, CommandCase

REGISTER = r"\$(?:[12]?\d|3[01])"


def documented_mnemonics() -> set[str]:
    tables = (SOURCE / "docs/instructions.md").read_text().split("## Arithmetic")[1].split("`vmatch`")[0]
    return {word for span in re.findall("`([^`]+)`", tables) for word in span.split()}


class Listing(CommandCase):
    def check_line(self, line: str, mnemonics: set[str]) -> None:
        mnemonic, _, operands = line.split("#")[0].strip().partition(" ")
        self.assertIn(mnemonic, mnemonics)
        for operand in filter(None, operands.split(",")):
            if address := re.fullmatch(rf"(-?\d+)\({REGISTER}\)", operand):
                self.assertIn(int(address[1]), range(-32768, 32768), line)
            elif not re.fullmatch(rf"{REGISTER}|\.L\w+", operand):
                self.assertIn(int(operand), range(256), line)

    def test_every_built_in_is_real_code_that_reads_back(self) -> None:
        names = re.findall(r"^  (\S+)", self.swsim("list").stdout.split("\n\n")[0], re.M)
        self.assertGreater(len(names), 25)
        mnemonics = documented_mnemonics()
        for name in names:
            with self.subTest(name):
                self.swsim("compile", name, "--assembly", "first.s")
                lines = {line for line in self.read("first.s").splitlines() if line[:1].isspace()}
                self.assertGreater(len(lines), 10)
                for line in lines:
                    self.check_line(line, mnemonics)
                self.swsim("compile", "first.s", "--assembly", "second.s")
                self.assertEqual(self.read("second.s"), self.read("first.s"))

    def test_a_listing_runs_as_its_source_does(self) -> None:
        self.write("macros.trace", "array x bytes=64\nkernel k ldm=64KiB\narg r1, 0\nli r2, 64\nli r3, -1\n"
                   "store r3, [40000]\ndma_get ldm=r0, memory=r1, size=r2, reply=[40000]\ndma_wait [40000], r0\n"
                   "loop r4, 1000\nvload.i32 r5, [0]\nnext\nend\nlaunch k(x)\n")
        for workload in ("residual-block", "macros.trace"):
            self.swsim("compile", workload, "--assembly", "listing.s")
            self.assertEqual(self.result("run", "listing.s")["cycles"], self.result("run", workload)["cycles"])


if __name__ == "__main__":
    unittest.main()
