//! The owner whom a command reports for, as the database that it reports to knows them.

use anyhow::Result;
use wakeline_console::Me;
use wakeline_core::{Caller, Credential, Name, OwnerKey};

use crate::deployment::Deployment;
use crate::remote::Remote;
use crate::workplace;

pub struct Account {
    pub name: Name,
    pub caller: Caller,
    /// Only projects under these top-level groups may be reported; `None` allows all.
    pub project_roots: Option<Vec<Name>>,
}

impl Account {
    /// With no `email`, the first platform admin's.
    pub fn local(deployment: &Deployment, email: Option<&str>) -> Result<Self> {
        let people = deployment.directory()?.people();
        let user = deployment.local_user(&people, email)?;
        Ok(Self {
            name: user.name.clone(),
            caller: deployment.config.caller(&people, user, &deployment.secret()?),
            project_roots: workplace::project_roots(&deployment.config, &people),
        })
    }

    /// That of the key's owner. The server fills in their team itself.
    pub fn at(remote: &Remote) -> Result<Self> {
        let Me { owner, kind, name, fingerprint_key, inspection, project_roots } = remote.get("me")?;
        let key = OwnerKey::from_credential(&Credential::new(fingerprint_key))
            .ok_or_else(|| remote.wrong_server())?;
        let caller = Caller { owner, kind, team: None, namespace: None, key, inspection };
        Ok(Self { name: name.unwrap_or_default(), caller, project_roots })
    }
}
