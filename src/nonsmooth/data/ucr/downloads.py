"""Downloading from the archive's own hosts, with pooch."""

import csv
import time
from concurrent.futures import Future, wait
from functools import cache
from importlib.resources import files
from pathlib import Path
from threading import Thread

from nonsmooth.data import limits
from nonsmooth.errors import InputError

MIN_BYTES_PER_SECOND = 20_000


@cache
def zenodo_records() -> dict[str, str]:
    """The 128 data sets of the 2018 archive, each with its record in Zenodo's tsml community."""
    text = (files(__package__) / "zenodo_records.csv").read_text(encoding="utf-8")
    return {row["name"]: row["record"] for row in csv.DictReader(text.splitlines())}


def archive_urls(name: str) -> list[str]:
    """The archive's site, Zenodo (a zip of the record's files) and sktime's backup."""
    record = zenodo_records().get(name)
    return [
        f"https://timeseriesclassification.com/aeon-toolkit/{name}.zip",
        *([f"https://zenodo.org/api/records/{record}/files-archive"] if record else []),
        f"https://github.com/sktime/sktime-datasets/raw/main/TSC/{name}.zip",
    ]


def download(url: str, timeout: float, target: Path) -> None:
    """Save `url` as `target`, giving up on a host that sends too little, or too much.

    A socket's time-out starts again with every byte, so a trickle would never trip it. The
    transfer therefore runs in a thread, which is left to fail on the closed file.
    """
    import pooch
    from tqdm import tqdm

    outcome: Future[None] = Future()
    # pooch replaces `total`, and ignores a bar that has none.
    bar = tqdm(desc=target.name, total=1, unit="B", unit_scale=True, delay=0.5, ncols=79)
    with bar, target.open("wb") as file:

        def transfer() -> None:
            try:
                pooch.HTTPDownloader(bar, chunk_size=2**13, timeout=2 * timeout)(url, file, None)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        Thread(target=transfer, daemon=True).start()
        since, size_then = time.monotonic(), 0
        while not wait([outcome], timeout=0.05).done:
            size = target.stat().st_size
            limits.check_bytes(
                "the download", max(size, int(bar.total or 0)), limits.MAX_FILE_BYTES
            )
            if size - size_then >= MIN_BYTES_PER_SECOND * timeout:
                since, size_then = time.monotonic(), size
            elif time.monotonic() - since > timeout:
                raise InputError(f"timed out: {size - size_then:,} bytes came in {timeout:g} s")
    if error := outcome.exception():
        raise InputError(_cause(error)) from error


def _cause(error: BaseException) -> str:
    """The innermost error says what happened; the others wrap it in the names of objects."""
    import requests

    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut off"
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
