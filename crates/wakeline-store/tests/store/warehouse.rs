//! A ClickHouse database of a test's own.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use hyper_util::rt::TokioExecutor;
use wakeline_core::Credential;
use wakeline_store::{ClickHouse, Store};

pub struct Warehouse {
    pub settings: ClickHouse,
}

impl Warehouse {
    pub fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let url = std::env::var("WAKELINE_TEST_CLICKHOUSE")
            .expect("`scripts/test` starts ClickHouse and sets this");
        let rest = url.strip_prefix("http://").expect("WAKELINE_TEST_CLICKHOUSE starts with http://");
        let (login, address) = rest.rsplit_once('@').unwrap_or(("default", rest));
        let (user, password) =
            login.split_once(':').map_or((login, None), |(user, password)| (user, Some(password)));
        let name = format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::SeqCst));
        let settings = ClickHouse {
            url: format!("http://{}", address.trim_end_matches('/')),
            database: name.try_into().unwrap(),
            user: Some(user.into()),
            password: password.map(Credential::new),
            cluster: std::env::var("WAKELINE_TEST_CLICKHOUSE_CLUSTER")
                .ok()
                .map(|name| name.try_into().unwrap()),
            // A busy machine must not look like a slow server.
            read_timeout: Some(Duration::from_mins(1)),
            batch_rows: 20_000,
        };
        Self { settings }
    }

    /// `{db}` stands for the database. Gives the rows, with tabs between their fields.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        self.try_sql(sql).unwrap().lines().map(String::from).collect()
    }

    fn try_sql(&self, sql: &str) -> clickhouse::error::Result<String> {
        let ClickHouse { url, database, user, password, .. } = &self.settings;
        // The default client would read the system's certificates each time.
        let plain = hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build_http();
        let client =
            clickhouse::Client::with_http_client(plain).with_url(url).with_user(user.clone().unwrap());
        let client = client.with_password(password.as_ref().map_or("", Credential::expose));
        let query = client.query_raw(&sql.replace("{db}", &database.to_string()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let answer = runtime.block_on(async { query.fetch_bytes("TabSeparated")?.collect().await })?;
        Ok(String::from_utf8_lossy(&answer).into())
    }

    pub fn drop_database(&self) -> clickhouse::error::Result<String> {
        let on_cluster = self.settings.cluster.as_ref().map(|name| format!("ON CLUSTER '{name}'"));
        self.try_sql(&format!("DROP DATABASE IF EXISTS {{db}} {} SYNC", on_cluster.unwrap_or_default()))
    }
}

impl Drop for Warehouse {
    fn drop(&mut self) {
        _ = self.drop_database();
    }
}

#[track_caller]
pub fn assert_only_clickhouse_answered(store: &Store) {
    let status = store.mirror().unwrap().status();
    assert!(status.reads > 0 && status.fallbacks == 0, "{status:?}");
}
