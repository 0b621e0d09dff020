"""An ONNX file as a model, which onnxruntime runs. dmmkit sees only its answers.

The graph has one input, with a row for each string, and one output. A graph holds no code, and no
custom operator is ever loaded. The base class gives `forward` strings of one length, as rows of
tokens, and its `find_lengths` tests for a longest input and for an answer to the empty string.
"""

import json
import subprocess
import sys

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import FileError, LearnerError
from dmmkit.models.by_length import Floats, NetworkByLength, are_probabilities
from dmmkit.support.files import PathLike

SUFFIX = ".onnx"
_NUMPY_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
"""ONNX names its other types of number as numpy does, as in `tensor(int64)`."""
_PROBES = 256
"""So many random strings are run to see whether a single score is a probability."""
_FATAL_ONLY = 4
"""onnxruntime's level of logging. At any other it prints the errors that it also raises."""
_RUN_ON_ZEROS = """
import json, sys, numpy, onnxruntime
path, name, shape, number_type = json.load(sys.stdin)
onnxruntime.InferenceSession(path).run(None, {name: numpy.zeros(shape, number_type)})
"""


class OnnxModel(NetworkByLength):
    """A black box, with `remarks` that tell the user how its input and its score were read."""

    def __init__(self, path: PathLike, alphabet: Alphabet | None) -> None:
        if not alphabet:
            raise FileError(f"{path} names no symbols. List them in token order, with --alphabet.")
        self.path, self.alphabet = path, alphabet
        self._open()
        rng = np.random.default_rng(0)
        probes = [self.forward(rng.integers(len(alphabet), size=(_PROBES, n))) for n in (2, 3, 8)]
        if len({scores.shape for scores in probes}) > 1:
            raise FileError(f"{path} scores each position. Export it with only the last scores.")
        self.n_scores, scores = probes[0].shape[1], np.vstack(probes)
        self.classes = tuple(map(str, range(max(self.n_scores, 2))))
        reading = "its highest score gives the class"
        if self.n_scores == 1 and are_probabilities(scores):
            self._reads_probability, self.threshold = True, 0.5
            reading = "its score, which stays between 0 and 1, accepts above 0.5"
        elif self.n_scores == 1:
            reading = "its score accepts above 0"
        given = "tokens" if self._encodings.size == len(alphabet) else "one-hot vectors"
        self.remarks = (f"The ONNX model was given {given}, and {reading}.",)
        self.find_lengths(may_try_empty=self._survives_empty())

    def _open(self) -> None:
        """Start a session, and find from the shape of its input how a symbol is given."""
        try:
            import onnxruntime
        except ModuleNotFoundError:
            advice = 'In a clone of dmmkit: pip install ".[onnx]"'
            raise FileError(f"{self.path} needs onnxruntime. {advice}") from None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        try:
            # By its path, since the weights may lie in a second file beside it.
            session = onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base class.
            raise FileError(f"onnxruntime cannot open {self.path}: {error}") from None
        inputs, outputs, count = session.get_inputs(), session.get_outputs(), len(self.alphabet)
        shape = inputs[0].shape if inputs else []
        takes_symbols = len(shape) > 1 and shape[2:] in ([], [1], [count])
        if not (len(inputs) == len(outputs) == 1 and takes_symbols):
            given = ", ".join(f"{each.name} {each.shape}" for each in inputs)
            raise FileError(
                f"{self.path} takes {given or 'nothing'} and gives "
                f"{', '.join(each.name for each in outputs)}. Export it with one output, and one "
                f"input of any length: tokens as [strings, length], or one-hot vectors as "
                f"[strings, length, {count}]."
            )
        if isinstance(shape[1], int):
            raise FileError(
                f"{self.path} reads only strings of exactly {shape[1]} symbols, so it gives no "
                "answer for any other string. Export it again with an input of any length: in "
                f'PyTorch, dynamic_axes={{"{inputs[0].name}": {{0: "strings", 1: "length"}}}}; in '
                "Keras or JAX, None for that size. If it is meant to read padded strings, give "
                "dmmkit.extract a function that pads each string and runs the file."
            )
        self._session, self._input = session, inputs[0].name
        self._fixed_batch = shape[0] if isinstance(shape[0], int) else None
        is_one_hot, kind = shape[2:] == [count], inputs[0].type
        self._encodings = np.eye(count) if is_one_hot else np.arange(count).reshape(-1, *shape[2:])
        self._type = _NUMPY_TYPES.get(kind, kind.removeprefix("tensor(").removesuffix(")"))

    def _survives_empty(self) -> bool:
        """Try the empty string in another process, since on it onnxruntime's GRU aborts its own."""
        shape = self._fixed_batch or 1, 0, *self._encodings.shape[1:]
        given = json.dumps([str(self.path), self._input, shape, self._type]).encode()
        command = [sys.executable, "-P", "-c", _RUN_ON_ZEROS]  # -P imports no file of this folder.
        return subprocess.run(command, input=given, capture_output=True).returncode == 0

    def forward(self, symbols: NDArray[np.integer]) -> Floats:
        size, found = self._fixed_batch or len(symbols), []
        for part in np.split(symbols, range(size, len(symbols), size)):
            # If the graph takes a fixed number of strings, the last one is repeated to fill it.
            batch = part.take(range(self._fixed_batch or len(part)), axis=0, mode="clip")
            try:
                inputs = {self._input: self._encodings[batch].astype(self._type)}
                scores = np.asarray(self._session.run(None, inputs)[0])
            except Exception as error:
                cause = f"on {len(batch):,} strings of length {symbols.shape[1]:,}: {error!s:.300}"
                raise LearnerError(f"{self.path} failed {cause}") from None
            axes = [each for each in scores.shape if each != 1] or [1]
            if scores.dtype.kind not in "fb" or len(batch) not in (1, axes[0]):
                raise LearnerError(
                    f"{self.path} must give scores, with a row for each string. For {len(batch):,} "
                    f"strings it gave {scores.dtype} in the shape {scores.shape}."
                )
            found.append(scores.reshape(len(batch), -1)[: len(part)].astype(float))
        return np.vstack(found)
