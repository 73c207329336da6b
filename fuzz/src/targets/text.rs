//! What people type or save: tags, git remotes, money, times, URLs, paths and cost exports.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use http::Method;
use wakeline_analysis::calibration::{Period, Statement, read_total};
use wakeline_core::{Money, Name, Tags, Time};

use crate::Target;
use crate::borrowed::base_url::BaseUrl;
use crate::borrowed::target;
use crate::input::seed;

pub static TARGET: Target = Target {
    name: "text",
    sources: &["analysis/src/calibration/statement", "gateway/src/target.rs", "core/src/name.rs"],
    seeds: || {
        (0..)
            .zip(READERS)
            .flat_map(|(index, (_, texts))| texts.iter().map(move |text| seed(&[index], [text])))
            .collect()
    },
    check: |mut input| input.pick(&READERS).0(&String::from_utf8_lossy(input.rest())),
    mebibytes: 16,
};

type Reader = (fn(&str), &'static [&'static str]);

const READERS: [Reader; 8] = [
    (reads_back::<Tags>, &["ticket=CALC-1; team=a,b=c"]),
    (reads_back::<Time>, &["2027-01-31", "2027-01-31T09:00:00.5+05:30"]),
    (money, &["12.50", " 1", "US$ 1.234,5e-1"]),
    (names, &["arn:aws:bedrock:us-east-1:1:profile/a", "Acme/Platform"]),
    (remote, &["git@host:acme/calc.git", "https://host:8443/acme/calc/"]),
    (url, &["https://[::1]:8443/v1/?key=a"]),
    (
        path,
        &[
            "/k/a/p/b/v1/messages",
            "/model/a%3Ab/converse",
            "/v1beta/models/a:countTokens",
            "/openai/deployments/a/x",
        ],
    ),
    (
        statement,
        &[
            "usage_date_utc,model,cost_usd\n2026-12-01,a,1234.50\n2026-12-28,--,2.75\n",
            "start_time,amount_value,amount_currency,line_item\n1796083200,0E-6176,usd,\"a, b\"\n",
            "sep=;\nDate;Cost\n13.12.2026;\"1.234,50 $\"\n1/12/26;-\nTotal;1.234,50\n",
        ],
    ),
];

fn reads_back<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}

fn money(text: &str) {
    reads_back::<Money>(text);
    for amount in text.parse().into_iter().chain(read_total(text)) {
        assert!(amount >= Money::ZERO && (amount + amount).rounded().contains('$'));
    }
}

fn names(text: &str) {
    for name in [Name::parse, Name::token, Name::model, Name::full_path].iter().filter_map(|read| read(text))
    {
        assert!(name.len() <= Name::MAX_BYTES && !name.contains(char::is_control));
        assert_eq!(Name::new(&name), name);
    }
}

/// A credential never passes for a part of the project.
fn remote(text: &str) {
    for remote in [text.into(), format!("https://ada:private@{text}"), format!("private@{text}")] {
        let Some(project) = Name::of_remote(&remote) else { continue };
        assert_eq!(Name::full_path(&project).as_ref(), Some(&project));
        assert!(!project.contains("private") || text.to_lowercase().contains("private"));
    }
}

/// A path cannot change the host.
fn url(text: &str) {
    let Ok(url) = text.parse::<BaseUrl>() else { return };
    assert_eq!(url.origin.uri(&url.join("/v1/messages", Some("a=b"))).unwrap().host(), Some(url.host()));
    assert_eq!(url.to_string().parse::<BaseUrl>().unwrap().origin, url.origin);
}

fn path(text: &str) {
    for method in [Method::POST, Method::GET] {
        let target = target::Target::of(&method, text, true);
        assert!(text.ends_with(target.path));
        assert_eq!(target.path_with_model(target.model.unwrap_or_default()), target.path);
        assert!(target.is_ambiguous() || !target.path.contains("/../"));
    }
}

/// Saved on Windows, it is the same.
fn statement(text: &str) {
    let read = Statement::parse(text.as_bytes()).ok();
    if !text.contains(['\r', '\u{feff}']) {
        assert_eq!(Statement::parse(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()).ok(), read);
    }
    if let Some((statement, (from, to))) = read.as_ref().and_then(|read| Some((read, read.days()?))) {
        let period = Period { from, to };
        assert!(period.start() < period.end() && statement.total(period).unwrap().rounded().contains('$'));
    }
}
