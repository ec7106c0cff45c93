"""The stored mode of a surface, which also says whether it is a file or a symlink."""

import stat

LINK_MODE = stat.S_IFLNK | 0o777  # its text is its target. A file has only permission bits
FILE_MODE = 0o644  # of a file that is given none
