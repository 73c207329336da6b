//! Calls to ClickHouse. Each blocks, and ends by a deadline.

use std::fmt;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use clickhouse::Client;
use clickhouse::query::Query;
use hyper_util::rt::TokioExecutor;
use serde::Deserialize;
use tokio::runtime::{self, Runtime};

use super::ClickHouse;
use super::tables::Table;
use super::tsv::{self, Lines};
use crate::db::{Param, Row};
use crate::{Error, Result};

/// For each call of a step.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than any server's own, as in the client's default.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_MESSAGE_BYTES: usize = 400;

const SETTINGS: [(&str, &str); 4] = [
    // An error in the middle of an answer would otherwise come after a status of 200.
    ("wait_end_of_query", "1"),
    ("input_format_null_as_default", "1"),
    // The user's profile may turn it on, and answers would then be old.
    ("use_query_cache", "0"),
    // A replica that is behind then refuses to answer. It would otherwise look as if it had been restored.
    ("select_sequential_consistency", "1"),
];
/// That last setting needs these.
const CLUSTER_SETTINGS: [(&str, &str); 2] = [("insert_quorum", "auto"), ("insert_quorum_parallel", "0")];

/// The name of a database or a cluster, which is safe between any quotes.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Identifier(String);

pub struct Server {
    client: Client,
    runtime: &'static Runtime,
    pub database: Identifier,
    pub cluster: Option<Identifier>,
}

impl Server {
    pub fn new(settings: &ClickHouse) -> Result<Self> {
        let mut client = client_for(&settings.url)?.with_url(&settings.url);
        if let Some(user) = settings.user.as_deref().or(settings.password.as_ref().map(|_| "default")) {
            client = client.with_user(user);
        }
        if let Some(password) = &settings.password {
            client = client.with_password(password.expose());
        }
        for (name, value) in SETTINGS.iter().chain(settings.cluster.iter().flat_map(|_| &CLUSTER_SETTINGS)) {
            client.set_setting(*name, *value);
        }
        let (database, cluster) = (settings.database.clone(), settings.cluster.clone());
        Ok(Self { client, runtime: shared_runtime()?, database, cluster })
    }

    pub fn name_of(&self, table: &Table) -> String {
        format!("`{}`.{}", self.database, table.name)
    }

    pub fn query(&self, sql: &str) -> Query {
        self.client.query_raw(sql)
    }

    /// One of the primary's queries, for each set of parameters. It sees only the latest version of each row.
    pub fn union<'a>(&self, sql: &str, sets: &[impl AsRef<[Param<'a>]>]) -> Result<Query> {
        let (mut selects, mut values) = (Vec::new(), Vec::new());
        for set in sets {
            let mut pieces = sql.split('?');
            let mut select = String::from(pieces.next().unwrap_or_default());
            for piece in pieces {
                let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
                let number: usize = piece[..piece.len() - rest.len()].parse().map_err(Error::encoding)?;
                let (place, value) = bound(&set.as_ref()[number - 1], values.len());
                select.extend([place.as_str(), rest]);
                values.push(value);
            }
            selects.push(format!("({select})"));
        }
        let query =
            self.client.clone().with_database(&self.database.0).query_raw(&selects.join(" UNION ALL "));
        let query = query.with_setting("final", "1").with_setting("join_use_nulls", "1");
        Ok(values
            .iter()
            .enumerate()
            .fold(query, |query, (index, value)| query.param(&format!("p{index}"), value)))
    }

    pub fn rows<T>(
        &self,
        query: Query,
        deadline: Instant,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let seconds = deadline.saturating_duration_since(Instant::now()).as_secs() + 1;
        let query = query.with_setting("max_execution_time", seconds.to_string());
        let answer = self.wait(deadline, async { query.fetch_bytes("TabSeparated")?.collect().await })?;
        tsv::rows(&answer).map(|fields| read(&Row::Mirror(&fields?))).collect()
    }

    pub fn execute(&self, query: Query, timeout: Duration) -> Result<()> {
        self.wait(Instant::now() + timeout, query.execute())
    }

    /// Into all the tables at once.
    pub fn insert(&self, batches: impl IntoIterator<Item = (&'static Table, Lines)>) -> Result<()> {
        let inserts = batches.into_iter().map(|(table, lines)| async move {
            let sql = format!("INSERT INTO {} FORMAT TabSeparated", self.name_of(table));
            let mut insert = (self.client.insert_formatted_with(sql))
                // Ends an earlier insert that was given up on, which could otherwise land after an erasure.
                .with_setting("query_id", format!("wakeline.{}.{}", self.database, table.name))
                .with_setting("replace_running_query", "1")
                .with_setting("async_insert", "0")
                .with_setting("max_partitions_per_insert_block", "0");
            insert.send(lines.finish().into()).await?;
            insert.end().await
        });
        let all = async { futures::future::join_all(inserts).await.into_iter().collect() };
        self.wait(Instant::now() + TIMEOUT, all)
    }

    fn wait<T>(
        &self,
        deadline: Instant,
        call: impl Future<Output = clickhouse::error::Result<T>>,
    ) -> Result<T> {
        let ended = self.runtime.block_on(async { tokio::time::timeout_at(deadline.into(), call).await });
        ended.map_err(|_| Error::mirror("it did not answer in time"))?.map_err(|error| describe(&error))
    }
}

/// The placeholder for the parameter with this index, and its value.
fn bound(param: &Param<'_>, index: usize) -> (String, Option<String>) {
    let place = |kind| format!("{{p{index}:{kind}}}");
    let hex = |bytes: &[u8]| {
        (
            format!("unhex({})", place("String")),
            Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect()),
        )
    };
    match param {
        Param::Int(Some(number)) => (place("Int64"), Some(number.to_string())),
        Param::Text(Some(text)) => (place("String"), Some((*text).into())),
        Param::Id(Some(id)) => hex(id),
        Param::Bytes(bytes) => hex(bytes),
        Param::Int(None) | Param::Text(None) | Param::Id(None) => ("NULL".into(), None),
    }
}

/// The default client panics on a machine that has no certificates, also when it needs none.
fn client_for(url: &str) -> Result<Client> {
    if url.starts_with("http:") {
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        Ok(Client::with_http_client(builder.pool_idle_timeout(IDLE_TIMEOUT).build_http()))
    } else if rustls_native_certs::load_native_certs().certs.is_empty() {
        Err(Error::mirror("no trusted certificates were found"))
    } else {
        Ok(Client::default())
    }
}

/// Whoever calls drives it. It is never dropped, since that would panic in an async task.
fn shared_runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let built = RUNTIME.get_or_init(|| runtime::Builder::new_current_thread().enable_all().build());
    built.as_ref().map_err(Error::mirror)
}

/// The client's own text is only a category, such as "network error". The server's can be pages long.
fn describe(error: &clickhouse::error::Error) -> Error {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let text = causes.last().map(ToString::to_string).unwrap_or_default();
    let line = text.trim_start_matches("bad response: ").lines().next().unwrap_or_default();
    Error::mirror(&line[..line.floor_char_boundary(MAX_MESSAGE_BYTES)])
}

impl TryFrom<String> for Identifier {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        (!text.is_empty() && text.bytes().all(is_plain))
            .then_some(Self(text))
            .ok_or("expected a name of letters, digits, `_`, `-` and `.`")
    }
}

impl Default for Identifier {
    fn default() -> Self {
        Self("wakeline".into())
    }
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
