-- A mesh database of format 1. It must open for ever: never change this file.
PRAGMA application_id = 2003202925;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
    cursor INTEGER PRIMARY KEY, message INTEGER NOT NULL, sender TEXT NOT NULL,
    target TEXT NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL, revision INTEGER NOT NULL,
    time INTEGER NOT NULL, detail TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1,'inc_a000001','inc_b000001','evt_4d2936a421d15692','message-durably-received',0,1787216400000,'{"envelopeDigest":"sha256:20f57828d07331f05973f8b3ccf4726412301f70e9c47a15a6a629ac0906dacc","grantId":"grant_peer-1","grantVersion":1}');
INSERT INTO "events" VALUES(2,1,'inc_a000001','inc_b000001','evt_cc85487681a440f7','mailbox-claimed',0,1787216400000,'{"claimTokenDigest":"sha256:6026ddf073009291496eabffec058cf0185448e4341438573d844c2435286f66","expiresAt":"2026-08-20T09:01:00.000Z"}');
INSERT INTO "events" VALUES(3,2,'inc_a000001','inc_b000001','evt_c5e6973fc201849d','message-durably-received',0,1787216400000,'{"envelopeDigest":"sha256:146cd36bc0298fe81673f25a35cc2df3ed4704207b881612276dfdcf23b17074","grantId":"grant_peer-1","grantVersion":1}');
INSERT INTO "events" VALUES(4,2,'inc_a000001','inc_b000001','evt_a6bd61adf9773f41','receiver-decided',1,1787216400000,'{"decision":"accepted","reasonCode":"accepted"}');
INSERT INTO "events" VALUES(5,2,'inc_a000001','inc_b000001','evt_62bf374fe9af4920','adapter-submission-prepared',1,1787216400000,'{"adapterIdempotencyKey":"adp_fd5c468ceeba91e7","adapterRefDigest":"sha256:d01997310d122d55fc107b1d388b097bd3524f9ab630f088fcf9e4b58f431d84","envelopeDigest":"sha256:146cd36bc0298fe81673f25a35cc2df3ed4704207b881612276dfdcf23b17074","submissionId":"sub_73b1b1ba54780cea"}');
INSERT INTO "events" VALUES(6,2,'inc_a000001','inc_b000001','evt_da3019f5792fb354','adapter-attempt-started',1,1787216400000,'{"adapterIdempotencyKey":"adp_fd5c468ceeba91e7","submissionId":"sub_73b1b1ba54780cea"}');
CREATE TABLE grants (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, relationship TEXT NOT NULL,
    version INTEGER NOT NULL, body TEXT NOT NULL, expires INTEGER, revoked INTEGER,
    UNIQUE (source, target, relationship, version)
);
INSERT INTO "grants" VALUES('grant_peer-1','inc_a000001','inc_b000001','rel_peer',1,'{"allowedDeliveryModes":["side-channel","checkpoint-offer"],"allowedIntents":["notify","suggest"],"authorization":{"authenticationId":"authn_of-owner-1","authority":"owner","decidedAt":"2026-08-20T09:00:00.000Z","decisionId":"decision_00001","integrity":{"algorithm":"sha-256","digest":"sha256:11b609fc32e834f9543eadf50e60e06f382a62413e87f21e2223b78bd2f3cb28"},"principal":{"actorId":"ida","actorType":"user"}},"createdAt":"2026-08-20T09:00:00.000Z","expiresAt":"2026-08-20T10:00:00.000Z","grantId":"grant_peer-1","grantVersion":1,"grantedBy":{"actorId":"ida","actorType":"user"},"relationshipId":"rel_peer","relationshipType":"peer","source":{"incarnationId":"inc_a000001","taskId":"task_a"},"specVersion":"0.0-draft","structuredGateResponses":false,"summaryVisibility":"coordination","target":{"incarnationId":"inc_b000001","taskId":"task_b"}}',1787220000000,NULL);
INSERT INTO "grants" VALUES('grant_boss-1','inc_a000001','inc_b000001','rel_boss',1,'{"allowedDeliveryModes":["active-steer","interrupt-request"],"allowedIntents":["steer","interrupt"],"authorization":{"authenticationId":"authn_of-owner-1","authority":"owner","decidedAt":"2026-08-20T09:00:00.000Z","decisionId":"decision_00001","integrity":{"algorithm":"sha-256","digest":"sha256:374b2ed681104ea60b5b7f549a2cbc4d6474edd45341ca32966af8566cd1c3fb"},"principal":{"actorId":"ida","actorType":"user"}},"createdAt":"2026-08-20T09:00:00.000Z","expiresAt":"2026-08-20T10:00:00.000Z","grantId":"grant_boss-1","grantVersion":1,"grantedBy":{"actorId":"ida","actorType":"user"},"relationshipId":"rel_boss","relationshipType":"supervisor","source":{"incarnationId":"inc_a000001","taskId":"task_a"},"specVersion":"0.0-draft","structuredGateResponses":false,"summaryVisibility":"none","target":{"incarnationId":"inc_b000001","taskId":"task_b"}}',1787220000000,NULL);
INSERT INTO "grants" VALUES('grant_a973137b2a6a8a0e','inc_d2b27ca3ce28e913','inc_78119f341109f7b8','rel_advice_ee87a8f5bc96',1,'{"allowedDeliveryModes":["side-channel","store-only"],"allowedIntents":["notify"],"authorization":{"authenticationId":"authn_local","authority":"owner","decidedAt":"2026-08-20T09:00:00.000Z","decisionId":"decision_cf4ca11b503cf378","integrity":{"algorithm":"sha-256","digest":"sha256:f9fc13f1f2621aa9d3d0b4b2866a0452f572753a2502b58e93fc3e1604964515"},"principal":{"actorId":"principal","actorType":"user"}},"createdAt":"2026-08-20T09:00:00.000Z","grantId":"grant_a973137b2a6a8a0e","grantVersion":1,"grantedBy":{"actorId":"principal","actorType":"user"},"relationshipId":"rel_advice_ee87a8f5bc96","relationshipType":"peer","source":{"harness":"wardfs","incarnationId":"inc_d2b27ca3ce28e913","taskId":"wren.ward"},"specVersion":"0.0-draft","structuredGateResponses":false,"summaryVisibility":"none","target":{"harness":"familiar","incarnationId":"inc_78119f341109f7b8","taskId":"wren"}}',NULL,NULL);
CREATE TABLE held (message INTEGER PRIMARY KEY, ward TEXT NOT NULL, proposal INTEGER NOT NULL);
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
INSERT INTO "messages" VALUES(1,'msg_waiting','inc_a000001','inc_b000001','grant_peer-1','suggest','sha256:20f57828d07331f05973f8b3ccf4726412301f70e9c47a15a6a629ac0906dacc','sender-asserted',0,1787218200000,NULL,0,'durably-received','pending',NULL,NULL,'not-observed','claimed','sha256:cdc3fa779f962a03fcf847ec038fdfdfc4216bd7d39704cebad41c8ee47ee7d2',0,1787216460000,'{"claimStatus":"sender-asserted","content":"Look at the second test again.","createdAt":"2026-08-20T09:00:00.000Z","delivery":{"requestedMode":"checkpoint-offer","requiresDisposition":true},"expiresAt":"2026-08-20T09:30:00.000Z","intent":"suggest","messageId":"msg_waiting","messageType":"suggestion","reason":"It may be out of date.","relationshipId":"rel_peer","sender":{"actorType":"agent","harness":"mock-event-watcher","incarnationId":"inc_a000001","taskId":"task_a"},"specVersion":"0.0-draft","target":{"harness":"mock-pull-mailbox","incarnationId":"inc_b000001","taskId":"task_b"}}');
INSERT INTO "messages" VALUES(2,'msg_underway','inc_a000001','inc_b000001','grant_peer-1','suggest','sha256:146cd36bc0298fe81673f25a35cc2df3ed4704207b881612276dfdcf23b17074','sender-asserted',0,1787218200000,NULL,1,'durably-received','accepted','accepted',NULL,'not-observed',NULL,NULL,NULL,NULL,'{"claimStatus":"sender-asserted","content":"Look at the second test again.","createdAt":"2026-08-20T09:00:00.000Z","delivery":{"requestedMode":"checkpoint-offer","requiresDisposition":true},"expiresAt":"2026-08-20T09:30:00.000Z","intent":"suggest","messageId":"msg_underway","messageType":"suggestion","reason":"It may be out of date.","relationshipId":"rel_peer","sender":{"actorType":"agent","harness":"mock-event-watcher","incarnationId":"inc_a000001","taskId":"task_a"},"specVersion":"0.0-draft","target":{"harness":"mock-pull-mailbox","incarnationId":"inc_b000001","taskId":"task_b"}}');
CREATE TABLE proposals (
    id TEXT PRIMARY KEY, body TEXT NOT NULL, digest TEXT NOT NULL, status TEXT NOT NULL,
    expires INTEGER NOT NULL, purged INTEGER
);
INSERT INTO "proposals" VALUES('proposal_00001','{"createdAt":"2026-08-20T09:00:00.000Z","expiresAt":"2026-08-20T09:10:00.000Z","proposalId":"proposal_00001","proposedBy":{"actorType":"agent","task":{"incarnationId":"inc_a000001","taskId":"task_a"}},"reason":"We share a build.","relationshipType":"peer","requestedDeliveryModes":["side-channel","checkpoint-offer"],"requestedIntents":["notify","suggest"],"requestedSummaryVisibility":"coordination","source":{"incarnationId":"inc_a000001","taskId":"task_a"},"specVersion":"0.0-draft","target":{"incarnationId":"inc_b000001","taskId":"task_b"}}','sha256:b0d0d5f94f9f68583098b348a9c39aea45283eb6b628e7476c1b931ec3156a46','pending',1787217000000,NULL);
CREATE TABLE replays (
    key TEXT NOT NULL, authentication TEXT NOT NULL, method TEXT NOT NULL, digest TEXT NOT NULL,
    time INTEGER NOT NULL, result TEXT NOT NULL, UNIQUE (key, authentication, method)
);
INSERT INTO "replays" VALUES('idem_stored','authn_of-a-1','messages.send','sha256:f1103db5c320b15c00d650f5da95256614ab18310043756f3e843770199a5d5e',1787216400000,'{"replay": false, "envelopeDigest": "sha256:20f57828d07331f05973f8b3ccf4726412301f70e9c47a15a6a629ac0906dacc", "disposition": {"revision": 0, "delivery": "durably-received", "decision": "pending", "outcome": "not-observed"}}');
CREATE TABLE submissions (
    id TEXT PRIMARY KEY, message INTEGER NOT NULL, state TEXT NOT NULL, body TEXT NOT NULL
);
INSERT INTO "submissions" VALUES('sub_73b1b1ba54780cea',2,'outcome-unknown','{"adapterIdempotencyKey":"adp_fd5c468ceeba91e7","adapterRefDigest":"sha256:d01997310d122d55fc107b1d388b097bd3524f9ab630f088fcf9e4b58f431d84","attemptStartedAt":"2026-08-20T09:00:00.000Z","envelopeDigest":"sha256:146cd36bc0298fe81673f25a35cc2df3ed4704207b881612276dfdcf23b17074","expectedDispositionRevision":1,"messageId":"msg_underway","preparedAt":"2026-08-20T09:00:00.000Z","receiver":{"incarnationId":"inc_b000001","taskId":"task_b"},"senderIncarnationId":"inc_a000001","specVersion":"0.0-draft","state":"outcome-unknown","submissionId":"sub_73b1b1ba54780cea","updatedAt":"2026-08-20T09:00:00.000Z"}');
CREATE TABLE summaries (
    task TEXT NOT NULL, relationship TEXT NOT NULL, grant_id TEXT NOT NULL, body TEXT NOT NULL,
    updated INTEGER NOT NULL, purged INTEGER, PRIMARY KEY (task, relationship)
);
INSERT INTO "summaries" VALUES('inc_b000001','rel_peer','grant_peer-1','{"audience":{"relationshipIds":["rel_peer"],"visibility":"relationship-scoped"},"blockerHint":"It waits for the build.","coordination":{"deliveryModes":["side-channel"],"intents":["notify"]},"projection":{"grantId":"grant_peer-1","grantVersion":1,"relationshipId":"rel_peer","summaryVisibility":"coordination"},"sensitivity":"relationship-scoped","specVersion":"0.0-draft","state":"running","summaryId":"sum_0000001","summaryVersion":1,"task":{"incarnationId":"inc_b000001","taskId":"task_b"},"updatedAt":"2026-08-20T09:00:00.000Z"}',1787216400000,NULL);
CREATE TABLE tasks (
    incarnation TEXT PRIMARY KEY, name TEXT NOT NULL, harness TEXT NOT NULL, owner TEXT NOT NULL,
    state TEXT NOT NULL, adapter_ref TEXT, runtime TEXT NOT NULL, revision INTEGER NOT NULL,
    retired INTEGER
);
INSERT INTO "tasks" VALUES('inc_a000001','task_a','mock-event-watcher','user:ida','idle',NULL,'{}',0,NULL);
INSERT INTO "tasks" VALUES('inc_b000001','task_b','mock-pull-mailbox','user:ida','idle','{"s":"one"}','{"checkpoint":"cp-1","objectiveVersion":4,"runId":"run-1"}',1,NULL);
INSERT INTO "tasks" VALUES('inc_78119f341109f7b8','wren','familiar','user:principal','idle',NULL,'{}',0,NULL);
INSERT INTO "tasks" VALUES('inc_d2b27ca3ce28e913','wren.ward','wardfs','user:principal','idle',NULL,'{}',0,NULL);
CREATE TABLE tokens (
    id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, principal TEXT NOT NULL,
    issued INTEGER NOT NULL, revoked INTEGER
);
INSERT INTO "tokens" VALUES('authn_fixture','736d8720d3c7450bf15201029d0a21edca4cfac360c67e7859c326d53c4a673b','{"incarnationId":"inc_a000001","kind":"task","taskId":"task_a"}',1787216400000,NULL);
CREATE TABLE wards (
    id TEXT PRIMARY KEY, directory BLOB NOT NULL, task TEXT NOT NULL, familiar TEXT NOT NULL,
    ledger INTEGER NOT NULL, events INTEGER NOT NULL
);
INSERT INTO "wards" VALUES('0123456789abcdef',X'2F686F6D652F6964612F7772656E','inc_d2b27ca3ce28e913','inc_78119f341109f7b8',1,0);
CREATE INDEX tasks_by_name ON tasks (name);
CREATE INDEX mailboxes ON messages (target) WHERE decision IN ('pending', 'deferred');
CREATE INDEX accepted ON messages (target, expires)
    WHERE decision = 'accepted' AND delivery = 'durably-received' AND intent != 'notify';
CREATE INDEX revocable ON messages (grant_id) WHERE intent IN ('steer', 'interrupt');
CREATE INDEX events_by_message ON events (message);
CREATE INDEX events_by_sender ON events (sender);
CREATE INDEX events_by_target ON events (target);
CREATE INDEX submissions_by_message ON submissions (message);
COMMIT;
