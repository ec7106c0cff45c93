"""What runs inside an agent's harness, and how it is set up there.

`hook`, `interlock`, `door`, `places` and `claude` load on every tool call, so they import next to
nothing: no typing, no pathlib, and of the rest of wardfs only the table of harnesses.
"""
