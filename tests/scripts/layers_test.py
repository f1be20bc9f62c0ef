"""The build refuses includes that cross the layers, in a small project made with our CMake functions."""

import subprocess
import unittest

from command_case import SOURCE, CommandCase

PROJECT = f"""\
cmake_minimum_required(VERSION 3.25)
project(layers LANGUAGES CXX)
include("{SOURCE}/scripts/cmake/component.cmake")
foreach(folder models/low sim/middle sim/middle/inner sim/top)
  add_subdirectory(${{folder}})
endforeach()
swsim_enforce_layers()
"""
LINKS = {"models/low": "", "sim/middle/inner": "", "sim/middle": "PUBLIC swsim_low PRIVATE swsim_inner",
         "sim/top": "PRIVATE swsim_middle"}
LAWFUL: dict[str, list[str]] = {
    "sim/middle/middle.h": ["models/low/low.h", "sim/middle/part.h"], "sim/middle/part.h": [],
    "sim/middle/own.h": ["sim/middle/inner/inner.h"], "sim/middle/middle.cpp": ["sim/middle/own.h"],
    "sim/top/top.cpp": ["sim/middle/middle.h", "models/low/low.h"]}


class Layers(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.write("CMakeLists.txt", PROJECT)
        for folder, links in LINKS.items():
            name = folder.rpartition("/")[2]
            self.write(f"{folder}/CMakeLists.txt", f"swsim_component({name} {links})\n")
            self.write(f"{folder}/{name}.h", "")
            self.write(f"{folder}/{name}.cpp", "")
        for file, headers in LAWFUL.items():
            self.write(file, "".join(f'#include "{header}"\n' for header in headers))
        self.execute("cmake", "-B", "build")
        self.execute("cmake", "--build", "build")

    def refuses(self, file: str, text: str, message: str) -> None:
        before = self.read(file)
        self.write(file, text + "\n")
        done = subprocess.run(["cmake", "--build", "build", "--target", "swsim_top"], cwd=self.folder, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(message, done.stdout)
        self.write(file, before)

    def test_each_kind_of_crossing_fails_the_build(self) -> None:
        self.refuses("sim/middle/middle.cpp", '#include "sim/top/top.h"',
                     "sim/middle/middle.cpp includes sim/top/top.h, but swsim_middle does not link swsim_top")
        self.refuses("sim/middle/middle.cpp", '#include "../top/top.h"', "does not link swsim_top")
        self.refuses("sim/top/top.cpp", "#include <sim/middle/inner/inner.h>", "swsim_top does not link swsim_inner")
        self.refuses("sim/middle/part.h", '#include "sim/middle/inner/inner.h"',
                     "is public (sim/top/top.cpp uses it), but swsim_middle does not link swsim_inner PUBLIC")
        self.refuses("models/low/low.cpp", '#include "sim/top/top.h"', "models/ may use nothing of sim/")
        self.refuses("models/low/CMakeLists.txt", "swsim_component(low PRIVATE swsim_inner)",
                     "models/low links swsim_inner, but models/ may use nothing of sim/")


if __name__ == "__main__":
    unittest.main()
