"""The mesh database's tables. A change needs a new step, and a fixture in tests/mesh/formats/.

Times are milliseconds since the epoch. A task is named by its incarnation id. A `body` is an object
as the protocol has it, in JSON.
"""

APPLICATION_ID = int.from_bytes(b"wfsm")

STEPS = (
    """
CREATE TABLE tasks (
    incarnation TEXT PRIMARY KEY, name TEXT NOT NULL, harness TEXT NOT NULL, owner TEXT NOT NULL,
    state TEXT NOT NULL, adapter_ref TEXT, runtime TEXT NOT NULL, revision INTEGER NOT NULL,
    retired INTEGER
);
CREATE INDEX tasks_by_name ON tasks (name);
CREATE TABLE proposals (
    id TEXT PRIMARY KEY, body TEXT NOT NULL, digest TEXT NOT NULL, status TEXT NOT NULL,
    expires INTEGER NOT NULL, purged INTEGER
);
CREATE TABLE grants (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, relationship TEXT NOT NULL,
    version INTEGER NOT NULL, body TEXT NOT NULL, expires INTEGER, revoked INTEGER,
    UNIQUE (source, target, relationship, version)
);
CREATE TABLE summaries (
    task TEXT NOT NULL, relationship TEXT NOT NULL, grant_id TEXT NOT NULL, body TEXT NOT NULL,
    updated INTEGER NOT NULL, purged INTEGER, PRIMARY KEY (task, relationship)
);
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL, sender TEXT NOT NULL, target TEXT NOT NULL,
    grant_id TEXT NOT NULL, intent TEXT NOT NULL, digest TEXT NOT NULL, claim_status TEXT NOT NULL,
    evidence_count INTEGER NOT NULL, expires INTEGER NOT NULL, purged INTEGER,
    revision INTEGER NOT NULL DEFAULT 0, delivery TEXT NOT NULL DEFAULT 'durably-received',
    decision TEXT NOT NULL DEFAULT 'pending', reason_code TEXT, failure TEXT,
    outcome TEXT NOT NULL DEFAULT 'not-observed',
    claim_state TEXT, claim_token TEXT, claim_revision INTEGER, claim_expires INTEGER,
    body TEXT NOT NULL, UNIQUE (id, sender)
);
CREATE INDEX mailboxes ON messages (target) WHERE decision IN ('pending', 'deferred');
CREATE INDEX accepted ON messages (target, expires)
    WHERE decision = 'accepted' AND delivery = 'durably-received' AND intent != 'notify';
CREATE INDEX revocable ON messages (grant_id) WHERE intent IN ('steer', 'interrupt');
CREATE TABLE events (
    cursor INTEGER PRIMARY KEY, message INTEGER NOT NULL, sender TEXT NOT NULL,
    target TEXT NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL, revision INTEGER NOT NULL,
    time INTEGER NOT NULL, detail TEXT NOT NULL
);
CREATE INDEX events_by_message ON events (message);
CREATE INDEX events_by_sender ON events (sender);
CREATE INDEX events_by_target ON events (target);
CREATE TABLE submissions (
    id TEXT PRIMARY KEY, message INTEGER NOT NULL, state TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX submissions_by_message ON submissions (message);
CREATE TABLE replays (
    key TEXT NOT NULL, authentication TEXT NOT NULL, method TEXT NOT NULL, digest TEXT NOT NULL,
    time INTEGER NOT NULL, result TEXT NOT NULL, UNIQUE (key, authentication, method)
);
CREATE TABLE tokens (
    id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, principal TEXT NOT NULL,
    issued INTEGER NOT NULL, revoked INTEGER
);
-- `ledger` and `events` say how far the ward's ledger, and the table above, have been followed.
CREATE TABLE wards (
    id TEXT PRIMARY KEY, directory BLOB NOT NULL, task TEXT NOT NULL, familiar TEXT NOT NULL,
    ledger INTEGER NOT NULL, events INTEGER NOT NULL
);
-- The messages that wait as a ward's proposals.
CREATE TABLE held (message INTEGER PRIMARY KEY, ward TEXT NOT NULL, proposal INTEGER NOT NULL);
""",
)
FORMAT = len(STEPS)
