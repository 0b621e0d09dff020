"""A classifier from its state dict. Keys and shapes give the layers, and the user the rest.

Every weight must find its place, and the title says all that was assumed.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, permutations, takewhile
from typing import NamedTuple

import numpy as np

from dmmkit import Computation, LearnerError, Program, limits
from dmmkit_torch import describe
from dmmkit_torch.checkpoint import read_weights
from dmmkit_torch.describe import Cell, Gates, Stage, Weights

_KEY = re.compile(r"(?:(.*)\.)?((?:weight|bias)(?:_(?:ih|hh|hr)(?:_l\d+)?)?|running_(?:mean|var))")
_CELLS: dict[float, Cell] = {1: "RNN_TANH", 3: "GRU", 4: "LSTM"}
_ACTIVATIONS = "relu", "tanh", "sigmoid", "leaky_relu", "softmax", "log_softmax"
_WITH_SETTING = "recurrent", "conv", "norm", "leaky_relu"
_IN_PYTHON = "wrap the network in dmmkit_torch.TorchModel, and write that with dmmkit.save_model."


class Layer(NamedTuple):
    """A module, or an activation, which has no weights."""

    name: str
    weights: dict[str, Weights]
    setting: str = ""

    @property
    def kind(self) -> str:
        if any(field.startswith("weight_hh") for field in self.weights):
            return "recurrent"
        if "running_var" in self.weights:
            return "norm"
        axes = np.ndim(self.weights.get("weight", 0))
        return {2: "matrix", 3: "conv"}.get(axes, "other") if self.weights else self.name

    @property
    def may_embed(self) -> bool:
        return self.kind == "matrix" and "bias" not in self.weights


@np.errstate(all="ignore")  # A computation refuses weights that are not finite.
def read(
    content: bytes, alphabet: tuple[str, ...] | None, layers: str | None
) -> Computation | None:
    """None if it is no recurrent or convolutional network's state dict."""
    weights, types = read_weights(content)
    modules = _modules(weights)
    if not any(each.kind in ("recurrent", "conv") for each in modules.values()):
        return None
    if any(name.endswith("_reverse") for name in weights):
        raise LearnerError(
            "It reads both ways. Give dmmkit.extract a function that calls it, with batched=True."
        )
    assumed = "float32 arithmetic"
    if narrow := " and ".join(sorted(each for each in types if re.search("float(16|8)", each))):
        assumed += f" on its {narrow} weights"
    items = (layers or "").replace(",", " ").split()
    for unused in (item[1:] for item in items if item[0] == "-"):
        used = {name: e for name, e in modules.items() if not f"{name}.".startswith(f"{unused}.")}
        if len(used) == len(modules):
            known = ", ".join(modules)[:200]
            raise LearnerError(f"--layers leaves out {unused}, which is none of {known}.")
        modules, assumed = used, f"{assumed}, no use of {unused}"
    try:
        chain = _chain(modules, [item for item in items if item[0] != "-"])
        return _network(chain or _evident([*modules.values()], alphabet), alphabet, assumed)
    except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise LearnerError(f"Its weights and layers do not fit together: {error}.") from error


def _modules(weights: dict[str, Weights]) -> dict[str, Layer]:
    """By name, less what all names begin with, such as the `module.` of `nn.DataParallel`."""
    for name in [name[:-5] for name in weights if name.endswith("_mask")]:
        if f"{name}_orig" in weights:  # It was pruned.
            weights[name] = weights.pop(f"{name}_orig") * weights.pop(f"{name}_mask")
    columns = map(set, zip(*(key.split(".")[:-1] for key in weights), strict=False))
    shared = sum(len(each.pop()) + 1 for each in takewhile(lambda each: len(each) == 1, columns))
    modules: dict[str, Layer] = {}
    for key, array in weights.items():
        if not key.endswith("num_batches_tracked"):
            match = _KEY.fullmatch(key := key[shared:])
            name, field = match.groups("self") if match else (key, key)
            modules.setdefault(name, Layer(name, {})).weights[field] = array
    return modules


