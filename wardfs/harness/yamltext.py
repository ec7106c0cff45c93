"""Changes a few values of a YAML text, and leaves its comments and layout as they are.

PyYAML reads the values and says where each stands. No library writes the rest back to the byte.
"""

from dataclasses import dataclass
from typing import Any

import yaml

_MOST_SPLICES = 50


def read(text: str) -> Any:
    """Parse YAML. Raises ValueError."""
    try:
        found = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())) from error
    return {} if found is None else found


def changed(text: str, wanted: dict[str, Any]) -> str:
    """Edit the text, one splice at a time, until it says what is wanted. Raises ValueError."""
    end = "\r\n" if "\r\n" in text else "\n"
    is_open = bool(text) and not text.endswith("\n")
    text += end if is_open else ""
    for _ in range(_MOST_SPLICES):
        if (now := read(text)) == wanted:
            return text.removesuffix(end) if is_open else text
        splicer, top = _Splicer(text, end), yaml.compose(text, yaml.SafeLoader)
        if isinstance(top, yaml.MappingNode) and not top.flow_style:
            text = splicer.in_mapping(top, now, wanted, len(text))
        elif isinstance(top, yaml.MappingNode):
            text = splicer.put(top.start_mark.index, splicer.after(top), wanted, 0)
        else:
            text = splicer.put(len(text), len(text), wanted, 0)
    raise ValueError("the settings that wardfs must change come from an anchor")


@dataclass(frozen=True, slots=True)
class _Splicer:
    text: str
    end: str

    def in_mapping(self, node: yaml.Node, now: Any, wanted: Any, room: int) -> str:
        """Make one change to a block mapping. A key that it lacks goes in at `room`."""
        pairs = {key.value: (key, value) for key, value in node.value}
        column = node.value[0][0].start_mark.column
        for name in now:
            if name in wanted and now[name] == wanted[name]:
                continue
            if name not in pairs:
                return self.text
            key, value = pairs[name]
            if wanted.get(name) and _is_block(value) and type(wanted[name]) is type(now[name]):
                if isinstance(value, yaml.SequenceNode):
                    return self._in_list(value, now[name], wanted[name])
                return self.in_mapping(value, now[name], wanted[name], self.after(key))
            new = {name: wanted[name]} if name in wanted else None
            return self.put(self._line(key), max(self.after(key), self.after(value)), new, column)
        name = next(name for name in wanted if name not in now)
        return self.put(room, room, {name: wanted[name]}, column)

    def _in_list(self, node: yaml.Node, now: list[Any], wanted: list[Any]) -> str:
        for place, item in enumerate(node.value):
            if wanted[place : place + 1] != [now[place]]:
                return self.put(self._line(item), self.after(item), None, 0)
        first = self.text[self._line(node.value[0]) :]
        room = self.after(node)
        return self.put(room, room, [wanted[len(now)]], len(first) - len(first.lstrip(" ")))

    def put(self, start: int, stop: int, value: Any, column: int) -> str:
        """Replace whole lines by a value, or by nothing."""
        shown = yaml.safe_dump(value, sort_keys=False, allow_unicode=True) if value else ""
        lines = "".join(f"{' ' * column}{line}{self.end}" for line in shown.splitlines())
        return self.text[:start] + lines + self.text[stop:]

    def after(self, node: yaml.Node) -> int:
        """Where the next line starts. A block's own end lies past the comments that follow it."""
        while _is_block(node):
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return self.text.index("\n", node.end_mark.index - 1) + 1

    def _line(self, node: yaml.Node) -> int:
        return self.text.rfind("\n", 0, node.start_mark.index) + 1


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style
