//! The path that goes after a provider's base URL.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wakeline_core::Operation;
use wakeline_observe::Edits;

use crate::ProviderKind::{Anthropic, Azure, Bedrock, OpenAi};
use crate::route::Hop;
use crate::upstream::Failure;
use crate::worker::Admitted;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn for_hop<'a>(
    hop: &Hop<'_>,
    client: &Admitted<'a>,
    edits: &Edits,
    query: &mut Option<String>,
) -> Result<Cow<'a, str>, Failure> {
    let target = client.target;
    let after_v1 =
        target.path.strip_prefix("/v1").filter(|rest| rest.starts_with('/')).unwrap_or(target.path);
    let model = || {
        let model = hop.upstream_model.or(edits.model()).filter(|model| !model.trim_matches('.').is_empty());
        model.map(segment).ok_or_else(|| Failure::unsent("it needs a model, and the request names none"))
    };
    Ok(match (client.dialect, hop.provider.kind) {
        // OpenAI's base URLs end in `/v1`, and nobody else's do.
        (_, OpenAi) => after_v1.into(),
        (OpenAi, Azure) => match &hop.provider.api_version {
            None => format!("/openai/v1{after_v1}").into(),
            Some(version) => {
                let own = format!("api-version={}", segment(version));
                *query = Some(query.take().map_or(own.clone(), |query| format!("{own}&{query}")));
                let deployment = if target.operation == Operation::Chat {
                    format!("/deployments/{}", model()?)
                } else {
                    String::new()
                };
                format!("/openai{deployment}{after_v1}").into()
            }
        },
        (Anthropic, Bedrock) => {
            *query = None;
            let action = match target.operation {
                Operation::CountTokens => "count-tokens",
                _ if edits.is_streamed() => "invoke-with-response-stream",
                _ => "invoke",
            };
            format!("/model/{}/{action}", model()?).into()
        }
        _ => hop
            .upstream_model
            .map_or(target.path.into(), |model| target.path_with_model(&segment(model)).into()),
    })
}

fn segment(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
