//! A card for each section of a report.

use maud::{Markup, html};
use wakeline_analysis::findings::adjective;
use wakeline_analysis::report::{
    Cache, Context, FinishReasons, Outcomes, Reliability, Report, Skills, Tools,
};
use wakeline_core::{Finish, Lifetimes, Section};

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
        [
            names.name(thread.thread.as_ref()),
            count(thread.size.peak_input_tokens),
            count(thread.size.compactions),
        ]
    });
    html! {
        (values([
            ("Peak input", count(context.size.peak_input_tokens)),
            ("Peak use", format!("{} of {}", percent(Some(context.size.peak_use)), words::short(context.boundary_tokens))),
            ("Reserved for output", count(context.reserved_output_tokens)),
            ("Growth per turn", growth(context.size.growth_per_turn)),
            ("Growth per active minute", growth(context.size.growth_per_active_minute)),
            ("Compactions", count(context.size.compactions)),
            ("Possible compactions", count(context.size.possible_compactions)),
            ("Above the boundary", count(context.size.requests_above_boundary)),
            ("Repeated excess", count(context.size.repeated_excess)),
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
            ("Cost per file written", if work.files_written == 0 { words::NOT_AVAILABLE.into() } else { money(work.cost_per_file_usd) }),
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
            (words::counted(tools.calls, "call"))
            @if tools.calls > 0 { ", " (count(tools.direct_mcp_calls)) " of them through the MCP proxy" } "."
            @if !tools.servers.is_empty() { " Schema tokens and costs are estimates." }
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
    let used =
        skills.by_skill.iter().filter(|skill| skill.loads() > 0 || skill.resource_reads > 0).map(|skill| {
            [
                format!("{}{}", skill.name, if skill.abandoned { " (abandoned)" } else { "" }),
                count(skill.loads()),
                tokens(skill.body_tokens),
                count(skill.resource_reads),
                if skill.resource_reads > 0 { tokens(skill.resource_tokens) } else { "–".into() },
            ]
        });
    html! {
        p.note {
            (skills.listed.map_or("An unknown number of skills".into(), |count| words::counted(count, "skill"))) " listed."
            @if skills.listed != Some(0) { " Estimated tokens of their descriptions: " (tokens(skills.description_tokens)) "." }
        }
        (grid(["Skill", "Loads", "Body tokens", "Resource reads", "Resource tokens"], used))
    }
}

fn finish_reasons(reasons: &FinishReasons) -> Markup {
    let others = reasons.by_reason.iter().filter_map(|(reason, number)| match reason {
        Finish::Stop | Finish::ToolUse => None,
        Finish::Length => Some(("Only warmed the cache", number - reasons.length_limited)),
        Finish::Filtered => Some(("Filtered", *number)),
        Finish::Paused => Some(("Paused", *number)),
        Finish::Compaction => Some(("Compacted", *number)),
        Finish::Error => Some(("Error", *number)),
    });
    let rare = others.chain([("None given", reasons.unknown)]).filter(|(_, number)| *number > 0);
    let rows =
        [("Normal", reasons.normal), ("Length-limited", reasons.length_limited)].into_iter().chain(rare);
    let used = reasons.length_limited_usage.unwrap_or_default();
    html! {
        (values(rows.map(|(name, number)| (name, count(number)))))
        @if reasons.length_limited > 0 { p.note {
            "The length-limited cost " (money(reasons.length_limited_cost_usd)) ". Input: " (tokens(used.total_input()))
            ". Output: " (tokens(used.output)) ", of it reasoning: " (tokens(used.reasoning)) "."
        } }
    }
}