def _chain(modules: dict[str, Layer], items: list[str]) -> list[Layer]:
    """The layers that the user names, if any."""
    chain = []
    for name, _, setting in (item.partition(":") for item in items):
        if name not in modules and name.lower() not in _ACTIVATIONS:
            known = ", ".join([*modules, *_ACTIVATIONS])
            raise LearnerError(f"--layers names {name}, which is none of {known}.")
        chain.append(modules.get(name, Layer(name.lower(), {}))._replace(setting=setting))
        if setting and chain[-1].kind not in _WITH_SETTING:
            raise LearnerError(f"In --layers, {name} takes no setting.")
    placed = chain or [each for each in modules.values() if each.kind != "other"]
    if left := sorted(modules.keys() - {each.name for each in placed}):
        raise LearnerError(
            f"No place is known for {', '.join(left)[:200]}. In --layers, name each module that "
            f"runs, and put a minus before what has no part in the answer. Or {_IN_PYTHON}"
        )
    return chain


def _evident(modules: list[Layer], alphabet: tuple[str, ...] | None) -> list[Layer]:
    """One recurrent module, one linear head and perhaps an embedding, if they fit just one way."""
    fitting = []
    for *tables, body, head in permutations(modules) if len(modules) in (2, 3) else ():
        follows = re.search(r"(^|\.)[1-9]\d*$", head.name)  # Something, in an `nn.Sequential`.
        if (body.kind, head.kind) == ("recurrent", "matrix") and not follows:
            reads = _gates(body)[1][0].weight_ih.shape[1]
            if all(each.may_embed and each.weights["weight"].shape[1] == reads for each in tables):
                fitting.append([*tables, body, head])
    if len(fitting) > 1 and alphabet is not None:  # Either matrix could be the embedding.
        fitting = [each for each in fitting if _rows(each[0].weights["weight"], alphabet).size]
    if len(fitting) == 1:
        return fitting[0]
    windowed = any(each.kind == "conv" for each in modules)
    early = ("conv", "norm") if windowed else ("recurrent",)
    likely = sorted(modules, key=lambda each: (not each.may_embed, each.kind not in early))
    example = ""
    for one, after in pairwise(likely):
        bare = one.kind == "recurrent" or one.may_embed or after.kind == "norm"
        example += f"{one.name}," + "ACTIVATION," * (not bare)
    convolutions = (
        " A convolution is taken to be causal, padded with zeros on the left, with no stride, "
        "pooling or skip connection. Write a dilation of 2 as NAME:2."
    ) * windowed
    raise LearnerError(
        "Its keys do not show the order of its layers, or what lies between them. Name them as "
        f"they run, with any activations (relu, tanh, …) and no dropout, such as --layers "
        f"{example[:400]}{likely[-1].name}.{convolutions} Or {_IN_PYTHON}"
    )


def _gates(module: Layer) -> tuple[Cell, list[Gates]]:
    by_depth: dict[int, dict[str, Weights]] = {}
    for key, array in module.weights.items():
        field, _, depth = key.partition("_l")
        by_depth.setdefault(int(depth or 0), {})[field] = array
    layers = [Gates(**by_depth[depth]) for depth in range(len(by_depth))]
    units = (layers[0].weight_hh if layers[0].weight_hr is None else layers[0].weight_hr).shape[1]
    if (cell := _CELLS.get(len(layers[0].weight_hh) / units)) is None:
        raise LearnerError("Its recurrent weights are not those of an RNN, a GRU or an LSTM.")
    if module.setting and (cell != "RNN_TANH" or module.setting not in ("tanh", "relu")):
        raise LearnerError("Of recurrent modules, only an nn.RNN takes a setting: tanh or relu.")
    return "RNN_RELU" if module.setting == "relu" else cell, layers


