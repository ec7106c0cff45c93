"""The `wardfs` and `coven-threads` commands."""

from wardfs.cli import workdir as workdir  # before rich, which fails to import in a dead mount
