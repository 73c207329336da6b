use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::runtime::{self, Runtime};
use tokio_postgres::config::SslMode;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, NoTls, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;
use wakeline_core::Credential;

use super::{Access, Param, Row};
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How many statements are sent before the first answer is awaited.
const PIPELINE_DEPTH: usize = 512;

pub struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    /// Drives the connection during a call, on the caller's thread.
    driver: Driver,
}

struct Driver(Option<Runtime>);

impl Postgres {
    pub const FIND_TABLE: &str =
        "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?1";

    pub fn connect(url: &Credential) -> Result<Self> {
        // The driver knows only `require`, and with it the certificate and the host name are always checked.
        let mut config: Config = url
            .expose()
            .replace("sslmode=verify-full", "sslmode=require")
            .replace("sslmode=verify-ca", "sslmode=require")
            .parse()?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(driver_error)?;
        let client = runtime.block_on(open(config))?;
        Ok(Self { client, statements: HashMap::new(), driver: Driver(Some(runtime)) })
    }

    /// The advisory lock makes writers take turns, as they do in SQLite. Its number spells "wakeline".
    /// Compiling a query would take longer than running one that fills a page.
    pub(super) fn begin(access: Access) -> &'static str {
        macro_rules! take_turn {
            () => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8602274846609075813)"
            };
        }
        match access {
            Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off",
            Access::Write => take_turn!(),
            Access::Redoable => concat!(take_turn!(), "; SET LOCAL synchronous_commit = off"),
        }
    }

    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.driver.block_on(async { Ok(self.client.batch_execute(sql).await?) })
    }

    pub fn run<'a>(
        &mut self,
        sql: &str,
        sets: impl Iterator<Item: AsRef<[Param<'a>]>>,
        on_row: &mut dyn FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { client, statements, driver } = self;
        driver.block_on(async {
            if !statements.contains_key(sql) {
                statements.insert(sql.into(), client.prepare(&sql.replace('?', "$")).await?);
            }
            let (client, statement) = (&*client, &statements[sql]);
            let query = |set| async move {
                let values: Vec<_> = AsRef::<[Param<'a>]>::as_ref(&set).iter().map(to_sql).collect();
                client.query_raw(statement, values).await
            };
            let mut answers = stream::iter(sets).map(query).buffered(PIPELINE_DEPTH);
            while let Some(rows) = answers.next().await {
                let mut rows = std::pin::pin!(rows?);
                while let Some(row) = rows.next().await {
                    on_row(&Row::Postgres(&row?))?;
                }
            }
            Ok(())
        })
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
        let connected = match MakeRustlsConnect::with_native_certs() {
            Ok((tls, _)) => config.connect(tls).await.map_err(Error::from),
            Err(_) => Err(driver_error("no trusted certificates were found")),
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
