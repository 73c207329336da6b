//! Each expected amount is worked out by hand from the catalog's rates, which the comments give per million.

use serde_json::{Value, json};
use wakeline_analysis::price::{Catalog, PriceBook, PricedRequest, Pricing};
use wakeline_core::*;

use crate::support::{bill, usage};

fn request(catalog: &str, model: &str, tokens: [u64; 4]) -> Request {
    Request {
        provider: "main".into(),
        model: Some(model.into()),
        started_at: "2026-12-28T12:00:00Z".parse().unwrap(),
        bill: bill(catalog, usage(tokens)),
        ..Request::default()
    }
}

fn changed(mut request: Request, change: impl FnOnce(&mut Request)) -> Request {
    change(&mut request);
    request
}

fn at(request: Request, time: &str) -> Request {
    changed(request, |request| request.started_at = time.parse().unwrap())
}

fn with_terms(terms: Value, request: Request) -> PricedRequest {
    PriceBook::new(serde_json::from_value(terms).unwrap(), None).price(request)
}

/// The cost, and then any limits.
fn shown(priced: &PricedRequest) -> String {
    let cost = priced.total().map_or("unpriced".into(), |cost| cost.to_string());
    priced.quote.limits.iter().fold(cost, |text, limit| format!("{text} {}", <&str>::from(limit)))
}

fn listed(request: Request) -> String {
    shown(&with_terms(json!({}), request))
}

#[test]
fn the_built_in_catalog_is_whole_and_valid() {
    let catalog = Catalog::embedded();
    catalog.check().unwrap();
    assert!(catalog.models().count() > 2000 && catalog.source.starts_with("genai-prices"));
    assert_eq!(catalog.provider_at("https://openrouter.ai/api/v1"), Some("openrouter"));
    assert_eq!(catalog.provider_at("https://example.com/https://openrouter.ai"), None);
}

#[test]
fn a_long_context_tier_reprices_every_token_and_counts_cached_input() {
    // $2, $0.10 and $10 up to 272,000 input tokens; $4, $0.20 and $15 above.
    assert_eq!(listed(request("openai", "gpt-6.2-sol", [2000, 270_000, 0, 1000])), "0.041");
    assert_eq!(listed(request("openai", "gpt-6.2-sol", [2001, 270_000, 0, 1000])), "0.077004");
}

#[test]
fn a_request_is_priced_at_its_own_date_and_hour() {
    // $6 above 200,000 tokens until 2026-03-13, and $3 since.
    let long = request("anthropic", "claude-sonnet-4-6", [300_000, 0, 0, 0]);
    assert_eq!(listed(at(long.clone(), "2026-03-12T23:59:59.999Z")), "1.8");
    assert_eq!(listed(at(long, "2026-03-13")), "0.9");
    // $1.32 from 06:00 to 10:00 UTC, and $0.66 otherwise.
    let deepseek = request("deepseek", "deepseek-v4-pro", [1_000_000, 0, 0, 0]);
    assert_eq!(
        ["06:00", "10:00"].map(|hour| listed(at(deepseek.clone(), &format!("2026-12-28T{hour}:00Z")))),
        ["1.32", "0.66"]
    );
}

#[test]
fn writes_are_priced_by_lifetime_or_else_as_the_request_asked() {
    // $3.75 for five minutes, and $6 for an hour.
    let write = request("anthropic", "claude-sonnet-4-6", [0, 0, 3000, 0]);
    let split = Lifetimes { five_minutes: 1000, one_hour: 2000, ..Lifetimes::default() };
    assert_eq!(listed(changed(write.clone(), |r| r.bill.parts[0].lifetimes = Some(split))), "0.01575");
    assert_eq!(
        listed(changed(write.clone(), |r| r.bill.terms.asked_lifetime = Some(Lifetime::OneHour))),
        "0.018"
    );
    assert_eq!(listed(write), "0.01125");
    // No write rate, so the $2.50 of input.
    assert_eq!(listed(request("openai", "gpt-5.4", [0, 0, 1000, 0])), "0.0025");
}

