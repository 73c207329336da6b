//! The path that goes after a provider's base URL.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wakeline_core::Operation;
use wakeline_observe::Edits;

use crate::ProviderKind::{Anthropic, Azure, Bedrock, OpenAi};
use crate::route::Hop;
use crate::worker::Admitted;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Whether the body's model has to go into the path, and there is none that could.
pub fn lacks_model(hop: &Hop<'_>, client: &Admitted<'_>, edits: &Edits) -> bool {
    let goes_in_path = match (client.dialect, hop.provider.kind) {
        (Anthropic, Bedrock) => true,
        (OpenAi, Azure) => hop.provider.api_version.is_some() && client.target.operation == Operation::Chat,
        _ => false,
    };
    goes_in_path
        && hop.upstream_model.or(edits.model()).is_none_or(|model| model.trim_matches('.').is_empty())
}

pub fn for_hop<'a>(
    hop: &Hop<'_>,
    client: &Admitted<'a>,
    edits: &Edits,
    query: &mut Option<String>,
) -> Cow<'a, str> {
    let target = client.target;
    let after_v1 =
        target.path.strip_prefix("/v1").filter(|rest| rest.starts_with('/')).unwrap_or(target.path);
    let model = || segment(hop.upstream_model.or(edits.model()).unwrap_or_default());
    if let Some(version) = &hop.provider.api_version {
        add_api_version(query, version, target.path);
    }
    match (client.dialect, hop.provider.kind) {
        // OpenAI's base URLs end in `/v1`, and nobody else's do.
        (_, OpenAi) => after_v1.into(),
        (OpenAi, Azure) => match (&hop.provider.api_version, target.operation) {
            (None, _) => format!("/openai/v1{after_v1}").into(),
            (_, Operation::Chat) => format!("/openai/deployments/{}{after_v1}", model()).into(),
            _ => format!("/openai{after_v1}").into(),
        },
        (Anthropic, Bedrock) => {
            *query = None;
            let action = match target.operation {
                Operation::CountTokens => "count-tokens",
                _ if edits.is_streamed() => "invoke-with-response-stream",
                _ => "invoke",
            };
            format!("/model/{}/{action}", model()).into()
        }
        _ => hop
            .upstream_model
            .map_or(target.path.into(), |model| target.path_with_model(&segment(model)).into()),
    }
}

/// A version that the client names wins, and Azure's `/openai/v1` takes none.
fn add_api_version(query: &mut Option<String>, version: &str, path: &str) {
    let is_named =
        query.iter().flat_map(|query| query.split('&')).any(|pair| pair.starts_with("api-version="));
    if !is_named && !path.starts_with("/openai/v1/") {
        let own = format!("api-version={}", segment(version));
        *query = Some(query.take().map_or(own.clone(), |query| format!("{own}&{query}")));
    }
}

fn segment(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
