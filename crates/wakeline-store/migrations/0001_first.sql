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

-- `watermark` counts the changes to a session's facts. `report_watermark` and `report_settings` are those of its
-- latest report. A reported session that can be another's peer has the keys of its four groups.
-- `instance` is null for a session that governance does not count.
-- `traits` is a Bloom filter of what the session can be found by. Every bit is set until it is finalized.
-- `longest_loop` is what the last search for loops found, when it had `searched_requests`.
CREATE TABLE sessions (
    id BYTEA PRIMARY KEY,
    conversation BYTEA NOT NULL,
    variant BIGINT NOT NULL,
    owner_id BYTEA NOT NULL,
    caller TEXT NOT NULL,
    team TEXT,
    agent TEXT,
    external_id TEXT,
    state TEXT NOT NULL,
    outcome TEXT,
    started_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    request_count BIGINT NOT NULL,
    active_ms BIGINT NOT NULL,
    cost_nano BIGINT,
    confidence TEXT,
    score_tenths BIGINT,
    coverage_percent BIGINT,
    watermark BIGINT NOT NULL,
    report_watermark BIGINT,
    report_settings BIGINT,
    group_0 BIGINT,
    group_1 BIGINT,
    group_2 BIGINT,
    group_3 BIGINT,
    peer_cost_nano BIGINT,
    instance BIGINT,
    bypasses_gateway BIGINT NOT NULL,
    traits BIGINT NOT NULL DEFAULT -1,
    searched_requests BIGINT NOT NULL DEFAULT 0,
    longest_loop BIGINT NOT NULL DEFAULT 0,
    summary BYTEA,
    facts BYTEA NOT NULL
);
CREATE INDEX sessions_by_lane ON sessions (conversation, variant, ended_at);
CREATE INDEX sessions_by_start ON sessions (started_at, id, traits, instance);
CREATE INDEX sessions_by_owner_and_end ON sessions (owner_id, ended_at, started_at);
CREATE INDEX sessions_long ON sessions (owner_id, ended_at, started_at) WHERE ended_at - started_at > 86400000;
CREATE INDEX sessions_by_external_id ON sessions (external_id, owner_id) WHERE external_id IS NOT NULL;
CREATE INDEX sessions_by_instance ON sessions (instance, started_at, bypasses_gateway) WHERE instance IS NOT NULL;
CREATE INDEX sessions_open ON sessions (ended_at) WHERE state = 'open';
CREATE INDEX sessions_by_owner ON sessions (owner_id, started_at, id, traits);
CREATE INDEX sessions_by_caller ON sessions (caller, started_at, id, traits);
CREATE INDEX sessions_by_agent ON sessions (agent, started_at, id, traits, instance);
CREATE INDEX sessions_by_team ON sessions (team, started_at, id, traits, instance) WHERE team IS NOT NULL;
CREATE INDEX sessions_by_outcome ON sessions (outcome, started_at, id, traits) WHERE outcome IS NOT NULL;
CREATE INDEX sessions_by_confidence ON sessions (confidence, started_at, id, traits);
CREATE INDEX sessions_by_coverage ON sessions (coverage_percent) WHERE coverage_percent IS NOT NULL;
CREATE INDEX sessions_by_score ON sessions (coalesce(score_tenths, -1), id, traits);
CREATE INDEX sessions_by_cost ON sessions (coalesce(cost_nano, -1), id, traits);
CREATE INDEX sessions_by_active_time ON sessions (active_ms, id, traits);
CREATE INDEX sessions_by_requests ON sessions (request_count, id, traits);
CREATE INDEX sessions_in_group_0 ON sessions (group_0, ended_at, id, peer_cost_nano, active_ms) WHERE group_0 IS NOT NULL;
CREATE INDEX sessions_in_group_1 ON sessions (group_1, ended_at, id, peer_cost_nano, active_ms) WHERE group_1 IS NOT NULL;
CREATE INDEX sessions_in_group_2 ON sessions (group_2, ended_at, id, peer_cost_nano, active_ms) WHERE group_2 IS NOT NULL;
CREATE INDEX sessions_in_group_3 ON sessions (group_3, ended_at, id, peer_cost_nano, active_ms) WHERE group_3 IS NOT NULL;

