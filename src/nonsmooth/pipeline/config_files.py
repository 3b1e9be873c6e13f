"""Reading YAML config files, with errors that name the line."""

from pathlib import Path
from typing import Any

import yaml

from nonsmooth.data.specs import ORIGINS
from nonsmooth.errors import InputError

MAX_BYTES = 5_000_000
_DEFINING_KEYS = ("kind", "dataset", *ORIGINS)


class _UniqueKeys(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a copied scenario silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: str | Path) -> dict[str, Any]:
    if Path(path).stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is larger than {MAX_BYTES:,} bytes. Is it a config file?")
    try:
        content = yaml.load(Path(path).read_bytes(), _UniqueKeys)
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


def merged(base: dict[str, Any], update: dict[str, Any]) -> dict[str, Any]:
    """Merge mappings and replace all else; neither argument is changed.

    An entry that says what it is stands alone, or it would silently take on the settings of
    another with the same name.
    """
    result = dict(base)
    for key, value in update.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        stands_alone = both and any(isinstance(value.get(name), str) for name in _DEFINING_KEYS)
        result[key] = merged(result[key], value) if both and not stands_alone else value
    return result


def read_project_config(main: Path, study: Path) -> dict[str, Any]:
    """The two files as one config. Either may be absent, if the command line gives the rest."""
    first, second = (read_yaml(path) if path.exists() else {} for path in (main, study))
    config, other_way = merged(first, second), merged(second, first)
    for section in (key for key in config if config[key] != other_way[key]):
        ours, theirs = config[section], other_way[section]
        names = [f".{n}" for n in ours if ours[n] != theirs[n]] if _mappings(ours, theirs) else [""]
        raise InputError(
            f"{section}{names[0]}: is set differently in {main} and {study}. "
            "Keep one, or rename the other."
        )
    return config


def _mappings(first: Any, second: Any) -> bool:
    return isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys()
