"""A name in a listing, without attributes, for a file whose attributes the kernel has already.

FUSE says that with a node id of 0, while the name keeps its inode number. pyfuse3 sets the two
together, so here the id is cleared in the object's own memory. Like `pump`, this depends on the
version of pyfuse3. The place is found by a trial, and no byte outside the object is touched.
"""

import ctypes

from pyfuse3 import EntryAttributes

_TRIAL = 0x5741524446530001

_entry = EntryAttributes()
_entry.st_ino = _TRIAL
_words = (ctypes.c_uint64 * (EntryAttributes.__basicsize__ // 8)).from_address(id(_entry))
# In `struct fuse_entry_param`, the node id comes before the `struct stat`.
_node_id, _ = (place for place, word in enumerate(_words) if word == _TRIAL)


def of(inode: int, file_type: int) -> EntryAttributes:
    """Good until the next call. The kernel takes no reference for it."""
    _entry.st_ino, _entry.st_mode = inode, file_type
    _words[_node_id] = 0
    return _entry
