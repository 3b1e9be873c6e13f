"""Taking one data set's two files out of a zip."""

import lzma
import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from nonsmooth.data import limits
from nonsmooth.data.locations import Pair, named_pair
from nonsmooth.errors import InputError

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


def unpack(path: Path, name: str, folder: Path) -> Pair:
    """Copy the files of data set `name`, however deeply nested, straight into `folder`.

    No path from the zip is used, so nothing can land elsewhere. zipfile checks each file's CRC,
    and reads no more than its declared size.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            # Of two files with one name, the one nearer the top comes last and wins.
            nested = sorted(archive.infolist(), key=lambda member: -member.filename.count("/"))
            members = {PureWindowsPath(member.filename).name: member for member in nested}
            names = named_pair(members, name, "zip")
            for file in names:
                size = members[file].file_size
                limits.check_bytes(f"{file}, unpacked", size, limits.MAX_FILE_BYTES)
                with archive.open(members[file]) as source, (folder / file).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"not a whole zip file; perhaps a web page, or cut off ({error})"
        ) from None
    return folder / names[0], folder / names[1]
