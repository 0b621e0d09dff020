"""Read and write the safetensors files in which dmmkit keeps models and certificates.

Such a file holds named arrays and a table of text, so opening it can run no code. Our own header is
JSON, stored in that table under a key that says what the file is, and it carries a version.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from dmmkit.errors import FileError
from dmmkit.models.computation import Arrays
from dmmkit.support.files import PathLike

SUFFIX = ".safetensors"
MODEL, LOG_MODEL, CERTIFICATE = "dmmkit-model", "dmmkit-log-model", "dmmkit-certificate"
"""The keys under which the header of each kind of file is stored."""


class TensorFile(NamedTuple):
    """The bytes of a file that may be a safetensors file, with its path for messages."""

    path: PathLike
    content: bytes

    @property
    def is_safetensors(self) -> bool:
        # It begins with its table's length in 8 bytes, the last of them 0, and then the table.
        return self.content[7:9] == b"\0{"

    def any_header(self, key: str) -> dict | None:
        """The header under this key, whatever its version, or None if the file has none."""
        if not self.is_safetensors:
            return None
        try:
            table = json.loads(self.content[8 : 8 + int.from_bytes(self.content[:8], "little")])
            header = json.loads((table.get("__metadata__") or {}).get(key, "null"))
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise self._damaged(error) from None
        return header if isinstance(header, dict) else None

    def header(self, key: str, newest: int) -> dict | None:
        """As `any_header`, but a version after `newest` is refused."""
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
        except KeyError as error:  # numpy lacks the type of number, such as bfloat16.
            raise FileError(f"{self.path} holds {error} numbers. Save them as float32.") from None
        except (safetensors.SafetensorError, ValueError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> FileError:
        return FileError(f"{self.path} is cut short or damaged: {error}.")


def tensor_bytes(key: str, header: Mapping[str, object], arrays: Arrays) -> bytes:
    """The content of a file with these arrays, and with this header under the key."""
    # safetensors writes an array's memory as it lies, whatever its strides.
    ordered = {name: np.array(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(ordered, {key: json.dumps(header)})


def prefixed(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """The arrays, with the prefix before each name."""
    return {prefix + name: array for name, array in arrays.items()}


def grouped(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """The arrays whose names begin with the prefix, under their names without it."""
    names = sorted(name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): arrays[name] for name in names}
