//! What all of a process's workers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wakeline_core::{Clock, Record, RequestId, Time};
use wakeline_observe::Observer;

use crate::forward::{AwsCredentials, Workspaces};
use crate::intake::Intake;
use crate::route::Router;
use crate::target::Target;
use crate::telemetry::Telemetry;
use crate::{Meters, Settings, Timeouts, Worker};

pub struct Gateway {
    pub meters: Meters,
    pub(crate) settings: Settings,
    pub(crate) clock: Clock,
    pub(crate) observer: Observer,
    pub(crate) intake: Intake,
    pub(crate) telemetry: Telemetry,
    pub(crate) router: Router,
    pub(crate) aws: AwsCredentials,
    pub(crate) workspaces: Workspaces,
    sink: Box<dyn Fn(Record) + Send + Sync>,
    sequence: AtomicU64,
}

impl Gateway {
    /// `record` is called on the serving threads, and must not block.
    pub fn new(
        settings: Settings,
        clock: Clock,
        record: impl Fn(Record) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            meters: Meters::new(&settings),
            intake: Intake::new(settings.routes.values().any(|routes| routes.len() > 1), 4),
            settings,
            clock,
            observer: Observer::default(),
            telemetry: Telemetry::default(),
            router: Router::default(),
            aws: AwsCredentials::default(),
            workspaces: Workspaces::default(),
            sink: Box::new(record),
            sequence: AtomicU64::new(rand::random()),
        })
    }

    pub fn worker(self: &Arc<Self>, timeouts: Timeouts) -> Worker {
        Worker::new(self.clone(), timeouts)
    }

    /// Whether `path` is for [`Worker::handle`].
    pub fn serves(&self, path: &str) -> bool {
        Target::is_gateway_path(path, self.settings.key_in_path)
    }

    /// Call it after records were lost, so that later requests bring the blocks that they build on again.
    pub fn forget_recorded(&self) {
        self.observer.forget();
    }

    pub(crate) fn next_id(&self, at: Time) -> RequestId {
        RequestId::new(at, self.sequence.fetch_add(1, Ordering::Relaxed))
    }

    pub(crate) fn record(&self, records: impl IntoIterator<Item = Record>) {
        records.into_iter().for_each(&self.sink);
    }

    /// As [`record`](Self::record), for traffic that passed through here.
    pub(crate) fn record_relayed(&self, records: impl IntoIterator<Item = Record>) {
        self.record(records.into_iter().inspect(|record| self.meters.count(record)));
    }
}
