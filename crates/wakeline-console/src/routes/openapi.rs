//! The OpenAPI document, from the types that the handlers take and give.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::{Access, Route, Routes};
use crate::failure::ErrorBody;

type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Description {
    summary: &'static str,
    input: Describe,
    /// `None` for a file.
    output: Option<Describe>,
}

impl Description {
    pub fn of<I: JsonSchema, O: JsonSchema>(summary: &'static str) -> Self {
        Self { output: Some(SchemaGenerator::subschema_for::<O>), ..Self::of_file::<I>(summary) }
    }

    pub fn of_file<I: JsonSchema>(summary: &'static str) -> Self {
        Self { summary, input: I::json_schema, output: None }
    }
}

pub fn document(routes: &Routes) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut inputs = settings.clone().with(|settings| settings.inline_subschemas = true).into_generator();
    let (mut outputs, mut paths) = (settings.for_serialize().into_generator(), json!({}));
    for (route, description) in routes.0.iter().filter_map(|route| Some((route, route.description.as_ref()?)))
    {
        let json = |schema: Schema| json!({"application/json": {"schema": schema}});
        let content = description
            .output
            .map_or(json!({"text/csv": {}, "application/json": {}}), |output| json(output(&mut outputs)));
        let mut operation = with_input(route, (description.input)(&mut inputs).to_value());
        operation["summary"] = description.summary.into();
        operation["x-capabilities"] = json!([]);
        match route.access {
            Access::Anyone => operation["security"] = json!([]),
            Access::GatewayKey => operation["security"] = json!([{"key": []}]),
            Access::Viewer(needs) => operation["x-capabilities"] = json!(Vec::from_iter(needs)),
        }
        operation["responses"] = json!({
            "200": {"description": "Success", "content": content},
            "default": {"description": "An error", "content": json(outputs.subschema_for::<ErrorBody>())},
        });
        paths[&route.path][route.method.as_str().to_lowercase()] = operation;
    }
    let bearer = json!({"type": "http", "scheme": "bearer"});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Wakeline admin API", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"admin_token": []}],
        "paths": paths,
        "components": {"schemas": outputs.definitions(), "securitySchemes": {"admin_token": bearer, "key": bearer}},
    })
}

/// An input's fields are parameters or, where they are not in the path of a request with a body, that body.
fn with_input(route: &Route, mut input: Value) -> Value {
    let mut parameters = Vec::new();
    for (name, schema) in input["properties"].as_object().cloned().unwrap_or_default() {
        let in_path = route.path.contains(&format!("{{{name}}}"));
        if in_path || route.method.is_safe() {
            let is_required =
                input["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
            parameters.push(json!({"name": name, "in": if in_path { "path" } else { "query" }, "required": is_required, "schema": schema}));
            if let Some(fields) = input["properties"].as_object_mut() {
                fields.remove(&name);
            }
            if let Some(Value::Array(required)) = input.get_mut("required") {
                required.retain(|field| *field != name);
            }
        }
    }
    match input["properties"].as_object().is_some_and(|fields| !fields.is_empty()) {
        true => {
            json!({"parameters": parameters, "requestBody": {"content": {"application/json": {"schema": input}}}})
        }
        false => json!({"parameters": parameters}),
    }
}