-- A hash of each model, operation and tag of a session, of its agent, and of some pairs of those. A facet's rows lie
-- together, so that checking many sessions for it reads few pages.
CREATE TABLE session_facets (
    session_id BYTEA NOT NULL,
    facet BIGINT NOT NULL,
    PRIMARY KEY (facet, session_id)
) /*narrow*/;
CREATE INDEX session_facets_by_session ON session_facets (session_id);

-- Ids of sessions that a late request joined to an older one.
CREATE TABLE session_redirects (
    id BYTEA PRIMARY KEY,
    session_id BYTEA NOT NULL
) /*narrow*/;
CREATE INDEX session_redirects_by_target ON session_redirects (session_id);

-- The three keys find other sources' observations of a request, and are null while its owner has no such source.
CREATE TABLE requests (
    id BYTEA PRIMARY KEY,
    session_id BYTEA,
    owner_id BYTEA NOT NULL,
    agent TEXT,
    started_at BIGINT NOT NULL,
    model TEXT,
    outcome TEXT NOT NULL,
    awaits_price BIGINT NOT NULL,
    pending_response TEXT,
    ended_at BIGINT NOT NULL,
    response_key BIGINT,
    request_key BIGINT,
    usage_key BIGINT,
    facts BYTEA NOT NULL
);
CREATE INDEX requests_by_session ON requests (session_id);
CREATE INDEX requests_awaiting_price ON requests (id) WHERE awaits_price = 1;
CREATE INDEX requests_pending ON requests (owner_id, pending_response) WHERE pending_response IS NOT NULL;
CREATE INDEX requests_by_response_key ON requests (response_key) WHERE response_key IS NOT NULL;
CREATE INDEX requests_by_request_key ON requests (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX requests_by_usage_key ON requests (usage_key, ended_at) WHERE usage_key IS NOT NULL;

CREATE TABLE owner_sources (
    owner_id BYTEA PRIMARY KEY,
    sources BIGINT NOT NULL
) /*narrow*/;

-- What hooks, transcripts and the agent API said of a conversation. Within its reach, if it has one, it can take
-- requests that came with no session id.
CREATE TABLE declarations (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    last_heard_at BIGINT NOT NULL,
    reaches_from BIGINT,
    reaches_until BIGINT,
    facts BYTEA NOT NULL
);
CREATE INDEX declarations_by_reach ON declarations (owner_id, reaches_until, reaches_from);
CREATE INDEX declarations_by_age ON declarations (last_heard_at);

-- The groups and projects that each owner has used. A `path` is bytes, and a group's ends in a slash, so that all
-- within a group is one range.
CREATE TABLE containers (
    path BYTEA NOT NULL,
    owner_id BYTEA NOT NULL,
    is_project BIGINT NOT NULL,
    used_day BIGINT NOT NULL,
    PRIMARY KEY (path, owner_id)
) /*narrow*/;
CREATE INDEX containers_by_owner ON containers (owner_id, is_project);

-- `registered_at` is null for one that was deleted.
CREATE TABLE identities (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    agent_type TEXT NOT NULL,
    path BYTEA NOT NULL,
    registered_at BIGINT,
    used_at BIGINT NOT NULL,
    is_revoked BIGINT NOT NULL,
    facts BYTEA NOT NULL
) /*narrow*/;
CREATE INDEX identities_by_owner ON identities (owner_id);
CREATE INDEX identities_by_path ON identities (path);

-- Each agent instance that has sessions.
CREATE TABLE instances (
    id BIGINT PRIMARY KEY,
    instance_key BYTEA NOT NULL UNIQUE,
    path BYTEA NOT NULL,
    is_external BIGINT NOT NULL,
    identity_id BYTEA,
    facts BYTEA NOT NULL
) /*narrow*/;
CREATE INDEX instances_by_path ON instances (path, is_external, id);
CREATE INDEX instances_by_identity ON instances (identity_id) WHERE identity_id IS NOT NULL;

-- The sessions of one scope and class that started in one hour or day: their sums, and a Roaring bitmap of their
-- instances.
CREATE TABLE governance_buckets (
    id BYTEA PRIMARY KEY,
    is_hourly BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    is_external BIGINT NOT NULL,
    sums BYTEA NOT NULL,
    instances BYTEA NOT NULL
);
CREATE INDEX governance_hours ON governance_buckets (started_at) WHERE is_hourly = 1;

-- Sums of `requests` for each UTC day and each mix of the columns up to `billing`, kept in the same transaction.
-- The cost in dollars is cost_nano / 1e9 + cost_atto / 1e18.
CREATE TABLE spend (
    id BYTEA PRIMARY KEY,
    day BIGINT NOT NULL,
    owner_id BYTEA NOT NULL,
    team TEXT,
    agent TEXT,
    agent_version TEXT,
    provider TEXT NOT NULL,
    model TEXT,
    billing TEXT NOT NULL,
    requests BIGINT NOT NULL,
    priced BIGINT NOT NULL,
    awaiting_price BIGINT NOT NULL,
    with_cost BIGINT NOT NULL,
    cost_nano BIGINT NOT NULL,
    cost_atto BIGINT NOT NULL,
    with_input BIGINT NOT NULL,
    input BIGINT NOT NULL,
    with_output BIGINT NOT NULL,
    output BIGINT NOT NULL,
    with_cache_read BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    with_cache_write BIGINT NOT NULL,
    cache_write BIGINT NOT NULL
) /*narrow*/;
CREATE INDEX spend_awaiting_price ON spend (id) WHERE awaiting_price > 0;

-- The same, also by project and tags. A tag can differ for every session, so this table can be far larger.
CREATE TABLE spend_details (
    id BYTEA PRIMARY KEY,
    day BIGINT NOT NULL,
    owner_id BYTEA NOT NULL,
    team TEXT,
    project TEXT,
    agent TEXT,
    agent_version TEXT,
    provider TEXT NOT NULL,
    model TEXT,
    tags TEXT NOT NULL,
    billing TEXT NOT NULL,
    requests BIGINT NOT NULL,
    priced BIGINT NOT NULL,
    awaiting_price BIGINT NOT NULL,
    with_cost BIGINT NOT NULL,
    cost_nano BIGINT NOT NULL,
    cost_atto BIGINT NOT NULL,
    with_input BIGINT NOT NULL,
    input BIGINT NOT NULL,
    with_output BIGINT NOT NULL,
    output BIGINT NOT NULL,
    with_cache_read BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    with_cache_write BIGINT NOT NULL,
    cache_write BIGINT NOT NULL
) /*narrow*/;

-- What is payable for each UTC day and month, by owner and team, kept in the same transaction as `requests`.
CREATE TABLE budget_uses (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    is_service_account BIGINT NOT NULL,
    team TEXT,
    cost_nano BIGINT NOT NULL,
    cost_atto BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    last_at BIGINT NOT NULL
) /*narrow*/;

-- `request_id` is the session's last request when the alert was raised. A pending alert may be sent from `due_at` on.
CREATE TABLE alerts (
    id BYTEA PRIMARY KEY,
    rule BIGINT NOT NULL,
    is_limit BIGINT NOT NULL,
    owner_id BYTEA,
    team TEXT,
    session_id BYTEA,
    request_id BYTEA,
    raised_at BIGINT NOT NULL,
    delivery TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    problem TEXT,
    facts BYTEA NOT NULL
);
CREATE INDEX alerts_by_age ON alerts (raised_at);
CREATE INDEX alerts_by_owner ON alerts (owner_id, raised_at);
CREATE INDEX alerts_pending ON alerts (due_at) WHERE delivery = 'pending';

-- The same sums for each quarter of an hour, with fewer columns. Any time zone's days are made of these.
CREATE TABLE spend_quarters (
    id BYTEA PRIMARY KEY,
    quarter BIGINT NOT NULL,
    owner_id BYTEA NOT NULL,
    project TEXT,
    agent TEXT,
    model TEXT,
    billing TEXT NOT NULL,
    requests BIGINT NOT NULL,
    priced BIGINT NOT NULL,
    awaiting_price BIGINT NOT NULL,
    with_cost BIGINT NOT NULL,
    cost_nano BIGINT NOT NULL,
    cost_atto BIGINT NOT NULL,
    with_input BIGINT NOT NULL,
    input BIGINT NOT NULL,
    with_output BIGINT NOT NULL,
    output BIGINT NOT NULL,
    with_cache_read BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    with_cache_write BIGINT NOT NULL,
    cache_write BIGINT NOT NULL
) /*narrow*/;

-- Each conversation that telemetry has shown to be a sub-agent's.
CREATE TABLE sub_agents (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    started_at BIGINT NOT NULL,
    facts BYTEA NOT NULL
) /*narrow*/;
CREATE INDEX sub_agents_by_age ON sub_agents (started_at);

-- Facts that wait for another: a fetched background response, or a sign that a sub-agent was started.
CREATE TABLE halves (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    link BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    facts BYTEA NOT NULL
) /*narrow*/;
CREATE INDEX halves_by_link ON halves (owner_id, link, seen_at);
CREATE INDEX halves_by_age ON halves (seen_at);

CREATE TABLE request_logs (
    id BYTEA PRIMARY KEY,
    facts BYTEA NOT NULL
) /*narrow*/;

-- For the request log's filters.
CREATE INDEX requests_not_succeeded ON requests (outcome, id) WHERE outcome <> 'succeeded';
CREATE INDEX requests_by_agent ON requests (agent, id);
CREATE INDEX requests_by_model ON requests (model, id);
CREATE INDEX requests_by_owner ON requests (owner_id, id);

-- How many `requests` each UTC day has for each mix of the request log's filters, kept in the same transaction.
CREATE TABLE request_counts (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    agent TEXT,
    model TEXT,
    outcome TEXT NOT NULL,
    requests BIGINT NOT NULL
) /*narrow*/;

CREATE TABLE mcp_calls (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    external_id TEXT,
    started_at BIGINT NOT NULL,
    facts BYTEA NOT NULL
);
CREATE INDEX mcp_calls_by_owner ON mcp_calls (owner_id, started_at);

-- Each conversation that has blocks or reported calls. None of them was last seen before `oldest_day`.
CREATE TABLE conversations (
    id BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    oldest_day BIGINT
) /*narrow*/;
CREATE INDEX conversations_by_age ON conversations (oldest_day);
CREATE INDEX conversations_by_owner ON conversations (owner_id);

CREATE TABLE blocks (
    conversation BYTEA NOT NULL,
    id BIGINT NOT NULL,
    last_seen_day BIGINT NOT NULL,
    facts BYTEA NOT NULL,
    PRIMARY KEY (conversation, id)
) /*narrow*/;

CREATE TABLE reported_calls (
    conversation BYTEA NOT NULL,
    id BIGINT NOT NULL,
    source BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    day BIGINT NOT NULL,
    facts BYTEA NOT NULL,
    PRIMARY KEY (conversation, id, source)
) /*narrow*/;

-- Never updated: a session that changes gets another revision.
CREATE TABLE reports (
    session_id BYTEA NOT NULL,
    revision BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, revision)
);
CREATE INDEX reports_by_age ON reports (created_at);

