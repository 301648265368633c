"""Pickles of arrays, tensors and plain containers, read without running anything that they name.

Even numpy's own loaders are kept out: with a forged object dtype they follow raw pointers.
"""

import io
import math
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn

import numpy as np

from faultline.arrays import Array
from faultline.errors import FaultlineError

_TORCH_STORAGE_DTYPES = {
    "HalfStorage": "f2",
    "FloatStorage": "f4",
    "DoubleStorage": "f8",
    "CharStorage": "i1",
    "ShortStorage": "i2",
    "IntStorage": "i4",
    "LongStorage": "i8",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


def read_pickle(path: Path) -> Any:
    """The pickle's content, with tensors as numpy arrays and tuples as lists."""
    try:
        with path.open("rb") as file:
            return _unwrap(_RestrictedUnpickler(file).load())
    except Exception as error:  # a damaged pickle can raise anything
        raise FaultlineError(
            f"{path} was not loaded: {error}. If you trust the file, load it yourself, turn "
            "the embeddings into a numpy array and save that with numpy.save."
        ) from error


class _DtypeProxy:
    """Stands in for numpy.dtype, and takes only the byte order from its pickled state."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        byte_order = state[1]
        if byte_order in ("<", ">"):
            self.dtype = self.dtype.newbyteorder(byte_order)


class _ArrayProxy:
    """Stands in for numpy.ndarray, so that a pickle cannot set the state of a real array."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __setstate__(self, state: tuple[int, Sequence[int], _DtypeProxy, bool, bytes]) -> None:
        _, shape, dtype, is_fortran, data = state
        self.array = _from_buffer(data, dtype, shape, "F" if is_fortran else "C").array


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        # The lambdas are made anew for each name, since a pickle can set attributes on them.
        substitutes: dict[tuple[str, str], object] = {
            ("numpy", "dtype"): lambda *args: _DtypeProxy(*args),
            ("numpy", "ndarray"): None,
            ("numpy.core.multiarray", "_reconstruct"): lambda *_: _ArrayProxy(np.empty(0)),
            ("numpy.core.multiarray", "scalar"): lambda *args: _scalar(*args),
            ("numpy.core.numeric", "_frombuffer"): lambda *args: _from_buffer(*args),
            ("_codecs", "encode"): lambda text, _: str(text).encode("latin1"),
            ("collections", "OrderedDict"): lambda *args: dict(*args),
            ("torch.storage", "_load_from_bytes"): lambda data: _torch_storage(data),
            ("torch._utils", "_rebuild_tensor_v2"): lambda *args: _torch_tensor(*args),
        }
        if module == "torch" and name in _TORCH_STORAGE_DTYPES:
            return _DtypeProxy(_TORCH_STORAGE_DTYPES[name])
        key = (module.replace("._core.", ".core."), name)  # numpy 2 renamed the package
        if key not in substitutes:
            _refuse(f"{module}.{name}")
        return substitutes[key]

    def persistent_load(self, storage_id: Sequence[object]) -> object:
        """The type of a torch storage's values."""
        return storage_id[1]


def _refuse(what: str) -> NoReturn:
    raise pickle.UnpicklingError(f"it holds {what}, and only arrays and plain containers are read")


def _from_buffer(
    data: bytes,
    dtype: _DtypeProxy,
    shape: Sequence[int],
    order: Literal["C", "F"],
    axes: Sequence[int] | None = None,
) -> _ArrayProxy:
    if dtype.dtype.kind == "O":  # then `data` is a list of the objects
        flat = np.fromiter(map(_unwrap, list(data)), dtype=object)
    elif dtype.dtype.kind in "biufSU":
        flat = np.frombuffer(data, dtype.dtype)
    else:
        _refuse(f"an array of type {dtype.dtype}")
    if axes:
        return _ArrayProxy(flat.reshape(shape).transpose(axes))
    return _ArrayProxy(flat.reshape(shape, order=order))


def _scalar(dtype: _DtypeProxy, data: bytes) -> object:
    return _from_buffer(data, dtype, (), "C").array.item()


def _torch_storage(data: bytes) -> Array:
    """As torch pickles one: five pickles, the count of values in 8 bytes, and the values."""
    file = io.BytesIO(data)
    _magic, _protocol, machine, dtype, _keys = (_RestrictedUnpickler(file).load() for _ in range(5))
    byte_order = "<" if machine["little_endian"] else ">"
    return np.frombuffer(data, dtype.dtype.newbyteorder(byte_order), offset=file.tell() + 8)


def _torch_tensor(
    storage: Array, offset: int, shape: Sequence[int], strides: Sequence[int], *_: object
) -> _ArrayProxy:
    if math.prod(shape) > len(storage):
        _refuse("a tensor that repeats its values")
    byte_offset = offset * storage.itemsize
    byte_strides = [storage.itemsize * stride for stride in strides]
    # numpy refuses a view that reaches outside its buffer.
    return _ArrayProxy(np.ndarray(shape, storage.dtype, storage, byte_offset, byte_strides))


def _unwrap(value: object) -> object:
    """Replaces each proxy by its array."""
    if isinstance(value, dict):
        return {key: _unwrap(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unwrap(item) for item in value]
    return value.array if isinstance(value, _ArrayProxy) else value
