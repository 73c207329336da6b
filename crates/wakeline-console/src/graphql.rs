//! Governance's figures through GraphQL, in the shape that GitLab gives them.

mod kpi;
mod limits;
mod lists;
mod metrics;

use std::sync::{Arc, LazyLock};
use std::task::{Poll, Waker};

use async_graphql::{
    Context, EmptyMutation, EmptySubscription, ID, MergedObject, Object, Request, Response, Result, Schema,
    SimpleObject,
};
use axum::Json;
use wakeline_analysis::governance::{Container, Windows};
use wakeline_core::{Name, People, Time};
use wakeline_store::{Selection, Store};

use self::limits::{MAX_COMPLEXITY, MAX_DEPTH, QUERY_COST};
use self::metrics::AiGovernanceMetrics;
use crate::Console;
use crate::access::Viewer;
use crate::failure::Failure;
use crate::governance::{self, AgentClass, Timeframe};
use crate::routes::{Incoming, POST, Routes};

static SCHEMA: LazyLock<Schema<Query, EmptyMutation, EmptySubscription>> = LazyLock::new(|| {
    Schema::build(Query, EmptyMutation, EmptySubscription)
        .limit_depth(MAX_DEPTH)
        .limit_complexity(MAX_COMPLEXITY)
        .finish()
});

/// What the resolvers of one request share.
struct Asked {
    store: Arc<Store>,
    people: Arc<People>,
    viewer: Option<Viewer>,
    now: Time,
}

pub fn add(routes: &mut Routes) {
    routes.public(POST, "/api/graphql", answer);
}

fn answer(console: &Console, incoming: &Incoming) -> Result<Json<Response>, Failure> {
    let mut request: Request = incoming.read()?;
    let viewer = match Viewer::of(console, &incoming.parts.headers) {
        Err(Failure::SignedOut) => None,
        viewer => Some(viewer?),
    };
    if let Err(error) = limits::check(&mut request) {
        return Ok(Json(Response::from_errors(vec![error])));
    }
    let (store, people, now) = (console.store.clone(), console.directory.people(), console.clock.now());
    let mut running = std::pin::pin!(SCHEMA.execute(request.data(Asked { store, people, viewer, now })));
    // Resolvers block and never wait, and the store's driver cannot run inside another runtime.
    loop {
        if let Poll::Ready(response) =
            running.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop()))
        {
            return Ok(Json(response));
        }
    }
}

impl Asked {
    fn may_see(&self, scope: &Container) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.sees_figures_of(Some(scope)))
    }

    /// Only a caller who may see its figures learns that it does not exist.
    fn find(&self, path: &str, kind: fn(Name) -> Container) -> Result<Option<Container>> {
        let Some(container) = Name::full_path(path).map(kind) else { return Ok(None) };
        let is_given =
            !self.may_see(&container) || governance::exists(&self.store, &self.people, &container)?;
        Ok(is_given.then_some(container))
    }
}

struct Query;

/// A group, with all the groups and projects within it.
#[derive(MergedObject)]
struct Group(Named, Scope);

/// A repository.
#[derive(MergedObject)]
struct Project(Named, Scope);

/// A project's or a group's names.
#[derive(SimpleObject)]
#[graphql(name = "AiGovernancePath")]
struct Named {
    /// Such as `acme/platform`, in lower case.
    full_path: String,
    /// The last part of its path.
    name: String,
}

struct Scope(Container);

#[Object]
impl Query {
    /// Null if it does not exist. A caller who may not see it gets it either way, with null metrics.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn group(&self, context: &Context<'_>, full_path: ID) -> Result<Option<Group>> {
        let found = context.data::<Asked>()?.find(&full_path, Container::Group)?;
        Ok(found.map(|group| Group(Named::of(group.path()), Scope(group))))
    }

    /// Null if it does not exist. A caller who may not see it gets it either way, with null metrics.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn project(&self, context: &Context<'_>, full_path: ID) -> Result<Option<Project>> {
        let found = context.data::<Asked>()?.find(&full_path, Container::Project)?;
        Ok(found.map(|project| Project(Named::of(project.path()), Scope(project))))
    }
}

#[Object]
impl Scope {
    /// Its agents and their sessions, leaving out the definition `chat`. An experiment, which is off by default:
    /// null without `ai_governance.dashboard_enabled`, or when the caller may not see them.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn ai_governance_metrics(
        &self,
        context: &Context<'_>,
        #[graphql(default_with = "Some(Timeframe::Last7Days)")] timeframe: Option<Timeframe>,
        #[graphql(default_with = "Some(AgentClass::All)")] agent_class: Option<AgentClass>,
    ) -> Result<Option<AiGovernanceMetrics>> {
        let asked = context.data::<Asked>()?;
        let selection =
            Selection { scope: Some(self.0.clone()), class: agent_class.and_then(AgentClass::only) };
        let windows = Windows::new(timeframe.unwrap_or_default().into(), asked.now);
        Ok(asked.may_see(&self.0).then(|| AiGovernanceMetrics::new(selection, windows)))
    }
}

impl Named {
    fn of(path: &Name) -> Self {
        Self { full_path: path.to_string(), name: path.rsplit('/').next().unwrap_or_default().into() }
    }
}
