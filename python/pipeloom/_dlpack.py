"""Sees another library's CPU tensor as a NumPy array, without a copy."""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

# From dlpack.h: the devices whose memory the host can address, and two type codes.
_HOST_DEVICES = (1, 3, 11)
_UINT, _BFLOAT = 1, 4
# Where the type code lies, in each kind of capsule.
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def type_code(capsule: object) -> ctypes.c_uint8:
    """The type code inside a capsule, which can be changed in place."""
    name = _capsule_name(capsule)
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])


class _Export:
    """Passes a tensor on to NumPy, which knows no bf16, with such elements called unsigned integers."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor
        self.is_bf16 = False
        self.states_access = False

    def __dlpack_device__(self) -> Any:
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **request: Any) -> Any:
        capsule = self.tensor.__dlpack__(**request)
        code = type_code(capsule)
        self.is_bf16 = code.value == _BFLOAT
        self.states_access = _capsule_name(capsule) == b"dltensor_versioned"
        if self.is_bf16:
            code.value = _UINT
        return capsule


def view(tensor: Any) -> NDArray[Any]:
    """An array on the tensor's own memory."""
    if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise InputError("a tensor is on a device; move it to the CPU first")
    # PyTorch refuses to export a tensor that records gradients.
    export = _Export(tensor.detach() if getattr(tensor, "requires_grad", False) else tensor)
    array = np.from_dlpack(export)
    if not export.states_access:
        # The older protocol cannot say that a tensor may be written to, and NumPy then assumes that it may not.
        interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
        array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    return array.view(ml_dtypes.bfloat16) if export.is_bf16 else array
