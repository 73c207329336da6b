use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::runtime::{self, Runtime};
use tokio_postgres::config::SslMode;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, NoTls, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;
use wakeline_core::Credential;

use super::pool::Timeouts;
use super::{Access, OnRow, Param, Row};
use crate::{Error, Result};

/// A change of the schema may rewrite a large table.
const MIGRATION_TIMEOUT: Duration = Duration::from_hours(1);
/// Finds a vanished server also during such a wait.
const KEEPALIVE: Duration = Duration::from_secs(15);
/// The writers' advisory lock is this, which spells "wake", and a hash of the schema's name.
const LOCK_CLASS: i32 = 0x7761_6b65;
/// How many statements are sent before the first answer is awaited.
const PIPELINE_DEPTH: usize = 512;

pub struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    timeouts: Timeouts,
    /// Drives the connection during a call, on the caller's thread.
    driver: Driver,
}

struct Driver(Option<Runtime>);

impl Postgres {
    pub const FIND_TABLE: &str =
        "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?1";

    pub fn connect(url: &Credential, timeouts: Timeouts) -> Result<Self> {
        // The driver would take a part of the password for a host to look up, or quote it as an unknown option.
        let rest =
            ["postgres://", "postgresql://"].iter().find_map(|scheme| url.expose().strip_prefix(scheme));
        if rest.is_none_or(|rest| rest.matches('@').count() > 1) {
            return Err(Error::Url);
        }
        // The driver knows only `require`, and with it the certificate and the host name are always checked.
        let mut config: Config = url
            .expose()
            .replace("sslmode=verify-full", "sslmode=require")
            .replace("sslmode=verify-ca", "sslmode=require")
            .parse()?;
        // The driver's own limit is for each address, and does not cover the handshake.
        let each = config.get_connect_timeout().copied().unwrap_or(timeouts.connect());
        let limit = each * config.get_hosts().len().max(1) as u32;
        config.connect_timeout(each).keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE);
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(driver_error)?;
        let driver = Driver(Some(runtime));
        let client = driver.block_on(within(limit, open(config)))?;
        Ok(Self { client, statements: HashMap::new(), timeouts, driver })
    }

    /// The advisory lock makes writers take turns, as they do in SQLite. The server ends a transaction whose process
    /// has frozen, sooner if others wait for it. Compiling a query would take longer than running one that fills a page.
    pub(super) fn begin(&mut self, access: Access) -> Result<()> {
        let (idle, lock) = (self.timeouts.silence().as_millis(), self.timeouts.lock().as_millis());
        // A plan that scans a table while it is small would stay in use as it grows, until the next statistics.
        let may_scan = access == Access::Read;
        let limits = |idle| {
            format!(
                "SET LOCAL jit = off; SET LOCAL enable_seqscan = {may_scan};
                 SET LOCAL idle_in_transaction_session_timeout = {idle}; SET LOCAL lock_timeout = {lock}"
            )
        };
        if matches!(access, Access::Read | Access::Lookup) {
            let limits = limits(idle * 30);
            return self.script(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {limits}"));
        }
        let hurry = if access == Access::Redoable { "; SET LOCAL synchronous_commit = off" } else { "" };
        let begun = self.script(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {}; SELECT pg_advisory_xact_lock({LOCK_CLASS}, hashtext(current_schema())){hurry}",
            limits(idle)
        ));
        if begun.as_ref().is_err_and(Error::is_locked) {
            // The server has no limit for a holder that froze in the middle of a statement or of its rows.
            _ = self.script(&format!(
                "ROLLBACK; SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
                 WHERE l.locktype = 'advisory' AND l.granted AND l.classid = {LOCK_CLASS}
                 AND l.objid = hashtext(current_schema())::oid AND a.datname = current_database()
                 AND a.wait_event_type = 'Client' AND a.state_change < clock_timestamp() - interval '{idle} ms'"
            ));
        }
        begun
    }

    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.driver.block_on(within(self.timeouts.silence(), self.client.batch_execute(sql)))
    }

    pub fn define(&mut self, schema: &str) -> Result<()> {
        self.driver.block_on(within(MIGRATION_TIMEOUT, self.client.batch_execute(schema)))
    }

    pub(super) fn run(&mut self, sql: &str, sets: &[&[Param<'_>]], on_row: &mut OnRow<'_>) -> Result<()> {
        let Self { client, statements, timeouts, driver } = self;
        let limit = timeouts.silence();
        driver.block_on(async {
            if !statements.contains_key(sql) {
                statements.insert(sql.into(), within(limit, client.prepare(&sql.replace('?', "$"))).await?);
            }
            let (client, statement) = (&*client, &statements[sql]);
            let queries = sets.iter().map(|set| client.query_raw(statement, set.iter().map(to_sql)));
            let mut answers = stream::iter(queries).buffered(PIPELINE_DEPTH);
            while let Some(rows) = within(limit, answers.try_next()).await? {
                let mut rows = std::pin::pin!(rows);
                while let Some(row) = within(limit, rows.try_next()).await? {
                    on_row(&Row::Postgres(&row))?;
                }
            }
            Ok(())
        })
    }
}

/// The timer is set only if `answer` is not there yet, so most rows cost none.
async fn within<T, E: Into<Error>>(limit: Duration, answer: impl Future<Output = Result<T, E>>) -> Result<T> {
    tokio::select! {
        biased;
        answer = answer => answer.map_err(Into::into),
        () = async { tokio::time::sleep(limit).await } => Err(Error::Silent(limit)),
    }
}

fn to_sql<'a>(param: &'a Param<'_>) -> &'a dyn ToSql {
    match param {
        Param::Int(value) => value,
        Param::Text(value) => value,
        Param::Id(value) => value,
        Param::Bytes(value) => value,
    }
}

async fn open(mut config: Config) -> Result<Client> {
    if config.get_ssl_mode() != SslMode::Disable {
        let connected = match tls() {
            Some(tls) => config.connect(tls).await.map_err(Error::from),
            None => Err(driver_error("no trusted certificates were found")),
        };
        match connected {
            Ok((client, connection)) => {
                tokio::spawn(connection);
                return Ok(client);
            }
            // `prefer`, the default, must also reach a server whose certificate is self-signed.
            Err(error) if config.get_ssl_mode() != SslMode::Prefer || is_refusal(&error) => {
                return Err(error);
            }
            Err(_) => {}
        }
    }
    let (client, connection) = config.ssl_mode(SslMode::Disable).connect(NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// Reading the system's certificates takes longer than connecting does, so it succeeds only once.
fn tls() -> Option<MakeRustlsConnect> {
    static TLS: OnceLock<MakeRustlsConnect> = OnceLock::new();
    let read = || MakeRustlsConnect::with_native_certs().ok().map(|(tls, _)| TLS.get_or_init(|| tls));
    TLS.get().or_else(read).cloned()
}

/// The server answered, so the connection itself was good.
fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Postgres(error) if error.as_db_error().is_some())
}

fn driver_error(cause: impl ToString) -> Error {
    Error::Driver(cause.to_string())
}

impl Driver {
    fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.0.as_ref().ok_or_else(|| driver_error("it was shut down"))?.block_on(work)
    }
}

impl Drop for Driver {
    /// A plain drop would panic when the store's last owner is an async task.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
