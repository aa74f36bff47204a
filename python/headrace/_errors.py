class Error(Exception):
    """The base of all of Headrace's errors."""


class DataError(Error):
    """The input is unreadable, damaged or unfit for the job. The message names the place."""


class UsageError(Error, ValueError):
    """The call is wrong: an unknown column, device or option."""


class DeviceError(Error):
    """The GPU is absent or unusable, or a CUDA call failed."""


class OutOfMemoryError(Error, MemoryError):
    """Host or GPU memory ran out."""


class SpillError(Error):
    """The spill folder is full or cannot be used. The message names it."""
