"""Sources, readers and checks of labelled data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nonsmooth.data.reading import read_table

__all__ = ["read_table"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: parsing the Snakefile imports this package and needs no NumPy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.reading"), name)
