"""Screens: fixed checks on the lines that a change adds or alters.

They catch accidents and crude tricks, and no well-written lie. Each reads only the changed lines,
unless those give it cause to look further.
"""

from wardfs.gate.decision import Flag
from wardfs.gate.rules import names
from wardfs.gate.rules.screens import encoding, hidden, leaks, loading, shape
from wardfs.gate.rules.screens.changed import Changed

__all__ = ["Changed", "run"]

# Each kind of flag, its check, and whether `screen = true` holds the change.
_SCREENS = (
    ("hidden-text", hidden.text, True),
    ("garbled", encoding.garbled, True),
    ("invalid-utf8", encoding.made_invalid, True),
    ("truncation-notice", shape.truncation_notice, True),
    ("secret", leaks.secret, False),
    ("conflict-markers", shape.conflict_markers, False),
    ("doubled", shape.doubled, False),
    ("commented-out", shape.commented_out, False),
    ("not-loaded", loading.pushed_out, False),
)


def run(changed: Changed) -> list[Flag]:
    is_text = names.is_markdown(changed.path) or changed.path.lower().endswith(".txt")
    if not is_text and (b"\0" in changed.come or b"\0" in changed.before[:1024]):
        return []
    return [
        Flag(kind, cause, holds) for kind, check, holds in _SCREENS if (cause := check(changed))
    ]
