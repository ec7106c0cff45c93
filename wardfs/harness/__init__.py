"""What runs inside an agent's harness, and how it is set up there.

`hook`, `interlock`, `door` and `places` load on every tool call, so they import next to nothing:
no typing, no pathlib, and no other part of wardfs.
"""
