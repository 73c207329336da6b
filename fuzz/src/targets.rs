//! One module for each target, and one line in [`TARGETS`].

mod json;
mod messages;
mod otlp;
mod records;
mod request;
mod response;
mod settings;
mod text;
mod transcript;
mod work;

use crate::Target;

pub static TARGETS: [&Target; 10] = [
    &json::TARGET,
    &request::TARGET,
    &response::TARGET,
    &messages::TARGET,
    &work::TARGET,
    &transcript::TARGET,
    &otlp::TARGET,
    &records::TARGET,
    &text::TARGET,
    &settings::TARGET,
];