def _network(chain: list[Layer], alphabet: tuple[str, ...] | None, assumed: str) -> Computation:
    names = " → ".join(each.name + f":{each.setting}" * bool(each.setting) for each in chain)
    assumed += f", {chain[0].name} as an nn.Embedding" if chain[0].may_embed else ", one-hot inputs"
    table = chain.pop(0).weights["weight"] if chain[0].may_embed else None
    recurrent = []
    while chain and chain[0].kind == "recurrent":
        recurrent.append(_gates(chain.pop(0)))
    if len({cell for cell, _ in recurrent}) > 1 or not (recurrent or chain[0].kind == "conv"):
        raise LearnerError(
            "After any embedding must come convolutions, or recurrent modules of one kind. "
            f"For another network, {_IN_PYTHON}"
        )
    layers = [layer for _, own in recurrent for layer in own]
    reads = (layers[0].weight_ih if layers else chain[0].weights["weight"]).shape[1]
    inputs = np.eye(reads) if table is None else table
    alphabet, rows = _symbols(inputs, alphabet)
    if layers:
        cell = recurrent[0][0]
        sizes = [each.weight_hh.shape[1] for each in layers]
        width = sizes[-1]
        sizes += [len(each.weight_hh) // 4 for each in layers if cell == "LSTM"]
        start, step = describe.recurrence(cell, layers, rows, [np.zeros(size) for size in sizes])
        program, source = Program(len(sizes)), len(layers) - 1
        title, begins = describe.title(cell, layers), "a start at zero"
    else:
        start, step, program, width = None, None, Program(), reads
        source = program.add("lookup", arrays=[rows])
        title = "causal convolutions"
        begins = "no stride, no dilation but as named, zeros on the left of each"
    stages: list[Stage] = []
    for layer in chain:
        stages += _stages(layer, width, windowed=not layers)
        width = len(layer.weights["weight"]) if layer.kind in ("matrix", "conv") else width
    threshold = None if width > 1 else 0.5 * names.endswith("→ sigmoid")
    answer = "its largest score" if threshold is None else f"a score above {threshold:g}"
    order = ", ".join(alphabet[:4]) + ", …" * (len(alphabet) > 4)
    title += (
        f" (read from a state dict as {names}: {assumed}, {begins}, {answer} at the last step, "
        f"and tokens in the order {order}{' beside the padding' * (len(rows) < len(inputs))})"
    )
    output = describe.scored(program, source, stages, width, threshold)
    classes = tuple(map(str, range(max(width, 2))))
    network = Computation(alphabet, output, start, step, classes, title=title)
    limits.DEPTH.check(network.depth, "The network has depth {}")
    return network


def _stages(layer: Layer, width: int, windowed: bool) -> Sequence[Stage]:
    """Settings default to PyTorch's."""
    weights = layer.weights
    if layer.kind in ("matrix", "conv") and (reads := weights["weight"].shape[1]) != width:
        raise ValueError(f"{layer.name} reads {reads} values, but is given {width}")
    match layer.kind:
        case "matrix":
            return [describe.linear(weights["weight"], weights.get("bias"))]
        case "conv" if windowed and int(layer.setting or 1) > 0:
            return describe.convolution(int(layer.setting or 1), True, **weights)
        case "norm":
            return [describe.batch_norm(float(layer.setting or 1e-5), **weights)]
        case "leaky_relu":
            return describe.leaky_relu(float(layer.setting or 0.01), width)
        case name if name in _ACTIVATIONS:
            return [Stage(name)]
    raise LearnerError(f"{layer.name} cannot stand there. For such a network, {_IN_PYTHON}")


def _rows(inputs: Weights, alphabet: tuple[str, ...]) -> Weights:
    """The row that each symbol enters as, or none if the counts differ."""
    unpadded = inputs[inputs.any(axis=1)]  # `padding_idx` keeps a row at zero.
    return next((each for each in (inputs, unpadded) if len(each) == len(alphabet)), inputs[:0])


def _symbols(inputs: Weights, alphabet: tuple[str, ...] | None) -> tuple[tuple[str, ...], Weights]:
    if alphabet is not None and (rows := _rows(inputs, alphabet)).size:
        return alphabet, rows
    used = inputs.any(axis=1)
    example = ",".join(map(str, range(min(used.sum(), 4)))) + ",…" * int(used.sum() > 4)
    raise LearnerError(
        f"The network reads {used.sum()} tokens{' and padding' * (not used.all())}. Name the "
        f"symbol of each, in order, such as --alphabet {example}. If some are no symbols, "
        f"{_IN_PYTHON}"
    )
