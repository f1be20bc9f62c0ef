"""The program's commands, as functions."""

from __future__ import annotations

import json
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .models import Inputs, Workload, export, file_name, input_file
from .program import InputError, Option, PathName, call
from .results import Comparison, Report, Result, data_frame

if TYPE_CHECKING:
    import pandas

PATH_OPTIONS = {"schedule", "save_schedule", "ensemble", "outputs", "json", "html", "figure", "timeline",
                "memory_trace"}


def is_path(option: str, value: Option) -> bool:
    return isinstance(value, (str, os.PathLike)) and (option in PATH_OPTIONS or
                                                      option == "config" and os.path.isfile(value))


def refuse_streams(options: Mapping[str, Option]) -> None:
    for option, value in options.items():
        if option in PATH_OPTIONS and str(value) == "-":
            raise InputError(f'{option}="-": the program\'s standard streams are not Python\'s, so name a file')


def simulate(command: str, workload: Workload, inputs: Inputs,
             options: dict[str, Option]) -> tuple[Any, str, Report]:
    refuse_streams(options)
    with tempfile.TemporaryDirectory(prefix="swsim-") as name:
        scratch = Path(name)
        folder = None
        if isinstance(workload, (str, os.PathLike)):
            if not (inputs is None or isinstance(inputs, Mapping)):
                raise InputError('the inputs of a built-in workload or a file go by name, as in inputs={"x": x}')
            operand, named = os.fspath(workload), inputs or {}
        else:
            # The program runs beside the model, so that its result holds no temporary path.
            folder, operand = scratch, file_name(workload)
            named = export(workload, scratch / operand, inputs)
            options = {key: os.path.abspath(str(value)) if is_path(key, value) else value
                       for key, value in options.items()}
            if options.get("batch"):
                named = {}  # examples of another size
        files = {key: input_file(value, scratch / f"input{i}.npy") for i, (key, value) in enumerate(named.items())}
        if files:
            options["input"] = {key: path.name if path.parent == folder else path for key, path in files.items()}
        options["json"] = options.get("json") or scratch / "result.json"
        options["html"] = options.get("html") or scratch / "report.html"
        outcome = call(command, operand, options, folder)
        outcome.check()
        return json.loads(Path(str(options["json"])).read_bytes()), outcome.text, Report(str(options["html"]))


def run(workload: Workload, inputs: Inputs = None, **options: Option) -> Result:
    """Simulates once, as in `run("resnet50", fusion="none", batch=8, set={"cpe.ldm": "128KiB"})`.

    The workload is a built-in name, a path, an onnx.ModelProto, or a torch.nn.Module with example `inputs`.
    """
    return Result(*simulate("run", workload, inputs, options))


def compare(workload: Workload, inputs: Inputs = None, **options: Option) -> Comparison:
    """Simulates at every fusion level. The arguments are those of `run`."""
    return Comparison(*simulate("compare", workload, inputs, options))


def plain_value(value: Any) -> Any:
    """A path, a range or something of NumPy's, as JSON can hold it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise InputError(f"a sweep cannot hold a {type(value).__name__}; save a model with swsim.export, and give its path")


def sweep(study: Mapping[str, Any] | PathName, out: PathName, **options: Option) -> pandas.DataFrame:
    """Runs what the folder `out` lacks, and returns the rows of its results.csv. After Ctrl-C, call it again.

    `study` is a sweep file, or its contents as a dict, whose paths start in the working folder. Points that failed
    have their rows, and give a warning.
    """
    refuse_streams(options)
    if isinstance(study, Mapping):
        operand, text = "-", json.dumps(study, default=plain_value, ensure_ascii=False, indent=1)
    else:
        operand, text = os.fspath(study), ""
    with tempfile.TemporaryDirectory(prefix="swsim-") as scratch:
        result = Path(scratch, "result.json")
        outcome = call("sweep", operand, {**options, "output": out, "json": result}, standard_input=text)
        if not result.exists():
            outcome.check()
        if outcome.status != 0:
            warnings.warn(outcome.message, stacklevel=2)
        if options.get("json"):
            Path(str(options["json"])).write_bytes(result.read_bytes())
        table = json.loads(result.read_bytes())
    return data_frame(table["points"], table["columns"])