#[test]
fn an_unknown_model_tier_or_region_is_unpriced_and_never_a_near_match() {
    assert_eq!(listed(request("anthropic", "claude-opus-9", [1, 0, 0, 1])), "unpriced model_not_priced");
    assert_eq!(listed(request("anthropic", "gpt-5.4", [1, 0, 0, 1])), "unpriced model_not_priced");
    assert_eq!(listed(request("cerebras", "qwen-3-coder-480b", [1, 0, 0, 1])), "unpriced model_not_priced");
    let sol = request("openai", "gpt-6.2-sol", [1000, 0, 0, 0]);
    let on_tier =
        |tier: &str| listed(changed(sol.clone(), |r| r.bill.terms.service_tier = Some(tier.into())));
    assert_eq!(["default", "priority", "flex"].map(on_tier), ["0.002", "0.004", "unpriced tier_not_priced"]);
    assert_eq!(
        listed(changed(sol, |r| r.bill.terms.region = Some("moon".into()))),
        "unpriced tier_not_priced"
    );
}

#[test]
fn other_spellings_of_a_listed_model_are_found() {
    for model in ["GPT-6.2-Sol", "gpt-6.2-sol-2026-11-17", "gpt-6.2-sol-20261117"] {
        assert_eq!(listed(request("openai", model, [1000, 0, 0, 0])), "0.002");
    }
}

#[test]
fn each_part_is_priced_by_its_own_model_and_searches_once() {
    let two_parts = changed(request("anthropic", "claude-sonnet-4-6", [1000, 0, 0, 0]), |r| {
        r.bill.parts.insert(0, Part { model: Some("claude-opus-5".into()), ..r.bill.parts[0].clone() });
        r.bill.web_searches = 2;
    });
    // $5 and $3, and a cent for each search.
    assert_eq!(listed(two_parts.clone()), "0.028");
    let one_unknown =
        with_terms(json!({}), changed(two_parts, |r| r.bill.parts[0].model = Some("new".into())));
    assert_eq!(
        (shown(&one_unknown), one_unknown.pricing()),
        ("0.023 model_not_priced".into(), Pricing::Partial)
    );
}

#[test]
fn a_refusal_before_any_output_is_billed_only_for_some_categories_since_september_2026() {
    let refused = |category: &str, time: &str| {
        let request = at(request("anthropic", "claude-opus-5", [1000, 0, 0, 0]), time);
        listed(changed(request, |r| {
            r.bill.parts[0].refusal = Some(Refusal { category: Some(category.into()) })
        }))
    };
    assert_eq!(
        [refused("bio", "2026-09-01"), refused("bio", "2026-08-31"), refused("cyber", "2026-12-01")],
        ["0.005", "0", "0"]
    );
}

#[test]
fn an_override_replaces_single_rates_and_a_discount_lowers_the_rest() {
    let terms = json!({
        "overrides": [
            {"model": "claude-sonnet-4-5", "output_mtok": "10"},
            {"model": "claude-sonnet-4-5", "output_mtok": "1", "since": "2027-01-01"},
            {"model": "claude-sonnet-4-5", "output_mtok": "2", "provider": "another"},
        ],
        "discounts": [{"percent": "50"}, {"percent": "12.5%", "provider": "main"}],
    });
    let dated = request("anthropic", "claude-sonnet-4-5-20250929", [1, 0, 0, 1]);
    // 87.5% of $3, and $10.
    assert_eq!(shown(&with_terms(terms.clone(), dated.clone())), "0.000012625");
    assert_eq!(shown(&with_terms(terms, at(dated, "2027-01-01"))), "0.000003625");
}

#[test]
fn a_missing_rate_is_flagged_only_when_it_is_needed() {
    let own = |usage| {
        with_terms(
            json!({"overrides": [{"model": "local", "input_mtok": "$1"}]}),
            request("openai", "local", usage),
        )
    };
    assert_eq!(shown(&own([1000, 0, 0, 0])), "0.001");
    assert_eq!(shown(&own([0, 1000, 0, 0])), "0.001 rate_assumed");
    let lacking = own([1000, 0, 0, 5]);
    assert_eq!((shown(&lacking), lacking.pricing()), ("0.001 rate_missing".into(), Pricing::Partial));
}

#[test]
fn a_refreshed_catalog_yields_to_a_newer_built_in_one_but_fills_its_gaps() {
    let json =
        r#"[{"id":"openai","models":[{"id":"all","match":{"regex":"^(?!x)"},"prices":{"input_mtok":100}}]}]"#;
    let cost = |date: &str, model| {
        let refreshed = Catalog::parse(json, "test".into(), date.parse().unwrap()).unwrap();
        shown(&PriceBook::new(Default::default(), Some(refreshed)).price(request(
            "openai",
            model,
            [1000, 0, 0, 0],
        )))
    };
    assert_eq!(
        [cost("2099-01-01", "gpt-5.4"), cost("2020-01-01", "gpt-5.4"), cost("2020-01-01", "new")],
        ["0.1", "0.0025", "0.1"]
    );
}
