"""Where the Snakemake workflow lives, and `init`, which starts a project outside the checkout."""

from pathlib import Path

from nonsmooth.errors import InputError
from nonsmooth.files import write_text

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the repository's workflow and config inside the package.
ROOT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]
WORKFLOW = ROOT / "workflow"
"""The folder of the rules. Its `Snakefile` is the one to use as a module."""

# What `init` copies. The rules stay in the package, so that they are upgraded with the library.
_USER_FILES = (
    "Snakefile",
    "config/README.md",
    "config/config.yaml",
    "config/extensions.yaml",
    "config/small.yaml",
    "config/study.yaml",
    "profiles/default/config.yaml",
    "workflow/profiles/slurm/config.yaml",
)


def init(folder: Path) -> list[Path]:
    """Start a project: write the files that a folder lacks for running the pipeline.

    Parameters
    ----------
    folder : Path
        It is made if need be. No file in it is overwritten.

    Returns
    -------
    list of Path
        The files that were written.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     print(init(Path(folder))[0].name, init(Path(folder)))
    Snakefile []
    """
    snakefile = folder / "Snakefile"
    if snakefile.exists() and b"nonsmooth" not in snakefile.read_bytes():
        raise InputError(f"{snakefile} belongs to another workflow. Choose another folder.")
    written = []
    for name in _USER_FILES:
        target = folder / name
        if not target.exists() and not target.is_symlink():
            write_text(target, (ROOT / name).read_text(encoding="utf-8"))
            written.append(target)
    return written
