"""Where the files of a UCR data set may be. Only the standard library is imported."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from nonsmooth.errors import InputError

ORDER = ("folder", "archive", "package")
# These equal the 2018 archive's files. sktime's PLAID, for one, does not.
UCR_SETS_IN_SKTIME = ("ACSF1", "ArrowHead", "GunPoint", "ItalyPowerDemand", "OSULeaf")

Pair = tuple[Path, Path]
"""A training file and a test file."""


@dataclass(frozen=True)
class Sources:
    """The config's `sources`, with the defaults and the environment applied."""

    order: tuple[str, ...]
    folder: Path | None
    cache: Path
    urls: tuple[str, ...] | None
    timeout: float

    @classmethod
    def from_config(cls, sources: dict[str, Any]) -> Self:
        listed = os.environ.get("UCR_SOURCES", "").replace(",", " ").split()
        if unknown := [source for source in listed if source not in ORDER]:
            raise InputError(
                f"UCR_SOURCES: unknown source {unknown[0]!r}. Choose from {', '.join(ORDER)}."
            )
        folder = os.environ.get("UCR_DIR") or sources.get("folder")
        return cls(
            order=tuple(listed or sources.get("order", ORDER)),
            folder=user_path(folder) if folder else None,
            cache=user_path(sources.get("cache", "data/cache")),
            urls=tuple(sources["urls"]) if "urls" in sources else None,
            timeout=float(sources.get("timeout", 10)),
        )


def user_path(text: str | Path) -> Path:
    """A path as a user typed it. Unlike `Path.expanduser`, this lets `~$book.xlsx` through."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def pair_names(name: str) -> list[tuple[str, str]]:
    """The names that the files of data set `name` may have, best first."""
    return [(f"{name}_TRAIN{suffix}", f"{name}_TEST{suffix}") for suffix in (".tsv", ".ts", ".txt")]


def find_pair(folder: Path, name: str) -> Pair | None:
    """The files of data set `name` in `folder/name` or in `folder` itself."""
    for home in (folder / name, folder):
        for train, test in pair_names(name):
            if (home / train).is_file() and (home / test).is_file():
                return home / train, home / test
    return None


def sktime_folder() -> Path:
    """The folder of the data sets that sktime ships, found without importing it."""
    spec = find_spec("sktime")
    if spec is None or spec.origin is None:
        raise InputError("sktime is not installed. Run `pip install sktime`.")
    return Path(spec.origin).parent / "datasets" / "data"
