"""Read a classifier from a PyTorch state dict, with the user's word on what it computes.

A state dict holds weights by name. Their names and shapes tell what kind of module each belongs to,
but not the order of the modules, the activations between them, or anything else that `forward`
does. So the user names the layers in `--layers`. If they have not, the refusal suggests the
likeliest line. Every weight must find its place, and the network's title says all that is assumed.
In `--layers`, a minus marks a module that is not used. The other names make the "chain" of layers.
"""

import re
import shlex
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dmmkit import Computation, LearnerError, Program, limits
from dmmkit.support.phrases import common_prefix
from dmmkit_torch import layers as stock
from dmmkit_torch.checkpoint import read_weights
from dmmkit_torch.layers import Cell, Gates, Stage, Weights

_KEY = re.compile(r"(?:(.*)\.)?((?:weight|bias)(?:_(?:ih|hh|hr)(?:_l\d+)?)?|running_(?:mean|var))")
"""A stock module's key, such as `rnn.weight_ih_l0`: the module's name, and then the field's."""
_CELLS: dict[float, Cell] = {1: "RNN_TANH", 3: "GRU", 4: "LSTM"}
"""The kind of a recurrent module, by the rows that its weights have for each unit."""
_ACTIVATIONS = "relu", "tanh", "sigmoid", "leaky_relu", "softmax", "log_softmax"
_WITH_SETTING = "recurrent", "conv", "norm", "leaky_relu"
"""These may be written as NAME:SETTING, to give the activation, dilation, eps and slope in turn."""
_IN_PYTHON = "give the network to dmmkit_torch.wrap, and write that with dmmkit.save_model."
_SYMBOLS_SHOWN = 4  # So many are enough to show the symbols' order in a message.


class Layer(NamedTuple):
    """A module with its weights by field, or an activation, which has none."""

    name: str
    weights: dict[str, Weights]
    setting: str = ""

    @property
    def kind(self) -> str:
        """`recurrent`, `norm`, `matrix`, `conv` or `other`, or the name of an activation."""
        if not self.weights:
            return self.name
        if any(field.startswith("weight_hh") for field in self.weights):
            return "recurrent"
        if "running_var" in self.weights:
            return "norm"
        return {2: "matrix", 3: "conv"}.get(np.ndim(self.weights.get("weight", 0)), "other")

    @property
    def may_embed(self) -> bool:
        """An `nn.Embedding` has the same keys as an `nn.Linear` with no bias."""
        return self.kind == "matrix" and "bias" not in self.weights

    @property
    def reads(self) -> int:
        """How many values the module reads. For an embedding, it is how many it gives."""
        if self.kind == "recurrent":
            return _gates(self)[1][0].weight_ih.shape[1]
        return self.gives if self.kind == "norm" else self.weights["weight"].shape[1]

    @property
    def gives(self) -> int:
        if self.kind == "recurrent":
            return _gates(self)[1][-1].weight_hh.shape[1]
        return len(self.weights["running_var" if self.kind == "norm" else "weight"])

    def __str__(self) -> str:
        return f"{self.name}:{self.setting}" if self.setting else self.name


@np.errstate(all="ignore")  # Weights that are not finite are refused later, with a message.
def read(
    content: bytes, alphabet: tuple[str, ...] | None, layers: str | None
) -> Computation | None:
    """The network in a file, or None if it holds no recurrent or convolutional weights."""
    weights, types = read_weights(content)
    modules = _modules(weights)
    if not any(each.kind in ("recurrent", "conv") for each in modules.values()):
        return None
    if any(name.endswith("_reverse") for name in weights):
        raise LearnerError(
            "It reads both ways. Give dmmkit.extract a function that calls it, with batched=True."
        )
    double = "float64" in types
    arithmetic = "float64 arithmetic" if double else "float32 arithmetic"
    if narrow := " and ".join(sorted(each for each in types if re.search("float(16|8)", each))):
        arithmetic += f" on its {narrow} weights"
    items = (layers or "").replace(",", " ").split()
    unused = [item for item in items if item.startswith("-")]
    for name in (item[1:] for item in unused):
        modules = _without(modules, name)
    assumed = [arithmetic, *(f"no use of {item[1:]}" for item in unused)]
    try:
        if len(unused) == len(items):
            raise LearnerError(_asking_for_layers(list(modules.values()), alphabet, unused))
        chain = _chain(modules, [item for item in items if item not in unused])
        return _network(chain, alphabet, assumed, double)
    except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise LearnerError(f"Its weights and layers do not fit together: {error}.") from error


