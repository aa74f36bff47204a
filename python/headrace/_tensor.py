from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from headrace import _native

_DLPACK_CPU = (1, 0)
_DLPACK_CUDA = 2


class Tensor:
    """A row-major array on the CPU or a GPU, which other libraries take without a copy.

    Its values are ready, so no stream has anything to wait for. The memory lives until the last
    user lets go, and work that is queued on the GPU at that time finishes first.
    """

    def __init__(self, native: _native.Tensor | _native.ParkedTensor) -> None:
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._native.dtype)

    @property
    def device(self) -> str:
        return self._native.device.name

    def to_numpy(self) -> NDArray[Any]:
        """Shares the memory on the CPU, and copies it from a GPU."""
        return np.from_dlpack(Tensor(self._native.to_host()))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"headrace.Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._native.device.is_cuda:
            raise TypeError(f"the tensor is on {self.device}; to_numpy() copies it to the host")
        return np.array(self.to_numpy(), dtype=dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        device = self._native.device
        return (_DLPACK_CUDA, device.ordinal) if device.is_cuda else _DLPACK_CPU

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        here = self.__dlpack_device__()
        wanted = here if dl_device is None else tuple(dl_device)
        if wanted == here and not copy:
            versioned = max_version is not None and max_version >= (1, 0)
            lent = self._native.lend()
            return lent.to_dlpack() if versioned else lent.to_legacy_dlpack()
        if wanted != _DLPACK_CPU or copy is False:
            raise BufferError(f"a tensor on {self.device} is shared there, or copied to the CPU")
        values = self.to_numpy()
        return values.__dlpack__(max_version=max_version, copy=here == _DLPACK_CPU)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._native.device.is_cuda:
            raise AttributeError("a tensor on the CPU has no __cuda_array_interface__")
        # This interface never says when the memory is let go.
        self._native = self._native.lend()
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._native.address if all(self.shape) else 0, False),
            "strides": None,
            "stream": None,
        }
