"""Writing files so that no reader ever sees half of one, and reading them."""

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
"""A number as text files write it."""


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` if the block succeeds.

    The move is atomic, as the scratch path is on the same file system. A symbolic link at `path` is
    followed, and the new file gets the permissions of the one that it replaces.
    """
    name, path = Path(path).name, Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder, name)
        yield scratch
        if path.exists():
            _copy_permissions(path, scratch)
        scratch.replace(path)


def _copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the mode of `source`, and its group if this user is allowed to."""
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if target.stat().st_gid != status.st_gid:
        try:
            os.chown(target, -1, status.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # What one group was allowed must not pass to another.
    target.chmod(mode)


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all, with its line ends as they are."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: str | Path, content: Any) -> None:
    write_text(path, json.dumps(content) + "\n")


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())