def _modules(weights: dict[str, Weights]) -> dict[str, Layer]:
    """The modules by name, less what all names begin with, such as `module.` from DataParallel."""
    for name in [name.removesuffix("_mask") for name in weights if name.endswith("_mask")]:
        if f"{name}_orig" in weights:  # It was pruned.
            weights[name] = weights.pop(f"{name}_orig") * weights.pop(f"{name}_mask")
    shared = common_prefix(key.split(".")[:-1] for key in weights)
    prefix = "".join(f"{name}." for name in shared)
    modules: dict[str, Layer] = {}
    for key, array in weights.items():
        if not key.endswith("num_batches_tracked"):
            match = _KEY.fullmatch(key := key.removeprefix(prefix))
            name, field = match.groups(default="self") if match else (key, key)
            modules.setdefault(name, Layer(name, {})).weights[field] = array
    return modules


def _without(modules: dict[str, Layer], unused: str) -> dict[str, Layer]:
    """The modules but for this one and those within it."""
    used = {name: each for name, each in modules.items() if not f"{name}.".startswith(f"{unused}.")}
    if len(used) == len(modules):
        raise LearnerError(f"--layers leaves out {unused}, which is none of {_listed(modules)}.")
    return used


def _listed(names: Iterable[str]) -> str:
    return textwrap.shorten(", ".join(names), 300, placeholder=" …")  # A few lines of a terminal.


def _chain(modules: dict[str, Layer], items: list[str]) -> list[Layer]:
    """The layers that the user names, which must include every module."""
    chain = []
    for name, _, setting in (item.partition(":") for item in items):
        if name not in modules and name.lower() not in _ACTIVATIONS:
            known = _listed([*_ACTIVATIONS, *modules])
            raise LearnerError(f"--layers names {name}, which is none of {known}.")
        chain.append(modules.get(name, Layer(name.lower(), {}))._replace(setting=setting))
        if setting and chain[-1].kind not in _WITH_SETTING:
            raise LearnerError(f"In --layers, {name} takes no setting.")
    if left := sorted(modules.keys() - {each.name for each in chain}):
        raise LearnerError(
            f"No place is known for {_listed(left)}. In --layers, name each module that "
            f"runs, and put a minus before what has no part in the answer. Or {_IN_PYTHON}"
        )
    return chain


def _asking_for_layers(
    modules: list[Layer], alphabet: tuple[str, ...] | None, unused: list[str]
) -> str:
    """The refusal of a state dict with no layers: the likeliest line, and what it would assume."""
    chain = _likeliest([each for each in modules if each.kind != "other"], alphabet)
    line = shlex.quote(",".join([*map(str, chain), *unused]))
    assumed = _assumptions(chain)
    if any(each.setting for each in chain):
        assumed.insert(0, "tanh in an nn.RNN (write NAME:relu if it is ReLU)")
    if any(each.kind == "relu" for each in chain):
        assumed.insert(0, f"relu between layers (the others are {', '.join(_ACTIVATIONS[1:])})")
    message = (
        "A state dict does not say what the network computes, so name its layers as they run. "
        f"The likeliest are:\n  --layers {line}\nCheck that against your forward. It assumes "
        f"{', '.join(assumed)}, and no step but those named. Leave dropout out."
    )
    if others := [each.name for each in modules if each.kind == "other"]:
        message += (
            f" It has no place for {_listed(others)}. If a weight has no part in the answer, add "
            "its name with a minus before it."
        )
    return f"{message} For any other network, {_IN_PYTHON}"


