//! The schema, and the limits on a query.

use super::*;

/// As GraphQL's reference implementation sends it.
fn introspection() -> String {
    let of_type = (0..9).fold(String::new(), |inner, _| format!("ofType {{ kind name {inner} }}"));
    format!(
        "query IntrospectionQuery {{ __schema {{ queryType {{ name kind }} mutationType {{ name kind }} subscriptionType {{ name kind }}
            types {{ ...FullType }} directives {{ name description locations args {{ ...InputValue }} }} }} }}
         fragment FullType on __Type {{ kind name description
            fields(includeDeprecated: true) {{ name description args {{ ...InputValue }} type {{ ...TypeRef }} isDeprecated deprecationReason }}
            inputFields {{ ...InputValue }} interfaces {{ ...TypeRef }} possibleTypes {{ ...TypeRef }}
            enumValues(includeDeprecated: true) {{ name description isDeprecated deprecationReason }} }}
         fragment InputValue on __InputValue {{ name description type {{ ...TypeRef }} defaultValue }}
         fragment TypeRef on __Type {{ kind name {of_type} }}"
    )
}

#[test]
fn the_schema_describes_every_field() {
    let answer = Company::sqlite().graphql("", &introspection());
    let types = answer["data"]["__schema"]["types"].as_array().unwrap_or_else(|| panic!("{answer}"));
    let own = types.iter().filter(|one| !one["name"].as_str().unwrap().starts_with("__"));
    let fields: Vec<_> = own.flat_map(|one| one["fields"].as_array()).flatten().collect();
    assert_eq!(fields.iter().find(|field| field["description"].is_null()), None);
    let field = |name: &str| *fields.iter().find(|field| field["name"] == name).unwrap();
    assert!(field("agents")["description"].as_str().unwrap().contains("does not add up"));
    assert!(field("aiGovernanceMetrics")["description"].as_str().unwrap().contains("An experiment"));
    assert_eq!(
        each(&field("aiGovernanceMetrics")["args"], "name type/name defaultValue"),
        json!([
            ["timeframe", "AiGovernanceMetricsTimeframe", "LAST_7_DAYS"],
            ["agentClass", "AiGovernanceAgentClass", "ALL"]
        ])
    );
}

#[test]
fn variables_may_be_given_left_out_or_null() {
    let query = "query Tiles($path: ID!, $timeframe: AiGovernanceMetricsTimeframe, $class: AiGovernanceAgentClass) {
        group(fullPath: $path) { name aiGovernanceMetrics(timeframe: $timeframe, agentClass: $class) { sessions { trend { count } } } } }";
    let request =
        json!({"query": query, "operationName": "Tiles", "variables": {"path": "acme/red", "class": null}});
    let group =
        &accepted(&Company::sqlite().send("owner", "POST", "/api/graphql", &request))["data"]["group"];
    assert_eq!(pick(group, "name aiGovernanceMetrics/sessions/trend/7/count"), json!(["red", 0]));
}

#[test]
fn a_query_past_a_limit_is_refused_at_once() {
    let company = Company::sqlite();
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + "name" + &close.repeat(depth);
    let wide = (0..40).map(|n| {
        format!(r#"g{n}: group(fullPath: "acme") {{ aiGovernanceMetrics {{ agents {{ count }} }} }}"#)
    });
    let doubling = (0..30).map(|n| format!("fragment F{n} on Query {{ ...F{0} ...F{0} }}", n + 1));
    let list = |depth| format!("{{ group(fullPath: {}) {{ name }} }}", nested("[", "]", depth));
    for (query, cause) in [
        (format!("{{ __schema {{ types {{ {} }} }} }}", nested("ofType {", "}", 14)), "too deep"),
        (format!("{{ {} }}", String::from_iter(wide)), "too complex"),
        (
            format!("{{ ...F0 }} {} fragment F30 on Query {{ __typename }}", String::from_iter(doubling)),
            "selections",
        ),
        ("{ ...Loop } fragment Loop on Query { ...Loop }".into(), "selections"),
        (list(5000), "brackets"),
        (list(198), "fullPath"),
        (nested("{ a ", "}", 200), "ecursion"),
        ("#".repeat(20_000), "longer"),
        (String::new(), "needs a `query`"),
        (
            r#"{ group(fullPath: "acme") { aiGovernanceMetrics { topUsers(limit: 0) { sessionCount } } } }"#
                .into(),
            "greater than",
        ),
    ] {
        let answer = company.graphql(ADMIN_TOKEN, &query);
        assert!(
            answer["errors"][0]["message"].as_str().is_some_and(|message| message.contains(cause)),
            "{cause}: {answer}"
        );
    }
}
