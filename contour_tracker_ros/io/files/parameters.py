"""Settings from a ROS parameter file and from `NAME=VALUE` arguments."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from contour_tracker_ros.io.files.text import naming
from contour_tracker_ros.io.node_options import NODE_OPTION_NAMES, Options
from contour_tracker_ros.settings import DESCRIPTIONS, Settings

SECTION = "ros__parameters"
NODE_NAMES = ("bootstrap_node", "tracker_node")
_BOOLEANS = {  # as ROS reads them
    **dict.fromkeys(("true", "yes", "y", "on"), True),
    **dict.fromkeys(("false", "no", "n", "off"), False),
}
_SETTINGS, _SENSORS = Settings(), Options()
_Entries = list[tuple[yaml.Node, yaml.Node]]


def load_settings(file: str | Path | None = None, assignments: Iterable[str] = ()) -> Settings:
    """The defaults, then the file, then each `NAME=VALUE`. Raises ValueError with the cause."""
    values = _read(file, _SETTINGS)
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"a setting is given as NAME=VALUE, not {assignment!r}")
        name = name.removesuffix(":").strip()  # ROS's own command line has NAME:=VALUE
        values[name] = _parse(name, text.strip(), _SETTINGS)
    return Settings(**values)


def load_sensor_options(file: str | Path | None) -> Options:
    return Options(**_read(file, _SENSORS))


def _read(file: str | Path | None, defaults: Settings | Options) -> dict[str, Any]:
    """The file's values for those fields. A node's own section overrides a wildcard's."""
    if file is None:
        return {}
    with naming(path := Path(file).expanduser()):
        sections = _all_sections(path.read_bytes())
        if not sections:
            raise ValueError(f"it has no `{SECTION}:` under a node's name or `/**:`")
        ours = [(node, keys) for node, keys in sections if _is_ours(node, keys)]
        if not ours:
            raise ValueError(f"it has no section for `/**`, {' or '.join(NODE_NAMES)}")
        general = [keys for node, keys in ours if node.endswith("*")]
        own = [keys for node, keys in ours if not node.endswith("*")]
        return _merge(general, defaults) | _merge(own, defaults)


def _all_sections(data: bytes) -> list[tuple[str, _Entries]]:
    """Composing keeps each value's text and line, and keeps keys that are given twice."""
    try:
        documents = yaml.compose_all(data, yaml.BaseLoader)
        return [section for document in documents for section in _sections(document, "")]
    except yaml.MarkedYAMLError as error:
        raise ValueError(_syntax_error(error, data)) from error
    except yaml.reader.ReaderError as error:
        raise ValueError(f"not UTF-8 text, at position {error.position}") from error
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _syntax_error(error: yaml.MarkedYAMLError, data: bytes) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    # Text copied from a web page has these. Nobody can see them, and the parser trips later.
    for number, text in enumerate(data.splitlines()[:line], 1):
        if "\N{NO-BREAK SPACE}".encode() in text.partition(b"#")[0]:
            return f"line {number}: it has a no-break space; type a plain one"
    return f"line {line}: not valid YAML: {error.problem}"


def _sections(tree: yaml.Node, node: str) -> Iterator[tuple[str, _Entries]]:
    """Each node's name with its parameters. Namespaces may be nested keys."""
    for key, value in _entries(tree):
        if key.value == SECTION and node:
            yield node, _entries(value)
        elif key.value in (SECTION, *DESCRIPTIONS):
            raise ValueError(f"line {_line(key)}: {key.value} belongs under {_place(key.value)}")
        else:
            yield from _sections(value, f"{node}/{key.value}")


def _place(key: str) -> str:
    return "a node's name or `/**:`" if key == SECTION else f"`/**:` and then `{SECTION}:`"


def _entries(tree: yaml.Node) -> _Entries:
    if isinstance(tree, yaml.MappingNode):
        return [(key, value) for key, value in tree.value if isinstance(key, yaml.ScalarNode)]
    if tree.value:
        raise ValueError(
            f"line {_line(tree)}: expected indented `name: value` lines under {SECTION}"
        )
    return []


def _is_ours(node: str, entries: _Entries) -> bool:
    """A robot's file also configures other nodes, and may have renamed these."""
    has_settings = any(key.value in DESCRIPTIONS for key, _ in entries)
    return node.endswith(("*", *NODE_NAMES)) or has_settings


def _merge(sections: Iterable[_Entries], defaults: Settings | Options) -> dict[str, Any]:
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for key, tree in (entry for entries in sections for entry in entries):
        name = key.value
        is_known = name in (*DESCRIPTIONS, *NODE_OPTION_NAMES) or name.startswith("qos_overrides")
        if is_known and name not in vars(defaults):
            continue
        try:
            value = _parse(name, tree.value, defaults)
            if values.setdefault(name, value) != value:
                raise ValueError(f"{name} has another value on line {lines[name]}; keep one")
        except ValueError as error:
            raise ValueError(f"line {_line(key)}: {error}") from error
        lines.setdefault(name, _line(key))
    return values


def _parse(name: str, text: object, defaults: Settings | Options) -> Any:
    """A checked value of the setting's type."""
    if name in NODE_OPTION_NAMES and name not in vars(defaults):
        kind = f"the option --{name.replace('_', '-')}" if name in vars(_SENSORS) else None
        raise ValueError(f"{name} is not a setting, but {kind or 'for the nodes only'}")
    if name not in vars(defaults):
        close = difflib.get_close_matches(name.lower(), [*DESCRIPTIONS, *NODE_OPTION_NAMES], 1)
        hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(DESCRIPTIONS)}"
        raise ValueError(f"there is no setting {name!r}; {hint}")
    if not isinstance(text, str):
        raise ValueError(f"{name} takes one value, not a list or an indented block")
    default = getattr(defaults, name)
    value: Any = text  # which Settings rejects, with the reason, unless it becomes the right type
    if isinstance(default, bool) or name == "rectified":
        value = _BOOLEANS.get(text.lower(), text)
    elif not isinstance(default, str):
        value = _number(text)
    return getattr(replace(defaults, **{name: value}), name)


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _line(tree: yaml.Node) -> int:
    return tree.start_mark.line + 1
