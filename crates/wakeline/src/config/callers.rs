//! What the configuration makes of an owner, for a gateway.

use wakeline_core::{Caller, DeploymentSecret, Inspection, Owner, PayloadPolicy, People, TokenKind};
use wakeline_gateway::KeySet;

use super::Config;

impl Config {
    pub fn caller(&self, people: &People, owner: &Owner, secret: &DeploymentSecret) -> Caller {
        let team = owner.team.as_ref().and_then(|team| people.teams.get(team));
        // A team that has left the configuration may have forbidden reading payloads.
        let of_team =
            owner.team.as_ref().map(|_| team.map_or(PayloadPolicy::HeadersOnly, |it| it.payload_policy));
        let policies = [self.payload_policy, owner.payload_policy, of_team.unwrap_or_default()];
        let inspection = match self.agent_analysis.is_enabled() {
            _ if policies.contains(&PayloadPolicy::HeadersOnly) => Inspection::HeadersOnly,
            true => Inspection::Full,
            false => Inspection::Metadata,
        };
        Caller {
            owner: owner.id,
            kind: owner.kind,
            team: team.map(|team| team.id.clone()),
            namespace: team.and_then(|team| team.groups.first().cloned()),
            key: secret.owner_key(owner.id),
            inspection,
        }
    }

    pub fn key_set(&self, people: &People, secret: &DeploymentSecret) -> KeySet {
        let caller = |hash| Some(self.caller(people, people.holder(hash, TokenKind::GatewayKey)?, secret));
        KeySet {
            callers: people.tokens.keys().filter_map(|hash| Some((*hash, caller(hash)?))).collect(),
            withheld: people.tokens.keys().copied().collect(),
        }
    }
}
