"""Safetensors files: named arrays and a JSON header, never code."""

import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from dmmkit.errors import FileError
from dmmkit.models.computation import Arrays
from dmmkit.support.files import PathLike

SUFFIX = ".safetensors"
MODEL, CERTIFICATE = "dmmkit-model", "dmmkit-certificate"
"""The keys of our headers."""


class TensorFile(NamedTuple):
    path: PathLike
    content: bytes

    @property
    def is_safetensors(self) -> bool:
        return self.content[7:9] == b"\0{"  # The end of the header's length, and its first brace.

    def any_header(self, key: str) -> dict | None:
        """Our header of one kind, if the file has it, whatever its version."""
        if not self.is_safetensors:
            return None
        try:
            table = json.loads(self.content[8 : 8 + int.from_bytes(self.content[:8], "little")])
            header = json.loads((table.get("__metadata__") or {}).get(key, "null"))
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise self._damaged(error) from None
        return header if isinstance(header, dict) else None

    def header(self, key: str, newest: int) -> dict | None:
        """As `any_header`, but its version must be one that we read."""
        header = self.any_header(key)
        if header is not None and header.get("version") not in range(1, newest + 1):
            raise FileError(
                f"{self.path} is a {key.removeprefix('dmmkit-')} file of version "
                f"{header.get('version')!r:.20}, and this dmmkit reads up to version {newest}. "
                "A later release may open it."
            )
        return header

    def arrays(self) -> Arrays:
        try:
            return safetensors.numpy.load(self.content)
        except KeyError as error:
            raise FileError(f"{self.path} holds {error} numbers. Save them as float32.") from None
        except (safetensors.SafetensorError, ValueError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> FileError:
        return FileError(f"{self.path} is cut short or damaged: {error}.")


def tensor_bytes(key: str, header: Mapping[str, object], arrays: Arrays) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    ordered = {name: np.array(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(ordered, {key: json.dumps(header)})


def prefixed(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in arrays.items()}


def grouped(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """The arrays whose names begin so, without that beginning."""
    return {n.removeprefix(prefix): a for n, a in sorted(arrays.items()) if n.startswith(prefix)}
