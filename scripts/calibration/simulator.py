"""Runs `swsim validate` on the measurements, or on a sample of them."""

import hashlib
import json
import math
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Values = dict[str, float]
Set = dict[str, Any]
# By set, the logarithm of simulated over measured for each scored point.
Residuals = dict[str, list[float]]

JOB_LOG = "swdnn_job_log.txt"
# The sample has every so many rows of a table, and these jobs of the log: small images, and every kind of block.
ROW_STRIDES = {"swcaffe_relu": 5, "swcandle_copy": 5, "swcaffe_dma": 19, "swdnn_groups": 3, "swcandle_broadcast": 1,
               "swstendsl_stencil": 9, "thesis_strided_dma": 7}
SAMPLED_JOBS = (0, 11, 20, 25)
BUILT_IN = ("overlap", "hpcg")


@dataclass
class Fitted:
    key: str
    start: float
    low: float
    high: float
    kind: str  # "real", "whole" or "size", which is a power of two


def quantity(text: str) -> float:
    number, _, unit = text.partition(" ")
    return float(number) * {"": 1, "B": 1, "KiB": 1024}[unit]


def keyed_lines(yaml: str) -> Iterator[tuple[str, str]]:
    """Each line of a configuration in block style, with its dotted key or an empty one."""
    path: list[str] = []
    for line in yaml.splitlines():
        match = re.match(r"( *)(\w+):", line)
        if match:
            path[len(match[1]) // 2:] = [match[2]]
        yield ".".join(path) if match else "", line


def write_sample(silicon: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, stride in ROW_STRIDES.items():
        header, *rows = (silicon / f"{name}.csv").read_text().splitlines()
        (folder / f"{name}.csv").write_text("\n".join([header, *rows[stride // 2::stride]]) + "\n")
    jobs = [job for job in re.split(r"(?=Job <)", (silicon / JOB_LOG).read_text()) if "Finish conv" in job]
    (folder / JOB_LOG).write_text("".join(jobs[number] for number in SAMPLED_JOBS))


def residuals(sets: list[Set]) -> Residuals:
    return {s["name"]: [math.log(p["simulated"] / p["measured"]) for p in s["points"] if p["scored"]] for s in sets}


class Simulator:
    """Keeps each result in `cache`, under the program, the measurements and the command that gave it."""

    def __init__(self, program: Path, jobs: int, cache: Path) -> None:
        self.program = program
        self.jobs = jobs
        self.cache = cache
        self.version = hashlib.sha256(program.read_bytes())

    def command(self, name: str, values: Values) -> list[str]:
        return [str(self.program), name, *(f"--set={key}={value:g}" for key, value in sorted(values.items()))]

    def accepts(self, key: str, value: float) -> bool:
        return subprocess.run(self.command("config", {key: value}), capture_output=True).returncode == 0

    def validate(self, name: str, folder: Path | None, values: Values) -> Set:
        """One set, from its file in `folder` or else built in."""
        command = [*self.command("validate", values), "--json", "-", "--only", name]
        key = self.version.copy()
        key.update(" ".join(command[1:]).encode())
        if folder and name not in BUILT_IN:
            file = folder / (JOB_LOG if name in ("swdnn_conv", "swdnn_dma") else f"{name}.csv")
            key.update(file.read_bytes())
            command.append(str(file))
        saved = self.cache / f"{key.hexdigest()}.json"
        if not saved.exists():
            done = subprocess.run([*command, "-j", str(self.jobs)], capture_output=True, text=True)
            if done.returncode != 0:
                sys.exit(done.stderr.strip())
            saved.write_text(done.stdout)
        entry: Set = json.loads(saved.read_text())["sets"][0]
        return entry

    def fitted(self) -> list[Fitted]:
        text = subprocess.run(self.command("config", {}), capture_output=True, text=True, check=True).stdout
        found = []
        for key, line in keyed_lines(text):
            if key.startswith(("energy.", "area.")):  # they change no time
                continue
            if match := re.search(r": (.*?) *#.*fitted within \[(.*?), (.*?)\]", line):
                start, low, high = map(quantity, match.groups())
                kind = "size" if match[1].endswith("B") else "real" if self.accepts(key, low + 0.5) else "whole"
                found.append(Fitted(key, start, low, high, kind))
        return found
