"""Model files: named arrays of numbers in a `.npz` archive, read without pickle."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from rimline.arrays import Array, pack
from rimline.errors import ModelError

FORMAT = 1
REVISION = 1
"""Raise it when the code gives other contours or graphs from the same numbers. The service reuses
results, and lets a worker finish another's image, whenever the versions are equal."""
SHIPPED = Path(__file__).with_name("models")
NETWORK, SNAPPER = SHIPPED / "network.onnx", SHIPPED / "snapper.onnx"


class Model:
    """Every fitted number, under names such as `pb/weights`."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = dict(sorted(arrays.items()))

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def updated(self, arrays: Mapping[str, Array]) -> "Model":
        return Model({**self.arrays, **arrays})

    @cached_property
    def version(self) -> str:
        """A digest of the numbers, networks and REVISION: equal versions give equal contours."""
        digest = hashlib.sha256(pack(self.arrays))
        for network in (NETWORK, SNAPPER):
            with network.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        digest.update(b"%d" % REVISION)
        return digest.hexdigest()[:16]


def model_file(arrays: Mapping[str, Array]) -> bytes:
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, format=FORMAT, **arrays)
    return file.getvalue()


def read_arrays(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file))
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"{path}: not a model file from `rimline fit` ({error})") from error
    if not np.array_equal(arrays.pop("format", 0), FORMAT):
        raise ModelError(f"{path}: not a model of format {FORMAT}; make one with `rimline fit`")
    return arrays


def is_model_file(path: Path) -> bool:
    try:
        read_arrays(path)
    except ModelError:
        return False
    return True


def load_model(path: Path | None = None) -> Model:
    """The shipped model, with the arrays that a file from `rimline fit` holds now laid over it."""
    if path is None:
        return _shipped()
    try:
        status = path.stat()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model file: {error.strerror}") from error
    return _fitted(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@cache
def _shipped() -> Model:
    files = sorted(SHIPPED.glob("*.npz"))
    return Model({name: array for file in files for name, array in read_arrays(file).items()})


@lru_cache(16)
def _fitted(path: Path, _identity: tuple[int, ...]) -> Model:
    shipped, own = _shipped(), read_arrays(path)
    for name, array in own.items():  # The kernels trust these shapes.
        like = shipped.arrays.get(name)
        fits = like is not None and (like.shape, like.dtype) == (array.shape, array.dtype)
        if not (fits and np.isfinite(array).all()):
            raise ModelError(f"{path}: {name} is damaged or unknown; run `rimline fit` again")
    return shipped.updated(own)
