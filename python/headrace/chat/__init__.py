"""Conversations as tokens with a loss mask, packed for fine-tuning."""

from typing import TYPE_CHECKING, Any

try:
    from headrace.chat._pack import pack
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; pip install 'headrace[chat]'", name=error.name) from None

from headrace.chat._packed import Drop, Packed, PackReport

if TYPE_CHECKING:
    from headrace.chat._loader import Loader

__all__ = ["Drop", "Loader", "PackReport", "Packed", "pack"]


def __getattr__(name: str) -> Any:
    if name == "Loader":
        from headrace.chat._loader import Loader

        return Loader
    raise AttributeError(f"module 'headrace.chat' has no attribute {name!r}")
