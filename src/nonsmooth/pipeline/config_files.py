"""Reading and merging the YAML config files, with errors that name the line.

Each of these is laid over the one before: a folder's extensions.yaml, its config.yaml and
study.yaml, each `--configfile`, and `--config`.

Snakemake's `configfile:` is not used. It reads 010 as 8 and 1e-5 as text, keeps the last of
two equal keys, and stops with a traceback at a title such as 2024-13-45.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from nonsmooth.data.specs import ORIGINS
from nonsmooth.errors import InputError
from nonsmooth.project import ROOT

MAX_BYTES = 5_000_000
"""The largest config file. A data file that is named by mistake would take minutes to parse."""
_DEFINING_KEYS = ("kind", "dataset", *ORIGINS)
"""The keys that say what a model, a scenario or a data set is."""
_FILES = ("config/config.yaml", "config/study.yaml")
_EXTENSIONS = "config/extensions.yaml"
_OWN_DATA_MODEL = "regularized_uniform"
"""The model that users' own data gets by default, since it learns classes that overlap."""
_INTEGER = re.compile(r"[-+]?\d[\d_]*")
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """A YAML loader for which numbers are decimal, dates and times are text, and keys unique."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        if _INTEGER.fullmatch(value) or _EXPONENT.fullmatch(value):
            return "!number"
        return f"{_TAG}str" if tag == f"{_TAG}timestamp" or ":" in value else tag

    def construct_number(self, node: yaml.ScalarNode) -> float:
        if _INTEGER.fullmatch(node.value):
            return int(node.value.replace("_", ""))
        number = float(node.value)
        return int(number) if number.is_integer() else number

    def construct_document(self, node: yaml.Node) -> Any:
        self.deep_construct = True  # Makes PyYAML refuse an anchor that contains itself.
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor("!number", _Loader.construct_number)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """One config file, or an `InputError` that names its line and the remedy."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is larger than {MAX_BYTES:,} bytes. Is it a config file?")
    try:
        content = yaml.load(Path(path).read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line}: {error.problem}. Correct it there; indent with spaces, and put text "
            "with punctuation in single quotes."
        ) from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: holds no settings. Write them as `key: value` lines.")
    return content


def as_in_a_file(value: Any, *, in_params: bool = False) -> Any:
    """Read a value of `--config` as YAML would, since Snakemake leaves all that is nested as text.

    A `title` stays text. Within an estimator's `params` the keys are read too, as they may be
    class labels.
    """
    if isinstance(value, Mapping):
        read = {}
        for key, item in value.items():
            if key != "title":
                item = as_in_a_file(item, in_params=in_params or key == "params")
            read[as_in_a_file(key) if in_params else key] = item
        return read
    if isinstance(value, list):
        return [as_in_a_file(item, in_params=in_params) for item in value]
    if isinstance(value, str) and re.fullmatch(r"~|[-+]?[\w.][\w.+-]*", value):
        return yaml.load(value, _Loader)
    return value


def merged(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    """Merge mappings and replace all else; neither argument is changed.

    An entry that says what it is stands alone, or it would silently take on the settings of
    another with the same name.

    Examples
    --------
    >>> models = {"a": {"kind": "uniform", "slope": 0.1}}
    >>> merged(models, {"a": {"title": "A"}})
    {'a': {'kind': 'uniform', 'slope': 0.1, 'title': 'A'}}
    >>> merged(models, {"a": {"kind": "mse"}})
    {'a': {'kind': 'mse'}}
    """
    result = dict(base)
    for key, value in update.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both and not _stands_alone(value) else value
    return result


def _stands_alone(entry: dict[str, Any]) -> bool:
    """Whether the entry says what it is, and so replaces one of its name and is not merged."""
    sweep = entry.get("sweep")
    sweeps_datasets = isinstance(sweep, dict) and isinstance(sweep.get("dataset"), list)
    return sweeps_datasets or any(isinstance(entry.get(name), str) for name in _DEFINING_KEYS)


def overridden(config: Mapping[str, Any], *overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge each override into the config in turn.

    One that sets `default_models` means them for every kind of data, so the other defaults go.
    """
    result = dict(config)
    for override in overrides:
        if "default_models" in override:
            result.pop("own_data_models", None)
            result.pop("regression_models", None)
        result = merged(result, override)
    return result


def project_config(
    folders: Iterable[Path], files: Iterable[str | Path] = (), entries: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """The config of the first folder that has one, under `--configfile` and `--config`."""
    found = (folder for folder in folders if any((folder / name).exists() for name in _FILES))
    folder = next(found, None)
    overrides = [*map(read_yaml, files), as_in_a_file(entries)]
    if folder is None and not any(overrides):
        raise InputError("config/config.yaml: is missing. Run `nonsmooth init .` to write it.")
    if folder is None:
        return overridden({}, *overrides)
    return _over_extensions(overridden(_read_folder(folder), *overrides), folder)


def is_deployed(parent_files: Iterable[str | Path]) -> bool:
    """Whether a parent workflow reads its config from a copy of our `config` folder.

    snakedeploy makes such a parent. It loads config.yaml alone, so the other files would be
    ignored if the module took the config as given.
    """
    main, study = map(Path, _FILES)
    return main in map(Path, parent_files) and (study.exists() or Path(_EXTENSIONS).exists())


def module_config(given: Mapping[str, Any]) -> dict[str, Any]:
    """The config when another workflow uses this one as a Snakemake module.

    What it gives is laid over the packaged config, but its scenarios replace the packaged ones.
    """
    packaged = _read_folder(ROOT)
    if "scenarios" in given:
        del packaged["scenarios"]
    return _over_extensions(overridden(packaged, _with_exponents(given)), ROOT)


def _over_extensions(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Add the entries of the folder's extensions.yaml, if it has one, after the config's own."""
    if not (path := folder / _EXTENSIONS).exists():
        return config
    if not all(config.get(section) for section in ("datasets", "models", "scenarios")):
        return config  # The schema will name what is missing.
    # The inner merge gives the order of the keys, and the outer one lets the config win.
    return merged(merged(config, read_yaml(path)), config)


def _with_exponents(value: Any) -> Any:
    """Read numbers such as 1e-5, which a parent workflow's `configfile:` has left as text."""
    if isinstance(value, Mapping):
        return {k: item if k == "title" else _with_exponents(item) for k, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_exponents, value))
    is_number = isinstance(value, str) and _EXPONENT.fullmatch(value)
    return yaml.load(value, _Loader) if is_number else value


def _read_folder(folder: Path) -> dict[str, Any]:
    """Read config.yaml and study.yaml as one config. Either may be absent."""
    main, study = (folder / name for name in _FILES)
    first, second = (read_yaml(path) if path.exists() else {} for path in (main, study))
    # The order of merging matters just where the two files contradict each other.
    config, other_way = merged(first, second), merged(second, first)
    for section in (key for key in config if config[key] != other_way[key]):
        ours, theirs = config[section], other_way[section]
        if _have_same_keys(ours, theirs):
            section += next(f".{name}" for name in ours if ours[name] != theirs[name])
        raise InputError(
            f"{section}: is set differently in {main} and {study}. Keep one, or rename the other."
        )
    if isinstance(models := config.get("models"), dict) and _OWN_DATA_MODEL in models:
        config.setdefault("own_data_models", [_OWN_DATA_MODEL])
    return config


def _have_same_keys(first: Any, second: Any) -> bool:
    return isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys()
