//! One scrape's figures, in Prometheus's format. A figure that is unknown is left out.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{
    DescriptorEncoder, EncodeGaugeValue, EncodeMetric, NoLabelSet, prometheus_text,
};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use wakeline_gateway::{Gateway, Meters};
use wakeline_store::{Backlog, MirrorStatus, SpoolStatus};

use crate::{logging, panics};

pub struct Scrape {
    pub gateway: Arc<Gateway>,
    pub is_ready: bool,
    pub connections: usize,
    pub max_connections: usize,
    pub spool: SpoolStatus,
    pub mirror: Option<MirrorStatus>,
    /// `None` when the database did not answer.
    pub backlog: Option<Backlog>,
}

struct Page<'a>(DescriptorEncoder<'a>);

impl Scrape {
    pub fn into_text(self) -> String {
        let (mut registry, mut out) = (Registry::with_prefix("wakeline"), String::new());
        registry.register("build", "The release", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        registry.register_collector(Box::new(self));
        // Writing to a string cannot fail.
        _ = prometheus_text::encode(&mut out, &registry);
        out
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut page = Page(encoder);
        page.gauge("ready", "1 while /readyz answers 200.", u32::from(self.is_ready))?;
        page.gauge("open_connections", "Connections from clients.", self.connections)?;
        page.gauge("max_connections", "Beyond this, new connections wait.", self.max_connections)?;
        page.traffic(&self.gateway.meters)?;
        page.spool(&self.spool)?;
        page.counter(
            "log_lines_dropped",
            "Lines that the log's reader was too slow for.",
            logging::dropped(),
        )?;
        page.counter("panics", "Bugs that interrupted a request or a background job.", panics::count())?;
        page.gauge(
            "database_up",
            "1 if the database answered this scrape.",
            u32::from(self.backlog.is_some()),
        )?;
        if let Some(backlog) = &self.backlog {
            page.gauge("analysis_queued", "Sessions that wait for a report.", backlog.queued)?;
            page.gauge("analysis_failed", "Sessions whose report was given up.", backlog.failed)?;
        }
        self.mirror.iter().try_for_each(|mirror| page.mirror(mirror, self.backlog.is_some()))
    }
}

/// The library asks this of a collector.
impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}

impl Page<'_> {
    fn traffic(&mut self, meters: &Meters) -> fmt::Result {
        let labels = ["protocol", "provider", "outcome"];
        self.counters("requests", "Model requests that have ended.", labels, meters.requests())?;
        self.counters(
            "mcp_calls",
            "Tool calls through the MCP proxy.",
            ["server", "outcome"],
            meters.mcp_calls(),
        )?;
        self.counters(
            "refusals",
            "Requests that Wakeline itself turned away.",
            ["reason"],
            meters.refusals(),
        )?;
        self.gauge(
            "open_streams",
            "HTTP requests that a provider or MCP server is answering.",
            meters.streams.get(),
        )?;
        self.gauge("open_websockets", "WebSockets to providers.", meters.sockets.get())?;
        let (help, (sum, buckets)) =
            ("Time to read, fingerprint and route a model request.", meters.overhead.read());
        let mut histogram =
            self.0.encode_descriptor("overhead_seconds", help, None, MetricType::Histogram)?;
        histogram.encode_histogram::<NoLabelSet>(
            sum,
            buckets.iter().map(|(_, count)| count).sum(),
            &buckets,
            None,
        )
    }

    fn spool(&mut self, spool: &SpoolStatus) -> fmt::Result {
        self.gauge("spool_bytes", "What waits for the database, or was set aside.", spool.bytes)?;
        self.gauge("spool_max_bytes", "The spool's limit.", spool.max_bytes)?;
        self.gauge(
            "spool_oldest_age_seconds",
            "The longest that a record has waited.",
            spool.oldest_age.as_secs_f64(),
        )?;
        self.gauge("spool_full", "1 while requests are refused or go unrecorded.", u32::from(spool.is_full))?;
        self.counter("spool_dropped_records", "Records that were lost to a full spool.", spool.dropped)?;
        self.counter("spool_set_aside_records", "Records that the database rejected.", spool.set_aside)
    }

    /// The changes that wait are in the database.
    fn mirror(&mut self, mirror: &MirrorStatus, is_database_up: bool) -> fmt::Result {
        self.gauge(
            "mirror_up",
            "1 if the last step of copying to ClickHouse succeeded.",
            u32::from(mirror.is_reachable),
        )?;
        if is_database_up {
            self.gauge(
                "mirror_filling",
                "1 until ClickHouse has the earlier rows.",
                u32::from(mirror.is_filling),
            )?;
        }
        if let Some(lag) = mirror.lag.filter(|_| is_database_up) {
            self.gauge("mirror_pending_changes", "Changes that ClickHouse lacks.", lag.changes)?;
            self.gauge("mirror_lag_seconds", "The age of the oldest of them.", lag.age.as_secs_f64())?;
        }
        self.counter("mirror_reads", "Reads that ClickHouse answered.", mirror.reads)?;
        self.counter("mirror_fallbacks", "Reads that the database answered in its place.", mirror.fallbacks)
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl EncodeGaugeValue) -> fmt::Result {
        self.0.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)
    }

    fn counter(&mut self, name: &str, help: &str, value: u64) -> fmt::Result {
        ConstCounter::new(value).encode(self.0.encode_descriptor(name, help, None, MetricType::Counter)?)
    }

    fn counters<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        mut rows: impl Iterator<Item = ([&'a str; N], u64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        rows.try_for_each(|(values, count)| {
            ConstCounter::new(count)
                .encode(family.encode_family(&Vec::from_iter(labels.into_iter().zip(values)))?)
        })
    }
}
