//! GitLab's tables, with the indexes and the two queries that its merge request describes.

use anyhow::Result;
use wakeline_analysis::governance::Windows;

use super::{ORGANISATIONS, Organisation};
use crate::sql::Sql;

pub const COLUMNS: &str =
    "user_id, project_id, namespace_id, agent_type, agent_identity_id, environment, workflow_definition";
const KEY: &str = "(user_id, project_id, namespace_id, agent_type, agent_identity_id,
    CASE WHEN agent_type IS NULL THEN CASE environment WHEN 1 THEN 4 WHEN 2 THEN 5 ELSE environment END END)";

pub fn create(sql: &Sql) -> Result<()> {
    sql.run(
        "CREATE TABLE namespaces (id BIGINT PRIMARY KEY, traversal_ids BIGINT[]);
         CREATE INDEX ON namespaces USING gin (traversal_ids);
         CREATE TABLE projects (id BIGINT PRIMARY KEY, namespace_id BIGINT);
         CREATE INDEX ON projects (namespace_id, id);
         CREATE TABLE workflows (user_id BIGINT, project_id BIGINT, namespace_id BIGINT, agent_type TEXT,
            agent_identity_id BIGINT, environment SMALLINT, workflow_definition TEXT, created_at TIMESTAMPTZ)",
    )?;
    for organisation @ Organisation { first_id, groups, projects, .. } in &ORGANISATIONS {
        let row = |group| {
            let above: Vec<_> = organisation.lineage(group).iter().map(|id| id + first_id).collect();
            format!("({}, ARRAY{above:?})", first_id + group)
        };
        sql.run(&format!(
            "INSERT INTO namespaces VALUES {};
             INSERT INTO projects SELECT {first_id} + n, {first_id} + n % {groups} FROM generate_series(0, {projects} - 1) n",
            Vec::from_iter((0..*groups).map(row)).join(", ")
        ))?;
    }
    Ok(())
}

pub fn index(sql: &Sql) -> Result<()> {
    let indexes = "CREATE INDEX ON workflows (project_id, environment, created_at);
                   CREATE INDEX ON workflows (namespace_id, created_at)";
    sql.run(indexes).map(drop)
}

/// Sessions and agents: of the current window, of the previous one, and of each day that has any.
pub fn counts(sql: &Sql, organisation: &Organisation, windows: &Windows) -> Result<Vec<u64>> {
    let groups = format!("SELECT id FROM namespaces WHERE traversal_ids @> '{{{}}}'", organisation.first_id);
    let rows = |from| {
        let wanted = format!(
            "SELECT * FROM workflows WHERE workflow_definition <> 'chat' AND created_at >= '{from}' AND created_at < '{}'",
            windows.until()
        );
        format!(
            "({wanted} AND project_id IN (SELECT id FROM projects WHERE namespace_id IN ({groups}))
              UNION ALL {wanted} AND namespace_id IN ({groups})) w"
        )
    };
    let [current, previous] = [">=", "<"].map(|side| {
        let filter = format!("FILTER (WHERE created_at {side} '{}')", windows.from);
        format!("count(*) {filter}, count(DISTINCT {KEY}) {filter}")
    });
    let totals = sql.run(&format!("SELECT {current}, {previous} FROM {}", rows(windows.previous_from)))?;
    let day = "date_trunc('day', created_at AT TIME ZONE 'UTC')";
    let days = sql.run(&format!(
        "SELECT count(*), count(DISTINCT {KEY}) FROM {} GROUP BY {day} ORDER BY {day}",
        rows(windows.from)
    ))?;
    totals.iter().chain(&days).flatten().map(|count| Ok(count.parse()?)).collect()
}
