import sys

from wardfs.harness.places import HARNESSES


def main() -> None:
    """A hook runs on every tool call, and cannot wait for the command line's libraries."""
    if len(sys.argv) == 3 and sys.argv[1] == "hook" and sys.argv[2] in HARNESSES:
        from wardfs.harness import hook

        hook.main(sys.argv[2])
    else:
        from wardfs.cli import main as commands

        commands.main()


if __name__ == "__main__":
    main()
