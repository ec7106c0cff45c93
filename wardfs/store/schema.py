"""The store's tables. `docs/internals/store.md` describes them; a released step never changes."""

APPLICATION_ID = int.from_bytes(b"ward")

# Paths are blobs, because a file name need not be UTF-8. Times are nanoseconds since the epoch.
_FORMAT_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE principal_keys (
    fingerprint TEXT PRIMARY KEY, public_key TEXT NOT NULL, added INTEGER NOT NULL, removed INTEGER
) WITHOUT ROWID;

CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    base INTEGER, head INTEGER NOT NULL, tail INTEGER NOT NULL,
    depth INTEGER NOT NULL, packed INTEGER NOT NULL, data BLOB NOT NULL
);

CREATE TABLE versions (
    path BLOB, number INTEGER, content INTEGER NOT NULL, hash BLOB NOT NULL,
    size INTEGER NOT NULL, mode INTEGER NOT NULL, seq INTEGER NOT NULL,
    committed INTEGER NOT NULL, removed INTEGER,
    PRIMARY KEY (path, number)
) WITHOUT ROWID;

CREATE TABLE surfaces (
    path BLOB PRIMARY KEY, version INTEGER NOT NULL, content INTEGER NOT NULL,
    hash BLOB NOT NULL, size INTEGER NOT NULL,
    mode INTEGER NOT NULL, uid INTEGER NOT NULL, gid INTEGER NOT NULL,
    atime INTEGER NOT NULL, mtime INTEGER NOT NULL, ctime INTEGER NOT NULL,
    manifest_entry BLOB NOT NULL, signature BLOB NOT NULL, marker BLOB NOT NULL,
    seq INTEGER NOT NULL, woven INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE tensions (path BLOB PRIMARY KEY, tension TEXT NOT NULL, message TEXT NOT NULL)
    WITHOUT ROWID;

CREATE TABLE peaks (
    path BLOB NOT NULL, content INTEGER NOT NULL, weight INTEGER NOT NULL, until INTEGER NOT NULL
);
CREATE INDEX peaks_by_weight ON peaks (path, weight DESC, until);

CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT NOT NULL, path BLOB NOT NULL,
    origin TEXT NOT NULL, move TEXT, files INTEGER NOT NULL, repeats INTEGER NOT NULL,
    created INTEGER NOT NULL, updated INTEGER NOT NULL
);
CREATE INDEX proposals_by_state ON proposals (state);

CREATE TABLE proposed_edits (
    proposal INTEGER, path BLOB, pending INTEGER NOT NULL,
    base_version INTEGER, base_hash BLOB, read_version INTEGER,
    content INTEGER, hash BLOB, mode INTEGER,
    PRIMARY KEY (proposal, path)
) WITHOUT ROWID;
CREATE INDEX pending_edits ON proposed_edits (path) WHERE pending;

CREATE TABLE events (
    seq INTEGER PRIMARY KEY, path BLOB, body TEXT NOT NULL,
    hash BLOB NOT NULL, signature BLOB NOT NULL
);
CREATE INDEX events_by_path ON events (path);
CREATE TRIGGER events_are_not_edited BEFORE UPDATE ON events
    BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER events_are_not_removed BEFORE DELETE ON events
    BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;

CREATE TABLE repeats (
    seq INTEGER PRIMARY KEY, count INTEGER NOT NULL, last INTEGER NOT NULL, sealed INTEGER NOT NULL
);

CREATE TABLE unsettled (path BLOB PRIMARY KEY, since INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE unsettled_moves (
    source BLOB NOT NULL, target BLOB NOT NULL, exchange INTEGER NOT NULL, stamp TEXT NOT NULL
);
"""

SWAP_CONTENTS = """
ALTER TABLE contents RENAME TO swapped;
ALTER TABLE spare_contents RENAME TO contents;
ALTER TABLE swapped RENAME TO spare_contents;
"""

# In `versions` and `proposed_edits`, a `content` of -N now means that event N pruned the text.
# A rename requotes a table's definition. After these two swaps, no later one changes the schema.
_FORMAT_2 = f"""
CREATE TABLE spare_contents (
    id INTEGER PRIMARY KEY,
    base INTEGER, head INTEGER NOT NULL, tail INTEGER NOT NULL,
    depth INTEGER NOT NULL, packed INTEGER NOT NULL, data BLOB NOT NULL
);
{SWAP_CONTENTS * 2}
CREATE TABLE windows (
    proposal INTEGER PRIMARY KEY, seq INTEGER NOT NULL, label TEXT NOT NULL,
    seconds_left REAL NOT NULL, boot TEXT NOT NULL, uptime REAL NOT NULL
);
"""

# A new store takes every step, and an older one those that it lacks.
STEPS = (_FORMAT_1, _FORMAT_2)
FORMAT = len(STEPS)
