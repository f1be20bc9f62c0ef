"""Runs the swsim program, a cycle-level simulator of the Sunway SW26010.

A keyword is the program's option of that name: `fusion="none"` is `--fusion none`, `check=True` is `--check`, and a
dict or a list repeats the option, as in `set={"cpe.ldm": "128KiB"}`. docs/python.md has the rest.
"""

from .commands import compare, run, sweep
from .models import export
from .program import Error, InputError, SimulationError, program_path
from .results import Comparison, Gain, Report, Result

__all__ = ["Comparison", "Error", "Gain", "InputError", "Report", "Result", "SimulationError", "compare", "export",
           "program_path", "run", "sweep"]
