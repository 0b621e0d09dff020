"""An ONNX file as a model, which onnxruntime runs. dmmkit sees only its answers.

The graph has one input, with a row for each string, and one output. Strings of one length run
together, so none is ever padded. A graph holds no code, and no custom operator is ever loaded.
"""

import json
import subprocess
import sys
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.alphabets import Alphabet
from dmmkit.data.strings import Strings
from dmmkit.errors import FileError, LearnerError
from dmmkit.models.computed import NetworkBase
from dmmkit.support.files import PathLike

SUFFIX = ".onnx"
_NUMPY_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
"""ONNX names its other types of number as numpy does, as in `tensor(int64)`."""
_PROBES = 256
"""So many random strings are run to see whether a single score is a probability."""
_LONGEST_TRIED = 2100
"""A graph that reads so many symbols, more than the usual tests have, has no longest input."""
_BATCH_SYMBOLS, _BATCH_PAIRS = 2**16, 2**22
"""Caps on a batch's strings × length, and on its strings × length², which attention stores."""
_FATAL_ONLY = 4
"""onnxruntime's level of logging. At any other it prints the errors that it also raises."""
_RUN_ON_ZEROS = """
import json, sys, numpy, onnxruntime
path, name, shape, number_type = json.load(sys.stdin)
onnxruntime.InferenceSession(path).run(None, {name: numpy.zeros(shape, number_type)})
"""


class OnnxModel(NetworkBase):
    """A black box, with `remarks` that tell the user how its input and its score were read."""

    def __init__(self, path: PathLike, alphabet: Alphabet | None) -> None:
        if not alphabet:
            raise FileError(f"{path} names no symbols. List them in token order, with --alphabet.")
        self.path, self.alphabet = path, alphabet
        self._open()
        rng = np.random.default_rng(0)
        probes = [self._run(rng.integers(len(alphabet), size=(_PROBES, n))) for n in (2, 3, 8)]
        if len({scores.shape for scores in probes}) > 1:
            raise FileError(f"{path} scores each position. Export it with only the last scores.")
        self._width, scores = probes[0].shape[1], np.vstack(probes)
        self.classes = tuple(map(str, range(max(self._width, 2))))
        self._is_probability = self._width == 1 and _are_probabilities(scores)
        reading = "its highest score gives the class"
        if self._is_probability:
            reading = "its score, which stays between 0 and 1, accepts above 0.5"
        elif self._width == 1:
            reading = "its score accepts above 0"
        given = "tokens" if self._codes.size == len(alphabet) else "one-hot vectors"
        self.remarks = (f"The ONNX model was given {given}, and {reading}.",)
        # A Mealy model is one that has no output before the first symbol.
        self.mealy = self.skips_empty_string = not (self._survives_empty() and self._reads(0))
        self.max_length = None
        if not self._reads(_LONGEST_TRIED):
            too_long = bisect_left(range(_LONGEST_TRIED), True, 1, key=lambda n: not self._reads(n))
            self.max_length = too_long - 1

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
        if not (len(inputs) == len(outputs) == 1 and takes_symbols) or isinstance(shape[1], int):
            given = ", ".join(f"{each.name} {each.shape}" for each in inputs)
            raise FileError(
                f"{self.path} takes {given or 'nothing'} and gives "
                f"{', '.join(each.name for each in outputs)}. Export it with one output, and one "
                f"input of any length: tokens as [strings, length], or one-hot vectors as "
                f"[strings, length, {count}]."
            )
        self._session, self._input = session, inputs[0].name
        self._fixed_batch = shape[0] if isinstance(shape[0], int) else None
        codes = np.eye(count) if shape[2:] == [count] else np.arange(count).reshape(-1, *shape[2:])
        self._codes, kind = codes, inputs[0].type
        self._type = _NUMPY_TYPES.get(kind, kind.removeprefix("tensor(").removesuffix(")"))

    def _survives_empty(self) -> bool:
        """Try the empty string in another process, since on it onnxruntime's GRU aborts its own."""
        shape = self._fixed_batch or 1, 0, *self._codes.shape[1:]
        given = json.dumps([str(self.path), self._input, shape, self._type]).encode()
        command = [sys.executable, "-P", "-c", _RUN_ON_ZEROS]  # -P imports no file of this folder.
        return subprocess.run(command, input=given, capture_output=True).returncode == 0

    def _reads(self, length: int) -> bool:
        try:
            scores = self._run(np.zeros((1, length), int))
        except LearnerError:
            return False
        return length > 0 or (scores.shape[1] == self._width and bool(np.isfinite(scores).all()))

    def _run(self, symbols: NDArray[np.integer]) -> NDArray[np.floating]:
        """Return a row of scores for each row of positions in the alphabet."""
        length, found = symbols.shape[1] + 1, []
        size = self._fixed_batch or 1 + min(_BATCH_SYMBOLS // length, _BATCH_PAIRS // length**2)
        for part in np.split(symbols, range(size, len(symbols), size)):
            batch = part.take(range(self._fixed_batch or len(part)), axis=0, mode="clip")
            try:
                inputs = {self._input: self._codes[batch].astype(self._type)}
                scores = np.asarray(self._session.run(None, inputs)[0])
            except Exception as error:
                cause = f"on {len(batch):,} strings of length {length - 1:,}: {error!s:.300}"
                raise LearnerError(f"{self.path} failed {cause}") from None
            axes = [each for each in scores.shape if each != 1] or [1]
            if scores.dtype.kind not in "fb" or len(batch) not in (1, axes[0]):
                raise LearnerError(
                    f"{self.path} must give scores, with a row for each string. For {len(batch):,} "
                    f"strings it gave {scores.dtype} in the shape {scores.shape}."
                )
            found.append(scores.reshape(len(batch), -1)[: len(part)].astype(float))
        return np.vstack(found)

    def raw_scores(self, strings: Strings) -> NDArray[np.floating]:
        scores = np.zeros((len(strings), self._width))
        for length in np.unique(strings.lengths).tolist():
            if length or not self.skips_empty_string:
                which = np.flatnonzero(strings.lengths == length)
                places = strings.offsets[which, None] + np.arange(length)
                scores[which] = self._run(strings.symbols[places])
        if self._is_probability and not _are_probabilities(scores):
            raise LearnerError(
                f"The score of {self.path} seemed to be a probability, but is not always between 0 "
                "and 1. Export it with a sigmoid at its end."
            )
        return scores - 0.5 if self._is_probability else scores


def _are_probabilities(scores: NDArray[np.floating]) -> bool:
    return bool((np.abs(scores - 0.5) <= 0.5 + 1e-6).all())  # A fast sigmoid may round past 1.