def _likeliest(modules: list[Layer], alphabet: tuple[str, ...] | None) -> list[Layer]:
    """The modules in an order in which their sizes fit, with the commonest activations."""
    bodies = [each for each in modules if each.kind in ("recurrent", "conv")]
    given = {each.gives for each in bodies}  # The first body reads a width that no other gives.
    first = min(bodies, key=lambda each: each.reads in given - {each.gives})
    width, left = first.reads, {each.name: each for each in modules}
    # The last matrix is needed as the head. Of the others, an embedding has a row for each symbol.
    matrices = [each for each in modules if each.kind == "matrix"]
    tables = [each for each in matrices if each.may_embed and each.reads == width]
    tables.sort(key=lambda each: not _symbol_rows(each.weights["weight"], alphabet or ()).size)
    chain = [left.pop(tables[0].name)] if tables and len(matrices) > 1 else []
    previous = ""

    def misfit(module: Layer) -> tuple[bool, ...]:
        """Of those that fit, a norm follows its layer, and a matrix that narrows comes last."""
        wants_norm = previous in ("matrix", "conv")
        is_misplaced = (module.kind == "norm") != wants_norm
        return module.reads != width, is_misplaced, module.kind == "matrix", module.gives != width

    while left:
        module = left.pop(min(left.values(), key=misfit).name)
        if previous not in ("", "recurrent") and module.kind != "norm":
            chain.append(Layer("relu", {}))
        is_plain_rnn = module.kind == "recurrent" and _gates(module)[0] == "RNN_TANH"
        chain.append(module._replace(setting="tanh") if is_plain_rnn else module)
        previous, width = module.kind, module.gives
    return chain


def _assumptions(chain: list[Layer]) -> list[str]:
    """What is taken for granted about a network with these layers, as phrases for a list."""
    assumed = ["one-hot inputs"]
    if chain[0].may_embed:
        assumed = [f"{chain[0].name} as an nn.Embedding with no max_norm"]
    if any(each.kind == "recurrent" for each in chain):
        assumed.append("a start at zero")
    else:
        assumed.append("no stride, no dilation but as named (NAME:2), zeros on the left of each")
    return [*assumed, "an answer from the last step with no pooling"]


def _gates(module: Layer) -> tuple[Cell, list[Gates]]:
    """The kind of a recurrent module, and its stack: the weights of each of its own layers."""
    by_depth: dict[int, dict[str, Weights]] = {}
    for key, array in module.weights.items():
        field, _, depth = key.partition("_l")
        by_depth.setdefault(int(depth or 0), {})[field] = array
    stack = [Gates(**by_depth[depth]) for depth in range(len(by_depth))]
    units = (stack[0].weight_hh if stack[0].weight_hr is None else stack[0].weight_hr).shape[1]
    if (cell := _CELLS.get(len(stack[0].weight_hh) / units)) is None:
        raise LearnerError("Its recurrent weights are not those of an RNN, a GRU or an LSTM.")
    if module.setting and (cell != "RNN_TANH" or module.setting not in ("tanh", "relu")):
        raise LearnerError("Of recurrent modules, only an nn.RNN takes a setting: tanh or relu.")
    return "RNN_RELU" if module.setting == "relu" else cell, stack


