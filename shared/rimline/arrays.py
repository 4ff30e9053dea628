"""The library's array types, and a plain byte format for named arrays."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int32]

ALIGNMENT = 8


def pack(arrays: Mapping[str, Array]) -> bytes:
    """A JSON header line, then each array's memory.

    Tasks hand each other many small arrays, which `numpy.savez` takes a millisecond to wrap.
    """
    header = json.dumps([(name, a.dtype.str, a.shape) for name, a in arrays.items()]) + "\n"
    parts = [header.encode(), *(a.tobytes() for a in arrays.values())]
    return b"".join(part + bytes(-len(part) % ALIGNMENT) for part in parts)


def unpack(data: bytes) -> dict[str, Array]:
    """Read-only views of the arrays that `pack` wrote."""
    offset, arrays = data.index(b"\n") + 1, {}
    for name, dtype, shape in json.loads(data[:offset]):
        offset += -offset % ALIGNMENT
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays
