"""Finding the program, and calling it."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

PathName = Union[str, "os.PathLike[str]"]
Option = Union[None, bool, int, float, PathName, Mapping[str, Any], Iterable[str]]

ERROR_PREFIX = "swsim: error: "
# The options whose result keys have other names, which are the natural ones for a dict or a list.
OPTION_NAMES = {"dims": "dim", "cuts": "cut"}


class Error(Exception):
    """Anything that swsim refuses or fails at."""


class InputError(Error, ValueError):
    """Bad input, or a workload that does not fit the chip: the program's exit status 2."""


class SimulationError(Error, RuntimeError):
    """A check failed, the simulated program faulted, or a file could not be written: exit status 1."""


def program_path() -> Path:
    """$SWSIM; else the program that was installed with this package, or built in its checkout; else the one on PATH."""
    package = Path(__file__).resolve().parent
    beside = [str(package / "../../../../bin/swsim"), str(package / "../../../build/swsim")]
    chosen = os.environ.get("SWSIM")
    for name in [chosen] if chosen else [*beside, "swsim"]:
        if found := shutil.which(name):
            return Path(found).resolve()
    raise Error(f"SWSIM is {chosen}, which is no program" if chosen else
                "the swsim program is neither beside this package nor on PATH; install it, or set SWSIM to its path")


def option_words(options: Mapping[str, Option]) -> list[str]:
    words = []
    for keyword, value in options.items():
        option = "--" + OPTION_NAMES.get(keyword, keyword).replace("_", "-")
        if isinstance(value, bool) or value is None:
            words += [option] if value else []
        elif isinstance(value, Mapping):
            words += [f"{option}={name}={item}" for name, item in value.items()]
        elif isinstance(value, Iterable) and not isinstance(value, str):
            words += [f"{option}={item}" for item in value]
        else:
            words.append(f"{option}={value}")
    return words


@dataclass
class Outcome:
    status: int
    text: str
    message: str

    def check(self) -> None:
        if self.status != 0:
            kind = InputError if self.status == 2 else SimulationError
            raise kind(self.message or f"swsim ended with status {self.status}")


def call(command: str, operand: str, options: Mapping[str, Option], folder: Path | None = None,
         standard_input: str = "") -> Outcome:
    """Notices and progress go on to sys.stderr as they come. An exception here, such as Ctrl-C, stops the program."""
    words = [str(program_path()), command, *option_words(options), "--", operand]
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as text:
        source.write(standard_input.encode())
        source.seek(0)
        errors: list[str] = []
        with subprocess.Popen(words, cwd=folder, stdin=source, stdout=text, stderr=subprocess.PIPE, encoding="utf-8",
                              errors="replace") as process:
            try:
                for line in process.stderr or ():
                    if errors or line.startswith(ERROR_PREFIX):
                        errors.append(line.removeprefix(ERROR_PREFIX))
                    else:
                        sys.stderr.write(line)
            except BaseException:
                process.terminate()
                process.wait()
                raise
        text.seek(0)
        return Outcome(process.returncode, text.read().decode(errors="replace"), "".join(errors).strip())
