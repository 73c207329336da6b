//! `aiGovernanceMetrics`. Each part is read when a field first needs it, and only once.

use std::sync::OnceLock;

use async_graphql::{Context, Object, Result};
use wakeline_analysis::governance::{Class, InstanceUse, Metrics, Share, Windows, bypassing, rank};
use wakeline_core::OwnerId;
use wakeline_store::{IdentityFilter, Paging, Selection, Store};

use super::kpi::{self, AiGovernanceCostKpi, AiGovernanceKpi, AiGovernanceTokenKpi};
use super::limits::QUERY_COST;
use super::lists::*;
use super::{Asked, Named};
use crate::api::identities::IdentityView;
use crate::failure::Failure;

pub struct AiGovernanceMetrics {
    selection: Selection,
    windows: Windows,
    metrics: OnceLock<Result<Metrics>>,
    uses: OnceLock<Result<Vec<InstanceUse>>>,
}

/// The agents of a group or a project, in one timeframe and class.
#[Object]
impl AiGovernanceMetrics {
    /// Sessions that started in the window.
    async fn sessions(&self, context: &Context<'_>) -> Result<AiGovernanceKpi> {
        Ok(kpi::counts(self.metrics(context)?, |figures| figures.sessions))
    }

    /// The distinct agent instances among those sessions. An external one is a user, a project, an agent type and
    /// a machine. An internal one is a user, a project or group, and an environment. Its trend does not add up to
    /// its count.
    async fn agents(&self, context: &Context<'_>) -> Result<AiGovernanceKpi> {
        Ok(kpi::counts(self.metrics(context)?, |figures| figures.agents))
    }

    /// What those sessions cost.
    async fn cost(&self, context: &Context<'_>) -> Result<AiGovernanceCostKpi> {
        Ok(kpi::cost(self.metrics(context)?))
    }

    /// The tokens that those sessions used.
    async fn tokens(&self, context: &Context<'_>) -> Result<AiGovernanceTokenKpi> {
        Ok(kpi::tokens(self.metrics(context)?))
    }

    /// The users with the most sessions.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn top_users(
        &self,
        context: &Context<'_>,
        #[graphql(default = 5, validator(minimum = 1, maximum = 100))] limit: u32,
    ) -> Result<Vec<AiGovernanceTopUser>> {
        let mut top = rank(self.uses(context)?, |instance| Some(instance.owner));
        top.truncate(limit as usize);
        let user = users(context, top.iter().map(|share| share.key).collect())?;
        Ok(top
            .iter()
            .map(|share| AiGovernanceTopUser { user: user(share.key), counts: Counts::of(share) })
            .collect())
    }

    /// The projects with the most sessions. Sessions that are attached to a group are in none.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn top_projects(
        &self,
        context: &Context<'_>,
        #[graphql(default = 5, validator(minimum = 1, maximum = 100))] limit: u32,
    ) -> Result<Vec<AiGovernanceTopProject>> {
        let top = rank(self.uses(context)?, |instance| instance.container.project())
            .into_iter()
            .take(limit as usize);
        Ok(top
            .map(|share| AiGovernanceTopProject { project: Named::of(share.key), counts: Counts::of(&share) })
            .collect())
    }

    /// The agent types with the most sessions.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn sessions_by_agent_type(
        &self,
        context: &Context<'_>,
        #[graphql(default = 100, validator(minimum = 1, maximum = 100))] limit: u32,
    ) -> Result<Vec<AiGovernanceAgentType>> {
        let top = rank(self.uses(context)?, |instance| Some(instance.agent_type.as_deref()));
        let row = |share: Share<Option<&str>>| AiGovernanceAgentType {
            counts: Counts::of(&share),
            agent_type: share.key.map(String::from),
        };
        Ok(top.into_iter().take(limit as usize).map(row).collect())
    }

    /// The agents whose hooks reported work while their traffic went round the gateway, the most often first.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn bypassing_agents(
        &self,
        context: &Context<'_>,
        #[graphql(default = 5, validator(minimum = 1, maximum = 100))] limit: u32,
    ) -> Result<Vec<AiGovernanceBypassingAgent>> {
        let mut top = bypassing(self.uses(context)?);
        top.truncate(limit as usize);
        let user = users(context, top.iter().map(|one| one.instance.owner).collect())?;
        let row = |InstanceUse { instance, bypassing, .. }: &InstanceUse| AiGovernanceBypassingAgent {
            user: user(instance.owner),
            project: instance.container.project().map(Named::of),
            agent_type: instance.agent_type.as_deref().map(String::from),
            identity_id: instance.identity.map(Into::into),
            session_count: *bypassing,
        };
        Ok(top.into_iter().map(row).collect())
    }

    /// The inventory of identities, whatever the timeframe. It is empty for `INTERNAL_DAP`.
    #[graphql(complexity = "QUERY_COST + child_complexity")]
    async fn machines(
        &self,
        context: &Context<'_>,
        state: Option<AiGovernanceMachineState>,
        #[graphql(default = 20, validator(minimum = 1, maximum = 100))] limit: u32,
        #[graphql(default = 1, validator(minimum = 1))] page: u32,
    ) -> Result<AiGovernanceMachines> {
        let (Asked { store, now, .. }, Selection { scope, class }) = (context.data()?, &self.selection);
        let scopes = Vec::from_iter((*class != Some(Class::Internal)).then(|| scope.clone()));
        let filter = IdentityFilter { scopes, state: state.map(Into::into), ..IdentityFilter::default() };
        let paging = Paging { page: page.into(), page_size: limit.into() };
        let found = store.identities(&filter, paging, *now).map_err(Failure::from)?;
        let found = found.map(|stored| IdentityView::of(stored, *now).into());
        Ok(AiGovernanceMachines { count: found.total, nodes: found.items })
    }
}

impl AiGovernanceMetrics {
    pub fn new(selection: Selection, windows: Windows) -> Self {
        Self { selection, windows, metrics: OnceLock::new(), uses: OnceLock::new() }
    }

    fn metrics(&self, context: &Context<'_>) -> Result<&Metrics> {
        let Selection { scope, class } = &self.selection;
        once(&self.metrics, context, |store| store.governance(scope.as_ref(), *class, &self.windows))
    }

    fn uses(&self, context: &Context<'_>) -> Result<&Vec<InstanceUse>> {
        once(&self.uses, context, |store| store.instance_use(&self.selection, &self.windows))
    }
}

fn once<'a, T>(
    cell: &'a OnceLock<Result<T>>,
    context: &Context<'_>,
    read: impl FnOnce(&Store) -> wakeline_store::Result<T>,
) -> Result<&'a T> {
    let read = || Ok(read(&context.data::<Asked>()?.store).map_err(Failure::from)?);
    cell.get_or_init(read).as_ref().map_err(Clone::clone)
}

fn users(context: &Context<'_>, ids: Vec<OwnerId>) -> Result<impl Fn(OwnerId) -> AiGovernanceUser> {
    let names = context.data::<Asked>()?.store.owner_names(ids).map_err(Failure::from)?;
    Ok(move |id| AiGovernanceUser::new(id, names.get(&id).cloned()))
}
