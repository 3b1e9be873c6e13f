"""What a `datasets` entry of the config means, without reading any data.

Every parse of the Snakefile calls these functions, so no numerical library is imported.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nonsmooth.data.locations import find_pair, sktime_folder, user_path
from nonsmooth.data.settings import DataSpec, Sources
from nonsmooth.data.ucr.downloads import zenodo_records
from nonsmooth.errors import InputError

ORIGINS = ("ucr", "sktime", "function", "train", "file")
"""The keys that say where the data come from. An entry has exactly one of them."""
FILE_KEYS = ("train", "test", "file")
# The archive's files have one known layout, so only these settings apply to them.
SERIES_KEYS = ("missing", "length", "unseen_labels")


def check_spec(name: str, spec: Mapping[str, Any]) -> DataSpec:
    """Check the rules that the schema cannot state, and that the named files exist."""
    key = f"datasets.{name}"
    try:
        checked = DataSpec.of(spec)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    origins = [origin for origin in ORIGINS if origin in spec]
    if len(origins) != 1:
        found = f"has both {origins[0]} and {origins[1]}" if origins else "names no data"
        raise InputError(
            f"{key}: {found}. Give one of: ucr; sktime; function; train and test; file."
        )
    for given, needed in (("train", "test"), ("test", "train")):
        if given in spec and needed not in spec:
            raise InputError(f"{key}.{needed}: is missing. Add it, as {given} needs it.")
    if origins[0] in ("ucr", "sktime"):
        _check_published(key, origins[0], spec)
    elif checked.function is not None:
        _check_function(key, spec)
    else:
        _check_files(key, spec)
    return checked


def archive_names(wanted: Iterable[str], sources: Mapping[str, Any]) -> list[str]:
    """The UCR archive's 128 data sets, and those of `wanted` that the user's copy of it adds."""
    folder = Sources.from_config(sources).folder
    return [*zenodo_records(), *(name for name in wanted if folder and find_pair(folder, name))]


def source_state(spec: Mapping[str, Any], sources: Mapping[str, Any]) -> dict[str, Any]:
    """The source settings and the local files that this data set depends on, as JSON values.

    The pipeline reads the data set again when these change. Sources that come after a folder that
    has the data do not count, and nor do `cache` and `timeout`, which cannot change what is read.
    """
    if "sktime" in spec:
        return {"files": _stamps(find_pair(sktime_folder(), spec["sktime"]) or ())}
    if "ucr" not in spec:
        return {"files": _stamps(user_path(spec[key]) for key in FILE_KEYS if key in spec)}
    settings = Sources.from_config(sources)
    state: dict[str, Any] = {"order": []}
    for source in settings.order:
        if source != "folder":
            state["order"].append(source)
        if source == "archive" and settings.urls:
            state["urls"] = list(settings.urls)
        if source == "folder" and settings.folder:
            pair = find_pair(settings.folder, spec["ucr"])
            if pair:
                state["order"].append(source)
                return state | {"files": _stamps(pair)}
    return state


def _stamps(paths: Iterable[Path]) -> list[list[str | int]]:
    """Each file's path, size and time of change, by which an edit reruns the jobs that read it."""
    return [
        [str(path), path.stat().st_size, path.stat().st_mtime_ns] for path in paths if path.exists()
    ]


def _check_published(key: str, origin: str, spec: Mapping[str, Any]) -> None:
    """Check an entry that names a data set of the UCR archive or of sktime."""
    name = spec[origin]
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
        raise InputError(
            f"{key}.{origin}: {name!r} is not the name of a data set. Give a name such as "
            "GunPoint, or use train and test for files."
        )
    # sktime ships sets for regression too; the archive's are all of classes.
    allowed = [origin, *SERIES_KEYS]
    if origin == "sktime":
        allowed.append("task")
    if extra := [setting for setting in spec if setting not in allowed]:
        raise InputError(f"{key}.{extra[0]}: applies to your own files only. Remove it.")
    if origin == "sktime" and not find_pair(sktime_folder(), name):
        raise InputError(
            f"{key}.sktime: sktime does not ship {name!r}. Choose GunPoint, ItalyPowerDemand or "
            f"ArrowHead, or write `ucr: {name}` to download it."
        )


def _check_function(key: str, spec: Mapping[str, Any]) -> None:
    from nonsmooth.data.functions import FUNCTIONS

    if (name := spec["function"]) not in FUNCTIONS:
        raise InputError(
            f"{key}.function: {name!r} is not known. Use one of: {', '.join(FUNCTIONS)}."
        )
    for setting in spec.keys() - {"function", "margin"}:
        if (setting, spec[setting]) != ("task", "regression"):
            raise InputError(f"{key}.{setting}: does not apply to a function. Remove it.")


def _check_files(key: str, spec: Mapping[str, Any]) -> None:
    paths = {part: user_path(spec[part]) for part in FILE_KEYS if part in spec}
    for part, path in paths.items():
        if not path.is_file():
            raise InputError(
                f"{key}.{part}: there is no file {spec[part]!r}. Give its path from the folder "
                "where snakemake runs."
            )
    if "train" in paths and paths["train"].samefile(paths["test"]):
        raise InputError(
            f"{key}.test: is the training file. Name another, or use file and test_share."
        )