def _network(
    chain: list[Layer], alphabet: tuple[str, ...] | None, assumed: list[str], double: bool
) -> Computation:
    """Build the network: any embedding, then recurrent modules or convolutions, then the head."""
    names, assumed = " → ".join(map(str, chain)), assumed + _assumptions(chain)
    ends_in_sigmoid = chain[-1].kind == "sigmoid"
    table = chain.pop(0).weights["weight"] if chain[0].may_embed else None
    recurrent = []
    while chain and chain[0].kind == "recurrent":
        recurrent.append(_gates(chain.pop(0)))
    if len({cell for cell, _ in recurrent}) > 1 or not (recurrent or chain[0].kind == "conv"):
        raise LearnerError(
            "After any embedding must come convolutions, or recurrent modules of one kind. "
            f"For another network, {_IN_PYTHON}"
        )
    stack = [gates for _, own in recurrent for gates in own]
    reads = stack[0].weight_ih.shape[1] if stack else chain[0].reads
    inputs = np.eye(reads) if table is None else table
    alphabet, rows = _symbols(inputs, alphabet)
    # The rest of the chain goes into `program`, and reads its vector `source`, of `width` values.
    if stack:
        cell, _ = recurrent[0]
        sizes = [each.weight_hh.shape[1] for each in stack]  # The state: each h, and then each c.
        width = sizes[-1]
        if cell == "LSTM":
            sizes += [len(each.weight_hh) // 4 for each in stack]
        start, step = stock.recurrence(cell, stack, rows, initial=list(map(np.zeros, sizes)))
        program, source, title = Program(len(sizes)), len(stack) - 1, stock.title(cell, stack)
    else:
        start, step, program, width = None, None, Program(), reads
        source, title = program.add("lookup", arrays=[rows]), "causal convolutions"
    stages: list[Stage] = []
    for layer in chain:
        stages += _stages(layer, width, may_convolve=not stack)
        if layer.kind in ("matrix", "conv"):
            width = layer.gives
    threshold = None
    if width == 1:
        threshold = 0.5 if ends_in_sigmoid else 0.0
    assumed.append("the largest score" if threshold is None else f"a score above {threshold:g}")
    assumed.append(f"and tokens in the order {_first_few(alphabet, ', ')}")
    if len(rows) < len(inputs):
        assumed[-1] += " beside the padding"
    title += f" (read from a state dict as {names}: {', '.join(assumed)})"
    output = stock.scored(program, source, stages, width, threshold)
    classes = tuple(map(str, range(max(width, 2))))
    network = Computation(alphabet, output, start, step, classes, double=double, title=title)
    limits.DEPTH.check(network.depth, "The network has depth {}")
    return network


def _stages(layer: Layer, width: int, may_convolve: bool) -> Sequence[Stage]:
    """The operations of a layer that is given `width` values. Settings default to PyTorch's."""
    weights = layer.weights
    if layer.kind in ("matrix", "conv") and (reads := weights["weight"].shape[1]) != width:
        raise ValueError(f"{layer.name} reads {reads} values, but is given {width}")
    match layer.kind:
        case "matrix":
            return [stock.linear(weights["weight"], weights.get("bias"))]
        case "conv" if may_convolve and int(layer.setting or 1) > 0:
            return stock.convolution(int(layer.setting or 1), **weights)
        case "norm":
            return [stock.batch_norm(float(layer.setting or 1e-5), **weights)]
        case "leaky_relu":
            return stock.leaky_relu(float(layer.setting or 0.01), width)
        case name if name in _ACTIVATIONS:
            return [Stage(name)]
    raise LearnerError(f"{layer.name} cannot stand there. For such a network, {_IN_PYTHON}")


def _symbol_rows(inputs: Weights, alphabet: tuple[str, ...]) -> Weights:
    """The row that each symbol enters as, or no rows if the counts differ."""
    if len(inputs) == len(alphabet):
        return inputs
    unpadded = inputs[inputs.any(axis=1)]  # `padding_idx` keeps a row at zero.
    return unpadded if len(unpadded) == len(alphabet) else inputs[:0]


def _symbols(inputs: Weights, alphabet: tuple[str, ...] | None) -> tuple[tuple[str, ...], Weights]:
    """The alphabet and each symbol's input, or a refusal if the alphabet is missing or misfits."""
    if alphabet is not None and (rows := _symbol_rows(inputs, alphabet)).size:
        return alphabet, rows
    count = int(inputs.any(axis=1).sum())
    reads = f"{count} tokens" if count == len(inputs) else f"{count} tokens and padding"
    raise LearnerError(
        f"The network reads {reads}. Name the symbol of each, in order, such as --alphabet "
        f"{_first_few(range(count), ',')}. If some are no symbols, {_IN_PYTHON}"
    )


def _first_few(symbols: Sequence[object], separator: str) -> str:
    shown = [str(each) for each in symbols[:_SYMBOLS_SHOWN]]
    return separator.join(shown if len(shown) == len(symbols) else [*shown, "…"])
