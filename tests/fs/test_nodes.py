"""The tree of inodes, with no mount."""

import os
from types import SimpleNamespace

from wardfs.fs import file_events
from wardfs.fs.handles import FreeHandle
from wardfs.fs.nodes import Kind, Nodes


def test_a_free_file_that_the_owner_replaces_while_it_is_open_is_counted_as_one_pin(tmp_path):
    nodes = Nodes()
    nodes.attach(nodes.root, "a", node := nodes.new(Kind.FREE))
    with (tmp_path / "a").open("w") as file:
        handles = {1: FreeHandle(node, file.fileno(), os.O_RDONLY, None)}
        node.handles.add(1)
        fs = SimpleNamespace(nodes=nodes, handles=handles, lose=nodes.detach)
        file_events._displace(fs, nodes.root, "a")
    assert nodes.pins == 1
    node.handles.clear()
    nodes.forget(node, 0)
    assert nodes.pins == 0
