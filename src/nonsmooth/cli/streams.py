"""Where the commands read and write: files, pipes, `-` for a standard stream, and the terminal."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from nonsmooth.data.locations import user_path
from nonsmooth.errors import InputError
from nonsmooth.files import write_text

STANDARD = "-"
"""The file name that stands for standard input or output."""
QUIET_SECONDS = 1.0
"""A step that ends sooner than this shows no clock."""


def read_input(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == STANDARD else user_path(name).read_bytes()


def check_inputs(inputs: list[str | None]) -> None:
    if inputs.count(STANDARD) > 1:
        raise InputError("Standard input (-) can be only one input. Give a file for the other.")


def check_output(
    out: str | None,
    inputs: list[str | None],
    *,
    force: bool,
    content: str,
    holds_content: Callable[[Path], bool],
    option: str = "--out",
) -> None:
    """Refuse an `out` that would replace a file that the user may still need.

    An input is never replaced. Without `force`, any other file must be writable, and be empty or
    earlier output of the same kind. `holds_content` tests for that kind, and `content` names it.
    `option` is the one that gave `out`, for the message.
    """
    if out is None or is_standard_output(out):
        return
    if (path := user_path(out)).is_dir() or out.endswith(("/", os.sep)):
        raise InputError(f"{option} {out} is a folder. Give the name of a file.")
    if not path.is_file():
        return
    sources = [user_path(name) for name in inputs if name and name != STANDARD]
    if any(source.exists() and path.samefile(source) for source in sources):
        raise InputError(f"{option} {out} is one of the input files. Choose another name.")
    # A rename would replace the file whatever its own permissions are.
    if not (force or path.stat().st_mode & stat.S_IWUSR):
        raise InputError(f"{option} {out} is read-only. Choose another name, or add --force.")
    if not (force or path.stat().st_size == 0 or holds_content(path)):
        raise InputError(
            f"{option} {out} exists and does not hold {content}. Choose another name, or add "
            "--force to replace it."
        )


def is_standard_output(out: str | None) -> bool:
    return out in (STANDARD, "/dev/stdout")


def write_output(out: str, text: str) -> None:
    """Write to standard output, a pipe or a device, or else to a file, whole or not at all."""
    if is_standard_output(out):
        sys.stdout.write(text)
    elif (path := user_path(out)).exists() and not path.is_file():
        path.write_text(text, encoding="utf-8", newline="")  # A pipe or a device.
    else:
        write_text(path, text)


@contextmanager
def elapsed_time(title: str) -> Iterator[None]:
    """On a terminal, show a clock: a sign of life from a step that cannot tell its progress."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    done = Event()
    clock = tqdm(desc=title, bar_format="{desc}: {elapsed}", delay=QUIET_SECONDS, leave=False)

    def tick() -> None:
        while not done.wait(QUIET_SECONDS / 2):
            clock.update()

    thread = Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        clock.close()
