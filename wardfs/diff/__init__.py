"""Compares and merges texts, line by line, for every part of wardfs. It does no I/O."""

from wardfs.diff.additions import new_lines
from wardfs.diff.context import Stretch, stretches
from wardfs.diff.lines import hunks
from wardfs.diff.merge import layered, merged, with_appended, with_line_ends_of
from wardfs.diff.sequences import Hunk, changes, matches
from wardfs.diff.spans import spans
from wardfs.diff.texts import line_count, lines_of, shared_ends

__all__ = [
    "Hunk",
    "Stretch",
    "changes",
    "hunks",
    "layered",
    "line_count",
    "lines_of",
    "matches",
    "merged",
    "new_lines",
    "shared_ends",
    "spans",
    "stretches",
    "with_appended",
    "with_line_ends_of",
]
