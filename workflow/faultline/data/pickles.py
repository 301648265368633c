"""Pickles of arrays, tensors and plain containers, read without running anything that they name.

Even numpy's own loaders are kept out: with a forged object dtype they follow raw pointers.
"""

import io
import math
import pickle
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from faultline.arrays import Array
from faultline.errors import FaultlineError

_STORAGES = {
    "Half": "f2", "Float": "f4", "Double": "f8", "Char": "i1", "Short": "i2", "Int": "i4",
    "Long": "i8", "Byte": "u1", "Bool": "?",
}  # fmt: skip


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[1] in ("<", ">"):
            self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *_: object) -> None:
        self.array: Array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, fortran, data = state
        self.array = _from_buffer(data, dtype, shape, "F" if fortran else "C").array


def _from_buffer(data: Any, dtype: _Dtype, shape: Any, order: Any, axes: Any = None) -> _Array:
    if dtype.dtype.kind == "O":
        flat = np.fromiter(map(_unwrapped, list(data)), dtype=object)
    elif dtype.dtype.kind in "biufSU":
        flat = np.frombuffer(data, dtype.dtype)
    else:
        _refuse(f"an array of type {dtype.dtype}")
    result = _Array()
    result.array = flat.reshape(shape).transpose(axes) if axes else flat.reshape(shape, order=order)
    return result


def _storage(data: bytes) -> Array:
    """As torch pickles one: five pickles, the count of values in 8 bytes, and the values."""
    file = io.BytesIO(data)
    _, _, machine, dtype, _ = (_Unpickler(file).load() for _ in range(5))
    order = "<" if machine["little_endian"] else ">"
    return np.frombuffer(data, dtype.dtype.newbyteorder(order), offset=file.tell() + 8)


def _tensor(storage: Array, start: int, shape: Any, steps: Any, *_: object) -> _Array:
    if math.prod(shape) > len(storage):
        _refuse("a tensor that repeats its values")
    result, size = _Array(), storage.itemsize
    # numpy refuses a view that reaches outside its buffer.
    result.array = np.ndarray(
        shape, storage.dtype, storage, start * size, [size * n for n in steps]
    )
    return result


def _refuse(what: str) -> NoReturn:
    raise pickle.UnpicklingError(f"it holds {what}, and only arrays and plain containers are read")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Made anew for each name, since a pickle can set attributes on what it is handed.
        stand_ins: dict[tuple[str, str], Any] = {
            ("numpy", "dtype"): lambda *args: _Dtype(*args),
            ("numpy", "ndarray"): None,
            ("numpy.core.multiarray", "_reconstruct"): lambda *_: _Array(),
            ("numpy.core.numeric", "_frombuffer"): lambda *args: _from_buffer(*args),
            ("numpy.core.multiarray", "scalar"): lambda dtype, data: _from_buffer(
                data, dtype, (), "C"
            ).array.item(),
            ("_codecs", "encode"): lambda text, _: str(text).encode("latin1"),
            ("collections", "OrderedDict"): lambda *args: dict(*args),
            ("torch.storage", "_load_from_bytes"): lambda data: _storage(data),
            ("torch._utils", "_rebuild_tensor_v2"): lambda *args: _tensor(*args),
        }
        stand_ins |= {("torch", f"{kind}Storage"): _Dtype(code) for kind, code in _STORAGES.items()}
        key = (module.replace("._core.", ".core."), name)
        return stand_ins[key] if key in stand_ins else _refuse(f"{module}.{name}")

    def persistent_load(self, about: Any) -> Any:
        """The type of a storage's values."""
        return about[1]


def _unwrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unwrapped(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unwrapped(item) for item in value]
    return value.array if isinstance(value, _Array) else value


def read_pickle(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return _unwrapped(_Unpickler(file).load())
    except Exception as error:  # a damaged pickle can raise anything
        raise FaultlineError(
            f"{path} was not loaded: {error}. If you trust the file, load it yourself, turn "
            "the embeddings into a numpy array and save that with numpy.save."
        ) from error