-- What each session's latest report adds to the four tables below. In those, an absent name is ''.
CREATE TABLE tallies (
    session_id BYTEA PRIMARY KEY,
    facts BYTEA NOT NULL
) /*narrow*/;

-- `weight` is the cost in nanodollars, with 0 for an unknown one and -1 for none.
CREATE TABLE session_findings (
    session_id BYTEA NOT NULL,
    cause TEXT NOT NULL,
    server TEXT NOT NULL,
    weight BIGINT NOT NULL,
    day BIGINT NOT NULL,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (session_id, cause, server)
) /*narrow*/;
CREATE INDEX session_findings_by_weight ON session_findings (cause, weight, session_id, server, day, team, project, agent);

-- A topic is a cause, 'any' for all causes, or 'spent' for whole sessions. Each is summed at grain 0 with no team or
-- project, at grain 1 with the team, and at grain 2 with both.
CREATE TABLE savings (
    grain BIGINT NOT NULL,
    topic TEXT NOT NULL,
    day BIGINT NOT NULL,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    agent TEXT NOT NULL,
    server TEXT NOT NULL,
    entries BIGINT NOT NULL,
    estimated BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    priced BIGINT NOT NULL,
    with_metered BIGINT NOT NULL,
    metered_nano BIGINT NOT NULL,
    metered_atto BIGINT NOT NULL,
    with_equivalent BIGINT NOT NULL,
    equivalent_nano BIGINT NOT NULL,
    equivalent_atto BIGINT NOT NULL,
    with_unknown BIGINT NOT NULL,
    unknown_nano BIGINT NOT NULL,
    unknown_atto BIGINT NOT NULL,
    with_saving BIGINT NOT NULL,
    saving_nano BIGINT NOT NULL,
    saving_atto BIGINT NOT NULL,
    PRIMARY KEY (grain, topic, day, team, project, agent, server)
) /*narrow*/;
-- A query that repeats the `+ 0` can use these, and cannot use the primary key, which SQLite would prefer.
CREATE INDEX savings_by_team ON savings (team, topic, day) WHERE grain + 0 = 1;
CREATE INDEX savings_by_project ON savings (project, topic, day) WHERE grain + 0 = 2;

