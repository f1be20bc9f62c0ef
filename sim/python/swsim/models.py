"""Models and tensors in memory, as the files that the program reads."""

from __future__ import annotations

import inspect
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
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


def tensors_in(value: Any) -> list[Any]:
    """In the order in which PyTorch's exporter makes them inputs."""
    if isinstance(value, (tuple, list, Mapping)):
        return [tensor for item in (value.values() if isinstance(value, Mapping) else value)
                for tensor in tensors_in(item)]
    return [value] if is_a(value, "torch", "Tensor") else []


def export_module(module: Any, path: Path, inputs: Inputs) -> dict[str, Any]:
    import onnx
    import torch
    if inputs is None:
        raise InputError("a torch.nn.Module needs example inputs, as in inputs=(x,)")
    keywords = dict(inputs) if isinstance(inputs, Mapping) else {}
    tensors = tensors_in(inputs)
    named = {f"input{i}": tensor for i, tensor in enumerate(tensors)}
    if keywords:
        # The exporter orders keyword arguments as `forward` does.
        order = list(inspect.signature(module.forward).parameters)
        keywords = dict(sorted(keywords.items(), key=lambda item: (order + [item[0]]).index(item[0])))
        named = dict(zip(named, tensors_in(keywords)))
    with warnings.catch_warnings():
        # The newer exporter needs onnxscript. Folding constants would hide what fusion gains by folding normalisation.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(module, () if keywords else in_order(inputs), str(path), kwargs=keywords, dynamo=False,
                          input_names=list(named), do_constant_folding=False, opset_version=17)
    used = {value.name for value in onnx.load(str(path), load_external_data=False).graph.input}
    return {name: tensor for name, tensor in named.items() if name in used}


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
    numpy.save(path, value.detach().cpu().numpy() if is_a(value, "torch", "Tensor") else value)
    return path
