//! OTLP in both encodings. A batch that is sent again gives the same requests.

use serde_json::{Value, json};
use wakeline_core::Record;
use wakeline_telemetry::{Export, Format, Receiver, Signal};

use crate::Target;
use crate::facts::{self, CALLER, NOW};
use crate::input::{Input, seed};
use crate::samples::{self, items};

pub static TARGET: Target = Target { name: "otlp", sources: &["telemetry/src"], seeds, check, mebibytes: 32 };

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![protobuf_span()];
    let names = [["resourceLogs", "scopeLogs", "logRecords"], ["resourceSpans", "scopeSpans", "spans"]];
    for batch in samples::runs("otlp").flat_map(|run| items(&run).to_vec()) {
        for (signal, [resources, scopes, list]) in names.into_iter().enumerate() {
            let resource = &batch["json"][resources][0];
            for (scope, few) in items(&resource[scopes])
                .iter()
                .flat_map(|it| items(&it[list]).chunks(3).map(move |few| (it, few)))
            {
                let scope: Value = json!({"scope": scope["scope"], list: few});
                let batch = json!({resources: [{"resource": resource["resource"], scopes: [scope]}]});
                seeds.push(seed(&[signal, 0], [batch.to_string()]));
            }
        }
    }
    seeds
}

fn protobuf_span() -> Vec<u8> {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let attribute = |key: &str, value: &[u8]| field(9, &[field(1, key.as_bytes()), field(2, value)].concat());
    let time = |number: u8| [&[number << 3 | 1][..], &(NOW.millis() * 1_000_000).to_le_bytes()].concat();
    let model = attribute("gen_ai.request.model", &field(1, b"gpt-5.4"));
    let span = [
        field(2, b"12345678"),
        time(7),
        time(8),
        model,
        attribute("gen_ai.usage.input_tokens", &[3 << 3, 9]),
    ];
    seed(&[1, 1], [field(1, &field(2, &field(2, &span.concat())))])
}

fn check(mut input: Input<'_>) {
    let signal = input.pick(&[Signal::Logs, Signal::Traces, Signal::Metrics]);
    let (format, receiver) = (input.pick(&[Format::Json, Format::Protobuf]), Receiver::default());
    let export = Export {
        caller: &CALLER,
        origin: CALLER.origin(),
        received_at: NOW,
        signal,
        format,
        body: input.rest(),
    };
    let Ok(first) = receiver.read(&export) else { return };
    facts::assert_sound(&first.records);
    let again = receiver.read(&export).unwrap().records;
    let is_request = |record: &&Record| matches!(record, Record::Request(_));
    assert!(first.records.iter().filter(is_request).eq(again.iter().filter(is_request)));
}
