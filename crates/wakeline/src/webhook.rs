//! Sends alerts, with the headers and the signature of Standard Webhooks.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{Request, header};
use serde::Serialize;
use wakeline_console::view::AlertView;
use wakeline_console::{BUDGETS_PAGE, words};
use wakeline_core::{Clock, Credential, Time};
use wakeline_gateway::{BaseUrl, Network, send};
use wakeline_store::{Alert, Store};

use crate::waiting;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct Webhook {
    /// A secret: for many receivers, it is the only one.
    pub(crate) url: BaseUrl,
    pub(crate) signing_key: Option<hmac::Key>,
    pub(crate) console_url: Option<String>,
    pub(crate) network: Network,
}

#[derive(Serialize)]
struct Payload {
    text: String,
    #[serde(flatten)]
    alert: AlertView,
}

pub(crate) fn signing_key(secret: &Credential) -> Result<hmac::Key, &'static str> {
    let bytes = match secret.expose().strip_prefix("whsec_") {
        Some(encoded) => STANDARD.decode(encoded).map_err(|_| "what follows whsec_ must be base64")?,
        None => secret.expose().into(),
    };
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}

impl Webhook {
    /// Sends the next alert that is due, and says whether there was one and the receiver took it.
    pub fn deliver(&self, store: &Store, clock: &Clock) -> wakeline_store::Result<bool> {
        let Some(alert) = store.lease_alert(clock.now())? else { return Ok(false) };
        let problem = self.post(&alert, clock.now()).err();
        if let Some(problem) = problem.as_ref().filter(|_| alert.problem != problem) {
            tracing::warn!("the webhook did not take an alert: {problem}");
        }
        store.note_delivery(&alert, problem.as_deref(), clock.now())?;
        Ok(problem.is_none())
    }

    fn post(&self, stored: &Alert, now: Time) -> Result<(), String> {
        let alert = AlertView::of(stored);
        let (id, seconds) = (alert.id.clone(), now.millis() / 1000);
        let mut text = stored.breach.announcement(&quoted(&words::or_unknown(alert.name.as_ref())));
        text.extend(self.console_url.iter().map(|url| format!(" {url}{BUDGETS_PAGE}")));
        let body = serde_json::to_string(&Payload { text, alert }).map_err(|error| error.to_string())?;
        let mut request = Request::post("/")
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", &id)
            .header("webhook-timestamp", seconds);
        if let Some(key) = &self.signing_key {
            let signature = hmac::sign(key, format!("{id}.{seconds}.{body}").as_bytes());
            request = request.header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        }
        match waiting::within(TIMEOUT, send(&self.url, request, body.into(), &self.network, MAX_ANSWER_BYTES))
        {
            Ok(Some(answer)) if answer.status().is_success() => Ok(()),
            Ok(Some(answer)) => Err(format!("it answered {}", answer.status().as_u16())),
            Ok(None) => Err("it did not answer in time".into()),
            // The cause itself can name the host.
            Err(cause) if cause.contains("certificate") => Err("its certificate was not accepted".into()),
            Err(_) => Err("it could not be reached".into()),
        }
    }
}

/// A code span, in which chat programs see no markup or mention. Slack reads three characters even there.
fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('`', "'"))
}
