//! Both encodings, as OpenTelemetry's own types write them.
#![cfg(test)]

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status};
use prost::Message;
use wakeline_core::*;
use wakeline_telemetry::{Export, Fault, Format, Receiver, Signal};

const NOW: Time = Time::from_millis(1_798_459_200_000);

fn read(format: Format, body: &[u8]) -> Result<Vec<Record>, Fault> {
    let (owner, kind, inspection) = (OwnerId::default(), CallerKind::User, Inspection::Full);
    let key = DeploymentSecret::new(&Credential::new("secret")).owner_key(owner);
    let caller = &Caller { owner, kind, team: None, namespace: None, key, inspection };
    let export =
        Export { caller, origin: caller.origin(), received_at: NOW, signal: Signal::Traces, format, body };
    Receiver::default().read(&export).map(|received| received.records)
}

fn bodies() -> [(Format, Vec<u8>); 2] {
    let any = |value| AnyValue { value: Some(value) };
    let list = |value| Value::ArrayValue(ArrayValue { values: vec![any(value)] });
    let attributes = [
        ("gen_ai.operation.name", list(Value::StringValue("chat".into()))),
        ("gen_ai.request.model", Value::StringValue("mod\u{e8}le".into())),
        ("gen_ai.request.stream", Value::BoolValue(true)),
        ("gen_ai.usage.input_tokens", Value::IntValue(1300)),
        ("gen_ai.usage.output_tokens", Value::DoubleValue(50.5)),
        ("gen_ai.response.id", list(list(Value::BytesValue(vec![1])))),
    ];
    let span = Span {
        trace_id: vec![0xab; 16],
        span_id: vec![0x0c; 8],
        flags: 257,
        start_time_unix_nano: 1_798_459_199_000_000_001,
        end_time_unix_nano: 1_798_459_200_000_000_001,
        attributes: attributes
            .map(|(key, value)| KeyValue { key: key.into(), value: Some(any(value)), ..KeyValue::default() })
            .into(),
        status: Some(Status { code: 2, message: "no".into() }),
        ..Span::default()
    };
    let scope_spans = vec![ScopeSpans { spans: vec![span], ..ScopeSpans::default() }];
    let request = ExportTraceServiceRequest {
        resource_spans: vec![ResourceSpans { scope_spans, ..ResourceSpans::default() }],
    };
    [(Format::Protobuf, request.encode_to_vec()), (Format::Json, serde_json::to_vec(&request).unwrap())]
}

#[test]
fn they_give_the_same_records() {
    let [protobuf, json] = bodies().map(|(format, body)| read(format, &body).unwrap());
    assert_eq!(protobuf, json);
    let [Record::Request(facts)] = &json[..] else { panic!("{json:?}") };
    let (request, usage) = (&facts.0, facts.0.bill.usage());
    assert_eq!((usage.fresh_input, usage.output, request.ended_at), (Some(1300), Some(51), NOW));
    assert_eq!(
        (request.model.as_deref(), request.outcome, facts.1.streamed),
        (Some("mod\u{e8}le"), Outcome::Failed, true)
    );
}

#[test]
fn a_cut_body_is_a_fault_and_a_damaged_one_never_panics() {
    for (format, body) in bodies() {
        for place in 1..body.len() {
            assert!(read(format, &body[..place]).is_err());
            for byte in [0, b'"', b'[', b'9', 0x7f, 0xff] {
                let mut damaged = body.clone();
                damaged[place] = byte;
                assert!(read(format, &damaged).unwrap_or_default().len() <= 1);
            }
        }
    }
}

#[test]
fn an_exporter_can_read_a_partial_success() {
    let read = |rejected| {
        ExportTraceServiceResponse::decode(&*Format::Protobuf.success(Signal::Traces, rejected)).unwrap()
    };
    assert_eq!(read(0).partial_success, None);
    assert_eq!(read(3).partial_success.unwrap().rejected_spans, 3);
}