CREATE TABLE version_sums (
    day BIGINT NOT NULL,
    team TEXT NOT NULL,
    agent TEXT NOT NULL,
    agent_version TEXT NOT NULL,
    model TEXT NOT NULL,
    requests BIGINT NOT NULL,
    sessions BIGINT NOT NULL,
    costed_requests BIGINT NOT NULL,
    cost_nano BIGINT NOT NULL,
    cost_atto BIGINT NOT NULL,
    input BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    share_count BIGINT NOT NULL,
    share_sum BIGINT NOT NULL,
    share_squares BIGINT NOT NULL,
    log_cost_count BIGINT NOT NULL,
    log_cost_sum BIGINT NOT NULL,
    log_cost_squares BIGINT NOT NULL,
    PRIMARY KEY (day, team, agent, agent_version, model)
) /*narrow*/;

CREATE TABLE score_sums (
    day BIGINT NOT NULL,
    team TEXT NOT NULL,
    agent TEXT NOT NULL,
    band BIGINT NOT NULL,
    sessions BIGINT NOT NULL,
    tenths BIGINT NOT NULL,
    PRIMARY KEY (day, team, agent, band)
) /*narrow*/;

-- A queued job may be leased from `due_at` on. Leased jobs are reported on in the order of their `lease`.
-- For a job that is completed or has failed, `due_at` is when it ended.
CREATE TABLE analysis_jobs (
    session_id BYTEA PRIMARY KEY,
    watermark BIGINT NOT NULL,
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    lease BIGINT NOT NULL
) /*narrow*/;
CREATE INDEX analysis_jobs_by_state ON analysis_jobs (state, due_at);

