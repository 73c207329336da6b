//! A card for each section of a report, and for its score and versions.

use maud::{Markup, html};
use wakeline_analysis::findings::adjective;
use wakeline_analysis::report::{
    Cache, Context, FinishReasons, Outcomes, Reliability, Report, Skills, Tools,
};
use wakeline_analysis::score::Level;
use wakeline_core::{Lifetimes, Section};

use super::Threads;
use crate::pages::parts::{self, card, values};
use crate::words::{self, count, money, or_unknown, percent, tokens};

pub fn render(report: &Report, threads: &Threads<'_>) -> Markup {
    let sections = &report.sections;
    html! {
        .columns {
            (section("Cache", &sections.cache, cache))
            (section("Context", &sections.context, |values| context(values, threads)))
            (section("Files and checks", &sections.outcomes, outcomes))
        }
        (section("Tools", &sections.tools, tools))
        (section("Reliability", &sections.reliability, reliability))
        .columns {
            (section("Skills", &sections.skills, skills))
            (section("Finish reasons", &sections.finish_reasons, finish_reasons))
        }
        .columns {
            (card("Score", score(report)))
            (card("Data coverage", coverage(report)))
            (card("Analysis versions", versions(report)))
        }
    }
}

fn section<T>(title: &str, section: &Section<T>, body: impl Fn(&T) -> Markup) -> Markup {
    card(title, section.values().map_or_else(|absence| html! { p.note { (absence) } }, body))
}

/// A name, and then numbers.
fn grid<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Markup {
    parts::grid(header, 1, rows.map(|row| row.map(|cell| parts::figure(&cell))))
}

fn growth(tokens: Option<f64>) -> String {
    or_unknown(tokens.map(|tokens| {
        format!("{}{}", if tokens < 0.0 { "−" } else { "+" }, count(tokens.abs().round() as u64))
    }))
}

fn cache(cache: &Cache) -> Markup {
    let split = |writes: Lifetimes, note: &'static str| {
        let all = [
            ("5 minutes", writes.five_minutes),
            ("30 minutes", writes.thirty_minutes),
            ("1 hour", writes.one_hour),
            ("12 hours", writes.twelve_hours),
        ];
        all.into_iter()
            .filter(|(_, tokens)| *tokens > 0)
            .map(move |(name, tokens)| (format!("Written for {name}{note}"), tokens))
    };
    let (reported, assumed) =
        (cache.writes_by_lifetime.unwrap_or_default(), cache.writes_by_assumed_lifetime.unwrap_or_default());
    let unknown = cache
        .writes_of_unknown_lifetime
        .filter(|tokens| *tokens > 0)
        .map(|tokens| ("Written for an unknown time".into(), tokens));
    let writes: Vec<_> = split(reported, "").chain(split(assumed, " (assumed)")).chain(unknown).collect();
    let rows = [
        ("Share of input read", percent(cache.read_ratio)),
        ("Written per token read", or_unknown(cache.write_amplification.map(|ratio| format!("{ratio:.2}")))),
        ("Cost of reads", money(cache.read_cost_usd)),
        ("Cost of writes", money(cache.write_cost_usd)),
        ("Threshold misses", tokens(cache.threshold_misses)),
    ];
    let replay = cache.lifetime_replay.iter().map(|one| {
        (
            format!("Input with a {} cache", adjective(one.lifetime)),
            format!("≈ {}", one.input_cost_usd.rounded()),
        )
    });
    let more: Vec<_> = writes.into_iter().map(|(name, tokens)| (name, count(tokens))).chain(replay).collect();
    values(rows.into_iter().chain(more.iter().map(|(name, value)| (name.as_str(), value.clone()))))
}

fn context(context: &Context, names: &Threads<'_>) -> Markup {
    let threads = context.threads.iter().filter(|_| context.threads.len() > 1).map(|thread| {
        [names.name(thread.thread.as_ref()), count(thread.peak_input_tokens), count(thread.compactions)]
    });
    html! {
        (values([
            ("Peak input", count(context.peak_input_tokens)),
            ("Peak use", format!("{} of {}", percent(Some(context.peak_use)), words::short(context.boundary_tokens))),
            ("Growth per turn", growth(context.growth_per_turn)),
            ("Growth per active minute", growth(context.growth_per_active_minute)),
            ("Compactions", count(context.compactions)),
            ("Possible compactions", count(context.possible_compactions)),
            ("Repeated excess", count(context.repeated_excess)),
        ]))
        (grid(["Thread", "Peak", "Compactions"], threads))
    }
}

fn outcomes(work: &Outcomes) -> Markup {
    html! {
        @if work.no_write_or_check { p.note { "No write or check was detected." } }
        (values([
            ("Files read", count(work.files_read)),
            ("Files written", count(work.files_written)),
            ("Repeat edits", count(work.repeat_edits)),
            ("Unconfirmed writes", count(work.unconfirmed_writes)),
            ("Failed file operations", count(work.failed_file_operations)),
            ("Checks", count(work.checks)),
            ("Passed / failed", format!("{} / {}", count(work.checks_passed), count(work.checks_failed))),
            ("Checks after writes", count(work.checks_after_writes)),
            ("Cost per file written", money(work.cost_per_file_usd)),
        ]))
    }
}

