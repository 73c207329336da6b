use crate::configuration::check;

#[test]
fn a_fault_names_the_line_and_the_key() {
    let day = |levels: &str| format!("users:\n    default:\n      day:\n        {levels}");
    let faults = [
        day("limit: 1,500"),
        day("limit: 1.500"),
        day("limit: 0"),
        day("limit:"),
        day("limit: -5"),
        day("limt: 5"),
        day("{ alert: 5, limit: $5.00 }"),
        "users:\n    default:\n      day: 5".into(),
        "users:\n    default:\n      week: { limit: 5 }".into(),
        "teams:\n    overrides:\n      - { name: a }\n      - { name: A }".into(),
        "teams:\n    overrides:\n      - { name: a, month: { alert: lots } }".into(),
        "session:\n    repeats: { limit: 2 }".into(),
        "session:\n    repeats: { limit: 5 }\nagent_analysis: { enabled: false }".into(),
        "webhook:\n    url: hooks.example.com/hunter2".into(),
        "webhook: https://example.com/hunter2".into(),
        "webhook:\n    url: env.NOT_SET".into(),
        "webhook:\n    url: http://127.0.0.1:1\n    secret: whsec_hunter2!".into(),
    ];
    let messages = faults.map(|yaml| check(format!("budgets:\n  {yaml}"))).join("\n");
    assert!(!messages.contains("hunter2"), "{messages}");
    insta::assert_snapshot!(messages);
}