-- The last seven bytes of a session's id are a hash, so this order is a shuffle that never changes.
CREATE INDEX sessions_by_lot ON sessions (substr(id, 10), started_at) WHERE state = 'finalized';

-- Grouping only ever adds requests to a session, so a mark holds for as long as `request_count` is the session's.
CREATE TABLE calibration_marks (
    session_id BYTEA PRIMARY KEY,
    request_count BIGINT NOT NULL,
    verdict TEXT NOT NULL
) /*narrow*/;

-- The latest comparison with each provider's own figure.
CREATE TABLE calibration_prices (
    provider TEXT PRIMARY KEY,
    facts BYTEA NOT NULL
);

CREATE TABLE calibration_approvals (
    id TEXT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL
);

-- The users, service accounts, teams and tokens that the configuration does not hold.
CREATE TABLE people (
    id BYTEA PRIMARY KEY,
    facts BYTEA NOT NULL
) /*narrow*/;

CREATE TABLE teams (
    id TEXT PRIMARY KEY,
    facts BYTEA NOT NULL
) /*narrow*/;

CREATE TABLE tokens (
    token_hash BYTEA PRIMARY KEY,
    facts BYTEA NOT NULL
) /*narrow*/;

CREATE TABLE passwords (
    owner_id BYTEA PRIMARY KEY,
    argon2_hash TEXT NOT NULL
) /*narrow*/;

-- Who each user is at an identity provider. `subject` is a hash of the issuer and its id for them.
CREATE TABLE sso_identities (
    subject BYTEA PRIMARY KEY,
    owner_id BYTEA NOT NULL,
    issuer TEXT NOT NULL,
    UNIQUE (owner_id, issuer)
) /*narrow*/;

-- Each password guess moves `clear_at` on, in every allowance that it draws on.
CREATE TABLE guesses (
    allowance BYTEA PRIMARY KEY,
    owner_id BYTEA,
    clear_at BIGINT NOT NULL
) /*narrow*/;
CREATE INDEX guesses_by_age ON guesses (clear_at);

CREATE TABLE audit_log (
    id BIGINT PRIMARY KEY,
    facts BYTEA NOT NULL
) /*narrow*/;

-- Keeps out the requests that were still running, or in a spool, when their owner was deleted.
CREATE TABLE deleted_owners (
    id BYTEA PRIMARY KEY,
    deleted_at BIGINT NOT NULL
) /*narrow*/;