fn tools(tools: &Tools) -> Markup {
    let servers = tools.servers.iter().map(|server| {
        [
            server.name.as_deref().unwrap_or("The agent's own").into(),
            tokens(server.tools_offered),
            tokens(server.tools_deferred),
            count(server.tools_used),
            count(server.calls),
            count(server.failed),
            tokens(server.schema_tokens),
            money(server.schema_cost_usd),
            money(server.uncached_schema_cost_usd),
        ]
    });
    html! {
        p.note {
            (words::counted(tools.calls, "call")) ", " (count(tools.direct_mcp_calls)) " of them through the MCP proxy. "
            "Schema tokens and costs are estimates."
        }
        (grid(["Server", "Offered", "Deferred", "Used", "Calls", "Failed", "Schema tokens", "Schema cost", "Of it uncached"], servers))
    }
}

fn reliability(reliability: &Reliability) -> Markup {
    let tools = reliability.tools.iter().flatten().map(|tool| {
        let latency = |millis: Option<u64>| {
            or_unknown(millis.map(|millis| words::latency(millis, tool.latency_is_estimate)))
        };
        [
            words::tool(tool.server.as_ref(), &tool.name),
            count(tool.calls),
            count(tool.failed),
            count(tool.unknown),
            count(tool.truncated),
            latency(tool.median_latency_ms),
            latency(tool.max_latency_ms),
            tokens(tool.input_tokens_after_failures),
        ]
    });
    html! {
        p.note {
            "Wasted attempts: " (tokens(reliability.wasted_attempts))
            @if reliability.wasted_attempts > Some(0) {
                ", which took " (or_unknown(reliability.wasted_ms.map(words::duration))) ". Their cost: " (money(reliability.wasted_cost_usd))
            }
            "."
        }
        (grid(["Tool", "Calls", "Failed", "No known result", "Truncated", "Median time", "Longest", "Input after failures"], tools))
    }
}

fn skills(skills: &Skills) -> Markup {
    let used = skills
        .by_skill
        .iter()
        .filter(|skill| skills.loaded.contains(&skill.name) || skill.resource_reads > 0)
        .map(|skill| {
            [
                format!("{}{}", skill.name, if skill.abandoned { " (abandoned)" } else { "" }),
                count(skill.loads_by_model + skill.loads_by_user),
                tokens(skill.body_tokens),
                count(skill.resource_reads),
                if skill.resource_reads > 0 { tokens(skill.resource_tokens) } else { "–".into() },
            ]
        });
    html! {
        p.note { (skills.listed.map_or("An unknown number of skills".into(), |count| words::counted(count, "skill"))) " listed. Estimated tokens of their descriptions: " (tokens(skills.description_tokens)) "." }
        (grid(["Skill", "Loads", "Body tokens", "Resource reads", "Resource tokens"], used))
    }
}

fn finish_reasons(reasons: &FinishReasons) -> Markup {
    let cost = (reasons.length_limited > 0)
        .then(|| ("Cost of the length-limited", money(reasons.length_limited_cost_usd)));
    let rows = [
        ("Normal", reasons.normal),
        ("Length-limited", reasons.length_limited),
        ("None given", reasons.unknown),
    ];
    values(rows.map(|(name, number)| (name, count(number))).into_iter().chain(cost))
}

fn score(report: &Report) -> Markup {
    let (score, parts) = (&report.score, report.score.parts);
    let rank = |rank: Option<f64>| rank.map_or("Not available".into(), |rank| format!("{rank:.2}"));
    html! {
        (values([
            ("Score", words::score(score.value, score.status)),
            ("Confidence", words::label(report.confidence)),
            ("Outcome", format!("{:.2}", parts.outcome)),
            ("Cost rank", rank(parts.cost_rank)),
            ("Active-time rank", rank(parts.time_rank)),
            ("Context penalty", parts.context_penalty.to_string()),
        ]))
        @if let Some(group) = &score.comparison {
            p.note {
                "Compared with " (words::counted(group.size, "earlier session")) " of the same "
                (match group.level {
                    Level::AgentModelOperationCallerTags => "agent, model, operation, caller and tags",
                    Level::AgentModelOperationCaller => "agent, model, operation and caller",
                    Level::AgentModel => "agent and model",
                    Level::Agent => "agent",
                })
                " (snapshot " code { (group.snapshot_id) } ")."
            }
        }
    }
}

fn coverage(Report { coverage, data_limits, .. }: &Report) -> Markup {
    let shares = [
        ("Outcome", coverage.outcome),
        ("Usage", coverage.usage),
        ("Cost", coverage.cost),
        ("Timing", coverage.timing),
        ("Payload", coverage.payload),
        ("Comparison", coverage.comparison),
    ];
    html! {
        (values(shares.map(|(name, share)| (name, percent(Some(share))))))
        @for limit in data_limits { p.note { (words::data_limit(limit)) } }
    }
}

fn versions(Report { versions, .. }: &Report) -> Markup {
    values([
        ("Analysis", versions.analysis_id.to_string()),
        (
            "Report, analyzer, parser",
            format!(
                "{}, {}, {}",
                versions.report,
                versions.analyzer,
                or_unknown(versions.observation_parser)
            ),
        ),
        (
            "Score, pricing, boundary policies",
            format!("{}, {}, {}", versions.score_policy, versions.pricing_policy, versions.session_boundary),
        ),
        ("Settings", versions.settings.to_string()),
        ("Activity set", versions.activity_set.to_string()),
        ("Input time", versions.input_time.timestamp().strftime("%Y-%m-%d %H:%M").to_string()),
    ])
}
