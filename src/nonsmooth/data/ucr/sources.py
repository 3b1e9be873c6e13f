"""Trying the sources of a UCR data set in turn, until one gives the right files."""

import difflib
import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from nonsmooth.data.locations import (
    UCR_SETS_IN_SKTIME,
    Pair,
    find_pair,
    sktime_folder,
    user_path,
)
from nonsmooth.data.reading import read_training
from nonsmooth.data.settings import Reading, Sources, Task
from nonsmooth.data.table import Table
from nonsmooth.data.ucr.downloads import archive_urls, download, zenodo_records
from nonsmooth.data.ucr.unpacking import unpack
from nonsmooth.data.ucr.verification import verify
from nonsmooth.data.ucr.wheels import find_wheel
from nonsmooth.errors import InputError
from nonsmooth.files import atomic_path

Tables = tuple[Table, Table]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Attempt:
    """One place to get a data set from."""

    source: str
    """For the record, so free of this machine's paths."""
    read: Callable[[], Tables]
    waits: bool = False
    """Whether it comes after the copies that are already on the disk."""


def fetch(name: str, sources: Sources) -> tuple[Tables, str]:
    """The training and test tables of data set `name`, and the source that served them."""
    failures, notes = [], []
    for attempt in _attempts(name, sources):
        try:
            train, test = attempt.read()
        except (InputError, OSError) as error:
            failures.append(f"{attempt.source}: {error}")
            if attempt.source != "folder":
                log.warning("%s: passing over %s", name, failures[-1])
            elif sources.folder and find_pair(sources.folder, name):
                reason = str(error).replace(f"{user_path(sources.folder)}{os.sep}", "")
                notes.append(f"The folder's copy of {name} was not used: {reason}")
        else:
            return (replace(train, notes=notes + train.notes), test), attempt.source
    raise InputError(_all_failed(name, sources, failures))


def read_shipped(name: str, task: Task = "classification") -> Tables:
    """The training and test tables of a data set that sktime ships."""
    return _read_folder(name, sktime_folder(), task)


def _attempts(name: str, sources: Sources) -> list[_Attempt]:
    """Every place that may have data set `name`, in the order to try them."""
    attempts: list[_Attempt] = []
    for source in sources.order:
        if source == "folder":
            read = partial(_read_folder, name, sources.folder)
            attempts.append(_Attempt(source, read, waits=bool(attempts)))
        else:
            attempts += (_archives if source == "archive" else _package)(name, sources)
    if name in UCR_SETS_IN_SKTIME:
        # sktime's copy spares a download, unless the user has named hosts of their own.
        shipped = _Attempt("sktime", partial(read_shipped, name), waits=bool(sources.urls))
        attempts.append(shipped)
    # What is on the disk comes first, so that a dead host is not waited for on every run.
    return sorted(attempts, key=lambda attempt: attempt.waits)


def _archives(name: str, sources: Sources) -> list[_Attempt]:
    attempts = []
    for url in [url.replace("{name}", name) for url in sources.urls] or archive_urls(name):
        key = hashlib.sha256(url.encode()).hexdigest()[:8]
        remote = _Remote(
            name,
            user_path(sources.cache) / f"{name}-{key}.zip",
            partial(download, name, url, sources.timeout),
        )
        attempts.append(remote.attempt(f"archive {_without_secrets(url)}"))
    return attempts


def _package(name: str, sources: Sources) -> list[_Attempt]:
    def absent() -> Tables:
        raise InputError(f"the packages do not hold {name}")

    wheel = find_wheel(name)
    if wheel is None:
        return [_Attempt("package", absent, waits=True)]
    save = partial(wheel.download, sources.timeout)
    remote = _Remote(name, user_path(sources.cache) / wheel.filename, save, wheel.check)
    return [remote.attempt(f"package {wheel.requirement}")]


@dataclass(frozen=True)
class _Remote:
    """A zip that holds data set `name`. It enters the cache only once it has been read."""

    name: str
    cached: Path
    save: Callable[[Path], None]
    check: Callable[[Path], None] = lambda path: None

    def attempt(self, source: str) -> _Attempt:
        return _Attempt(source, self.read, waits=not self.cached.exists())

    def read(self) -> Tables:
        with suppress(InputError, OSError):
            return self._read_zip(self.cached)
        from filelock import FileLock

        self.cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.cached}.lock"):
            # Another job may have fetched it while this one waited.
            with suppress(InputError, OSError):
                return self._read_zip(self.cached)
            with atomic_path(self.cached) as scratch:
                self.save(scratch)
                return self._read_zip(scratch)

    def _read_zip(self, path: Path) -> Tables:
        self.check(path)
        with TemporaryDirectory() as folder:
            try:
                return _read_pair(self.name, unpack(path, self.name, Path(folder)))
            except InputError as error:
                raise InputError(str(error).replace(folder + os.sep, "")) from None


def _read_folder(name: str, folder: str | Path | None, task: Task = "classification") -> Tables:
    if not folder:
        raise InputError("neither UCR_DIR nor sources.folder is set")
    if pair := find_pair(folder, name):
        return _read_pair(name, pair, task)
    raise InputError(f"{Path(folder, name)} does not hold {name}_TRAIN and {name}_TEST files")


def _read_pair(name: str, pair: Pair, task: Task = "classification") -> Tables:
    settings = Reading(label=0, task=task, header=False, skip_rows=0, decimal=".")
    train, test = (replace(read_training(path, settings), path=Path(path.name)) for path in pair)
    verify(name, (train, test))
    return train, test


def _without_secrets(url: str) -> str:
    """A mirror's address may carry a password or a token, and results get shared."""
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
    return url


def _all_failed(name: str, sources: Sources, failures: list[str]) -> str:
    """The message that lists each failure, and says how to supply the files by hand."""
    lines = [f"No source gave the data set {name}. Tried:", *(f"  - {f}" for f in failures)]
    if name not in zenodo_records():
        close = difflib.get_close_matches(name, zenodo_records(), n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        lines.append(f"The 2018 archive has no data set of that name.{hint}")
    folder = Path(sources.folder or "data/ucr")
    steps = [] if sources.folder else [f"set UCR_DIR={folder}"]
    if "folder" not in sources.order:
        steps.append("add folder to sources.order or UCR_SOURCES")
    lines.append(
        f"To supply it by hand, get it from https://timeseriesclassification.com, put {name}_TRAIN "
        f"and {name}_TEST (.tsv or .ts) in {folder / name}"
        + "".join(f", and {step}" for step in steps)
        + "."
    )
    return "\n".join(lines)
