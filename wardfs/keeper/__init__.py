"""The keeper: a small process that holds a ward's mount while its daemons come and go.

It is one for each ward and never ends, so it loads as little as it can. It also outlives upgrades,
and so it knows nothing of what it holds but a few names.
"""
