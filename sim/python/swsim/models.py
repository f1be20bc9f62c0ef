"""Models and tensors in memory, as the files that the program reads."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from .program import InputError, PathName

if TYPE_CHECKING:
    import onnx
    import torch

Model = Union["onnx.ModelProto", "torch.nn.Module"]
Workload = Union[PathName, Model]
# Arrays, tensors or files: by name, or in the order of the model's inputs.
Inputs = Union[Mapping[str, Any], Sequence[Any], None]


def is_a(value: Any, module: str, name: str) -> bool:
    """Imports nothing: a value cannot be of a class whose module was never loaded."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def in_order(inputs: Any) -> tuple[Any, ...]:
    return () if inputs is None else tuple(inputs) if isinstance(inputs, (tuple, list)) else (inputs,)


def map_tensors(value: Any, change: Callable[[Any], Any]) -> Any:
    """The same nest of tuples, lists and dicts, with each tensor changed."""
    if isinstance(value, Mapping):
        return {key: map_tensors(item, change) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return getattr(value, "_make", type(value))(map_tensors(item, change) for item in value)
    if is_a(value, "numpy", "ndarray"):
        raise InputError("a torch.nn.Module takes tensors, not NumPy arrays; torch.from_numpy converts them")
    return change(value) if is_a(value, "torch", "Tensor") else value


def over_tensors(module: Any, inputs: Inputs) -> Any:
    """The module as a function of the tensors in `inputs`. The exporter would make tensors of its flags too."""
    import torch
    if isinstance(module, torch.jit.ScriptModule):
        return module

    def forward(*tensors: Any) -> Any:
        rest = iter(tensors)
        arguments = map_tensors(inputs, lambda _: next(rest))
        return module(**arguments) if isinstance(inputs, Mapping) else module(*in_order(arguments))

    wrapper = torch.nn.Module()
    # Sharing these keeps the weights' names.
    vars(wrapper).update({key: vars(module)[key] for key in ("_modules", "_parameters", "_buffers")}, forward=forward)
    return wrapper.eval()


def export_module(module: Any, path: Path, inputs: Inputs) -> dict[str, Any]:
    import onnx
    import torch
    if inputs is None:
        raise InputError("a torch.nn.Module needs example inputs, as in inputs=(x,)")
    tensors: list[Any] = []
    map_tensors(inputs, tensors.append)
    names = [f"input{i}" for i in range(len(tensors))]
    modes = [(part, part.training) for part in module.modules()]
    try:
        # Without gradients, PyTorch's transformer layers take a shortcut that it cannot export.
        with warnings.catch_warnings(), torch.enable_grad():
            # The newer exporter needs onnxscript. Folded constants would hide the gain from folding normalisation.
            warnings.simplefilter("ignore", DeprecationWarning)
            torch.onnx.export(over_tensors(module.eval(), inputs), tuple(tensors), str(path), dynamo=False,
                              input_names=names, do_constant_folding=False, opset_version=17)
    except OSError:
        raise
    except Exception as error:  # the module's own code runs, and may raise anything
        raise InputError(f"PyTorch cannot export {type(module).__name__} with these inputs: {error}") from error
    finally:
        for part, training in modes:
            part.training = training
    used = {value.name for value in onnx.load(str(path), load_external_data=False).graph.input}
    return {name: tensor for name, tensor in zip(names, tensors) if name in used}


def export_proto(model: Any, path: Path, inputs: Inputs) -> dict[str, Any]:
    if any(weight.external_data for weight in model.graph.initializer):
        raise InputError("this model's weights are in other files; pass its path, or load it with them")
    path.write_bytes(model.SerializeToString())
    if isinstance(inputs, Mapping):
        return dict(inputs)
    weights = {weight.name for weight in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in weights]
    if len(in_order(inputs)) > len(names):
        raise InputError(f"{len(in_order(inputs))} inputs were given, and the model has {len(names)}")
    return dict(zip(names, in_order(inputs)))


def export(model: Model, path: PathName, inputs: Inputs = None) -> dict[str, Any]:
    """Saves a model as `run` and `compare` do, such as for a sweep. Returns the inputs by their names in the file."""
    if is_a(model, "torch.nn", "Module"):
        return export_module(model, Path(path), inputs)
    if is_a(model, "onnx", "ModelProto"):
        return export_proto(model, Path(path), inputs)
    raise InputError("a workload is a name, a path, an onnx.ModelProto or a torch.nn.Module, "
                     f"not {type(model).__name__}")


def file_name(model: Any) -> str:
    name = model.graph.name if is_a(model, "onnx", "ModelProto") else type(model).__name__
    return (re.sub(r"[^\w-]+", "_", name)[:40] or "model") + ".onnx"


def input_file(value: Any, path: Path) -> Path:
    """The value's own file, or `path` with the value saved in it."""
    if isinstance(value, (str, os.PathLike)):
        return Path(value).absolute()
    import numpy
    if is_a(value, "torch", "Tensor"):
        # NumPy lacks BF16 and the 8-bit floats, and FP32 holds their values exactly.
        narrow = value.is_floating_point() and value.element_size() < 4
        value = (value.float() if narrow else value).detach().cpu().numpy()
    numpy.save(path, value)
    return path
