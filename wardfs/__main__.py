import atexit
import gc
import sys

_FEW_COLLECTIONS = 200_000  # new objects between two: more than loading every library makes


def main() -> None:
    """A hook runs on every tool call, and cannot wait for the command line's libraries."""
    gc.set_threshold(_FEW_COLLECTIONS)
    atexit.register(gc.freeze)  # spares the search for cycles on the way out
    words = sys.argv[1:]
    if len(words) == 2 and words[0] == "hook":
        from wardfs.harness import hook, places

        if words[1] in places.HARNESSES:
            return hook.main(words[1])
    directory, command = (words[1:2], words[2:]) if words[:1] == ["-C"] else ([], words)
    if command in (["status"], ["status", "--json"]):
        from wardfs.cli import quick_status

        if quick_status.tell(directory[0] if directory else None, as_json="--json" in command):
            return None
    from wardfs.cli import main as commands

    return commands.main()


if __name__ == "__main__":
    main()
