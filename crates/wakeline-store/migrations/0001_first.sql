-- One schema for both engines. Ids are 16 bytes and times are milliseconds since 1970.
-- A `facts` column holds the whole value as MessagePack; the columns beside it are copies for queries.
-- SQLite keeps a table marked /*narrow*/ in its primary key's own tree.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE owners (
    id BYTEA PRIMARY KEY,
    name TEXT NOT NULL
) /*narrow*/;

CREATE TABLE sign_ins (
    token_hash BYTEA PRIMARY KEY,
    kind TEXT NOT NULL,
    owner_id BYTEA NOT NULL,
    expires_at BIGINT NOT NULL
) /*narrow*/;

CREATE TABLE sessions (
    id BYTEA PRIMARY KEY,
    conversation BYTEA NOT NULL,
    variant BIGINT NOT NULL,
    owner_id BYTEA NOT NULL,
    agent TEXT,
    external_id TEXT,
    model TEXT,
    state TEXT NOT NULL,
    outcome TEXT,
    started_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    request_count BIGINT NOT NULL,
    active_ms BIGINT NOT NULL,
    cost_nano BIGINT,
    facts BYTEA NOT NULL
);
CREATE INDEX sessions_by_lane ON sessions (conversation, variant, ended_at);
CREATE INDEX sessions_by_start ON sessions (started_at, id);
CREATE INDEX sessions_by_external_id ON sessions (external_id) WHERE external_id IS NOT NULL;
CREATE INDEX sessions_open ON sessions (ended_at) WHERE state = 'open';

-- Ids of sessions that a late request joined to an older one.
CREATE TABLE session_redirects (
    id BYTEA PRIMARY KEY,
    session_id BYTEA NOT NULL
) /*narrow*/;
CREATE INDEX session_redirects_by_target ON session_redirects (session_id);

-- Usage and cost. The cost in dollars is cost_nano / 1e9 + cost_atto / 1e18.
CREATE TABLE requests (
    id BYTEA PRIMARY KEY,
    session_id BYTEA,
    owner_id BYTEA NOT NULL,
    team TEXT,
    agent TEXT,
    started_at BIGINT NOT NULL,
    model TEXT,
    outcome TEXT NOT NULL,
    billing TEXT NOT NULL,
    fresh_input BIGINT,
    cache_read BIGINT,
    cache_write BIGINT,
    output BIGINT,
    reasoning BIGINT,
    cost_nano BIGINT,
    cost_atto BIGINT,
    awaits_price BIGINT NOT NULL,
    pending_response TEXT,
    facts BYTEA NOT NULL
);
CREATE INDEX requests_by_session ON requests (session_id);
CREATE INDEX requests_awaiting_price ON requests (id) WHERE awaits_price = 1;
CREATE INDEX requests_pending ON requests (owner_id, pending_response) WHERE pending_response IS NOT NULL;

CREATE TABLE request_logs (
    id BYTEA PRIMARY KEY,
    facts BYTEA NOT NULL
) /*narrow*/;

CREATE TABLE blocks (
    conversation BYTEA NOT NULL,
    id BIGINT NOT NULL,
    last_seen_day BIGINT NOT NULL,
    facts BYTEA NOT NULL,
    PRIMARY KEY (conversation, id)
) /*narrow*/;

-- Never updated: a session that changes gets another revision.
CREATE TABLE reports (
    session_id BYTEA NOT NULL,
    revision BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, revision)
);
