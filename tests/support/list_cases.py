"""Prints the cases of a file of unit tests as a CMake list, and fails if there are none."""

import importlib
import sys
import unittest
from pathlib import Path

file = Path(sys.argv[1])
sys.path.insert(0, str(file.parent))
names = [f"{name}.{method}" for name, value in vars(importlib.import_module(file.stem)).items()
         if isinstance(value, type) and issubclass(value, unittest.TestCase)
         for method in unittest.TestLoader().getTestCaseNames(value)]
if not names:
    sys.exit(f"{file} has no tests")
print(";".join(names), end="")
