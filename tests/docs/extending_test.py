"""The guide quotes code that is built, and its commands do what it says."""

import re
import shlex
import unittest

from command_case import SOURCE, CommandCase

GUIDE = (SOURCE / "docs/extending.md").read_text()


def squeezed(code: str) -> str:
    return "".join(code.split())


class Extending(CommandCase):
    def test_each_excerpt_is_in_the_file_named_before_it(self) -> None:
        blocks = list(re.finditer(r"```(?:cpp|yaml)\n(.*?)```", GUIDE, re.S))
        self.assertGreaterEqual(len(blocks), 10)
        for block in blocks:
            path = re.findall(r"`([\w/]+\.(?:cpp|h|yaml))`", GUIDE[:block.start()])[-1]
            self.assertIn(squeezed(block[1]), squeezed((SOURCE / path).read_text()), path)

    def test_the_exp_instruction_shortens_softmax(self) -> None:
        stock, extended = (self.result(*shlex.split(line)[1:]) for line in re.findall(r"^swsim run .*", GUIDE, re.M))
        self.assertEqual(stock["statistics"]["instructions.optional"]["value"], 0)
        self.assertGreater(extended["statistics"]["instructions.optional"]["value"], 0)
        self.assertLess(extended["cycles_compute"], 0.7 * stock["cycles_compute"])
        self.assertTrue(extended["check"]["passed"])


if __name__ == "__main__":
    unittest.main()
