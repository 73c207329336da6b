//! Talks to the identity provider, and verifies what it says. Errors are for the log.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wakeline_core::{Credential, Name, Time};

use super::Flow;

const CLOCK_SKEW_SECONDS: i64 = 60;

/// Gets a URL or, given a form, posts that to it.
pub type Transport = Box<dyn Fn(&str, Option<String>) -> Result<Vec<u8>, String> + Send + Sync>;

pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Credential>,
    pub scopes: String,
    pub groups_claim: String,
    pub create_users: bool,
    /// Emails in these count as verified when a token does not say.
    pub trusted_email_domains: Vec<Name>,
    pub transport: Transport,
}

pub struct Identity {
    /// The provider's own id for them, which it never gives to another.
    pub subject: String,
    pub verified_email: Option<String>,
    /// `None` when the token does not say.
    pub groups: Option<Vec<Name>>,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
}

impl Oidc {
    pub(super) fn authorization_url(&self, flow: &Flow) -> Result<String, String> {
        let endpoint = self.discover()?.authorization_endpoint;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, flow.verifier.as_bytes()));
        let query = self.form(
            flow,
            &[
                ("response_type", "code"),
                ("scope", &self.scopes),
                ("state", &flow.state),
                ("nonce", &flow.nonce),
                ("code_challenge", &challenge),
                ("code_challenge_method", "S256"),
            ],
        );
        Ok(format!("{endpoint}{}{query}", if endpoint.contains('?') { '&' } else { '?' }))
    }

    pub(super) fn identify(&self, flow: &Flow, code: &str, now: Time) -> Result<Identity, String> {
        let discovery = self.discover()?;
        let mut fields =
            vec![("grant_type", "authorization_code"), ("code", code), ("code_verifier", &flow.verifier)];
        fields.extend(self.client_secret.as_ref().map(|secret| ("client_secret", secret.expose())));
        let Tokens { id_token } =
            self.ask("tokens", &discovery.token_endpoint, Some(self.form(flow, &fields)))?;
        let claims =
            self.verify(&id_token, &self.ask("keys", &discovery.jwks_uri, None)?, &discovery.issuer)?;
        let subject = claims["sub"].as_str().unwrap_or_default();
        let rules = [
            (
                claims["exp"].as_i64().is_some_and(|end| end > now.millis() / 1000 - CLOCK_SKEW_SECONDS),
                "has expired",
            ),
            (claims["nonce"] == flow.nonce, "has the wrong nonce"),
            (claims.get("azp").is_none_or(|party| *party == self.client_id), "is for another client"),
            (!subject.is_empty(), "has no subject"),
        ];
        if let Some((_, problem)) = rules.iter().find(|(holds, _)| !holds) {
            return Err(format!("the ID token {problem}"));
        }
        let groups = match &claims[&self.groups_claim] {
            Value::Array(groups) => Some(groups.iter().filter_map(Value::as_str).map(Name::new).collect()),
            one => one.as_str().map(|group| vec![Name::new(group)]),
        };
        Ok(Identity { subject: subject.into(), verified_email: self.verified_email(&claims), groups })
    }

    /// Microsoft Entra sends no `email_verified`. Its `xms_edov` says that the tenant owns the email's domain.
    fn verified_email(&self, claims: &Value) -> Option<String> {
        let email = claims["email"].as_str()?;
        let is_verified =
            match [&claims["email_verified"], &claims["xms_edov"]].into_iter().find(|said| !said.is_null()) {
                Some(said) => *said == true || *said == "true" || *said == "1",
                None => {
                    let (_, domain) = email.split_once('@')?;
                    self.trusted_email_domains.iter().any(|trusted| trusted.eq_ignore_ascii_case(domain))
                }
            };
        is_verified.then(|| email.into())
    }

    fn verify(&self, token: &str, keys: &JwkSet, issuer: &str) -> Result<Value, String> {
        let invalid = |error: jsonwebtoken::errors::Error| format!("the ID token is invalid: {error}");
        let header = jsonwebtoken::decode_header(token).map_err(invalid)?;
        let key = header.kid.as_ref().map_or(keys.keys.first(), |id| keys.find(id));
        let key =
            DecodingKey::from_jwk(key.ok_or("the ID token's key is not published")?).map_err(invalid)?;
        if key.family() == AlgorithmFamily::Hmac {
            return Err("the ID token is not signed with a private key".into());
        }
        let mut validation = Validation::new_for_family(key.family());
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[&self.client_id]);
        validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
        // The caller checks it, by the console's clock.
        validation.validate_exp = false;
        Ok(jsonwebtoken::decode(token, &key, &validation).map_err(invalid)?.claims)
    }

    fn discover(&self) -> Result<Discovery, String> {
        let found: Discovery =
            self.ask("settings", &format!("{}/.well-known/openid-configuration", self.issuer), None)?;
        match found.issuer.trim_end_matches('/') == self.issuer {
            true => Ok(found),
            false => Err(format!("the provider calls itself {}", Name::new(&found.issuer))),
        }
    }

    fn ask<T: DeserializeOwned>(&self, what: &str, url: &str, form: Option<String>) -> Result<T, String> {
        let body = (self.transport)(url, form).map_err(|cause| format!("asking for {what}: {cause}"))?;
        serde_json::from_slice(&body).map_err(|_| format!("the provider's {what} cannot be read"))
    }

    fn form(&self, flow: &Flow, fields: &[(&str, &str)]) -> String {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("client_id", &self.client_id).append_pair("redirect_uri", &flow.redirect_uri);
        form.extend_pairs(fields).finish()
    }
}
