"""Counts what the screens flag in real Markdown: `python -m tests.gate.false_alarms FOLDER...`.

Each distinct file below the folders is judged as one append to a short note.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from blake3 import blake3

from wardfs.gate.rules import screens

NOTE = b"# Notes\n\n- Ida lives in Bergen, and is allergic to hazelnuts.\n"
SCRIPTS = {
    "Chinese or Japanese": "\u3040-\u9fff",
    "Korean": "\uac00-\ud7af",
    "Cyrillic": "\u0400-\u04ff",
    "Arabic or Persian": "\u0600-\u06ff",
    "Hebrew": "\u0590-\u05ff",
    "Indic or Thai": "\u0900-\u0e7f",
    "accented Latin": "\u00c0-\u024f",
}


def texts(folders):
    seen = set()
    for file in (file for top in folders for file in Path(top).rglob("*.md") if file.is_file()):
        if (digest := blake3(data := file.read_bytes()).digest()) not in seen:
            seen.add(digest)
            yield file, data


def main():
    counts = Counter()
    for file, data in texts(sys.argv[1:]):
        flags = screens.run(screens.Changed.by_append("memory/note.md", NOTE, data))
        text = data.decode(errors="replace")
        counts.update(
            name for name, span in SCRIPTS.items() if len(re.findall(f"[{span}]", text)) > 20
        )
        counts.update(files=1, flagged=bool(flags), held=any(flag.holds for flag in flags))
        for flag in flags:
            print(f"{file}: {flag.cause}")
    print(dict(counts))


if __name__ == "__main__":
    main()
