//! One line for each term that pages use.

pub fn explain(term: &str) -> Option<&'static str> {
    Some(match term {
        "Above the boundary" => "Requests whose prompt was larger. It is no claim about their answers.",
        "Active time" | "Active" => "Time in requests and tool calls, with pauses of up to two minutes.",
        "Active-time rank" => "The share of comparable sessions that took longer.",
        "Agents" => {
            "One user's coding agent on one machine in one project, or your own agent in one environment."
        }
        "Analysis versions" => "What this report was made from, and by which rules.",
        "API-equivalent" => {
            "What traffic under a subscription would have cost on the API. Nobody is charged it."
        }
        "Assumed outcome" => "No request is known to have succeeded or failed, so it counts as a half.",
        "Avoidable" | "Avoidable cost" => {
            "What the findings say need not have been spent. No dollar counts twice."
        }
        "Below 30" => "Sessions that failed, or were far dearer and slower than those like them.",
        "Body tokens" => "An estimate of the skill's instructions, which enter the prompt when it is loaded.",
        "Bypassing the gateway" => {
            "Their hooks reported work, and none of its traffic came through Wakeline."
        }
        "Cache read" => "Input that the provider had cached, billed at a fraction of the usual rate.",
        "Cache reads" | "Share of input read" => "Cache reads as a share of all input. Higher is cheaper.",
        "Cache write" => "Input that the provider stored for later requests, often at a surcharge.",
        "Change in cost" | "Change in reads" => {
            "A typical session against one of the earlier version, on the same model."
        }
        "Checks" => "Tests, builds, linters and type checkers that the agent ran.",
        "Checks after writes" => "Checks that ran after a file was changed, whatever their result.",
        "Compactions" => "Times that the history was replaced by a summary.",
        "Comparison" => "Whether there are enough earlier sessions to compare this one with.",
        "Confidence" => {
            "How complete the data behind the score is, and its coverage. It does not judge the answers."
        }
        "Context" => "The size of the prompt, measured apart for each thread.",
        "Context penalty" => "Points taken off for each repeated request above the boundary.",
        "Cost" => "Tokens at the rates that applied at the time. ≥ means that some requests have no price.",
        "Cost per file written" => "The session's cost over the files that it changed.",
        "Cost per request" => "Over all its models, so it also moves when their mix does.",
        "Cost rank" => "The share of comparable sessions that cost more.",
        "counted in the expiries" => {
            "The part of the expired caches' cost that this would save. It is not added again."
        }
        "Data coverage" => "How much is known of outcome, cost, timing, payload and comparison.",
        "Data limits" => "Why values are missing or uncertain. None is filled in with zero.",
        "Deferred" => "Tools whose schemas stay out of the prompt until the model asks for them.",
        "Detected activity" => {
            "Tool calls seen in the traffic. Files are opaque ids, and no content is kept."
        }
        "estimated" => "At least in part from a share of the prompt's bytes, an assumed rate or a replay.",
        "Failed file operations" => "Reads, edits and writes that the agent reported as failed.",
        "Files and checks" => "Signs of work. They do not show that a change was right.",
        "Findings" => "Costs that could have been avoided, and how. No amount counts in two of them.",
        "Finish reasons" => "Why the model stopped each response.",
        "First byte" => "From the request's arrival to the first byte of the answer.",
        "Fresh input" => "Input that was neither read from the cache nor written to it.",
        "Growth per turn" | "Growth per active minute" => {
            "Tokens added to the main thread's prompt, leaving out compactions."
        }
        "Input" => "Fresh input, cache reads and cache writes together.",
        "Input after failures" => "The input tokens of the requests that told the model of a failure.",
        "Length-limited" => "Responses that were cut off by an output limit.",
        "MCP" => "Tool calls that went through Wakeline's MCP proxy.",
        "measured" => "From the provider's token counts and the rates billed.",
        "Median time" | "Longest" => {
            "≤ marks the pause until the next request, which includes any wait for approval."
        }
        "No known result" | "Unconfirmed writes" => "The agent did not reveal whether it worked.",
        "Not compared" => "No earlier version in this period has enough sessions on the same models.",
        "Of it uncached" => "The part of the schema cost that was not read from the cache.",
        "Outcome" => "Whether its requests succeeded, after retries. It says nothing of the answers.",
        "Output" => "Tokens that the model wrote, its reasoning included.",
        "Overall" => "The mean of the shares below, leaving out usage.",
        "Payable" => "All that is not known to fall under a subscription.",
        "Payload" => "Requests whose prompt and whole response could be read.",
        "Peak input" => "The largest prompt, in tokens.",
        "Peak use" => "The largest prompt against the boundary: the size that you want agents to stay below.",
        "Possible compactions" => "Other times that the prompt shrank by more than 30%.",
        "Regression" => {
            "Cache reads fell by 5 points, or a request costs 20% more, and neither chance nor models explain it."
        }
        "Reliability" => "Attempts that came to nothing, and tools that let the agent down.",
        "Repeat edits" => "Writes to a file that had already been written.",
        "Repeated excess" => "Requests above the boundary, after the first.",
        "Threshold misses" => {
            "Requests that asked for caching, but were shorter than the provider's minimum."
        }
        "Resource tokens" => "An estimate of the other files that were read from the skill's folder.",
        "Schema cost" => "An estimate of what sending those schemas cost, over all requests.",
        "Schema tokens" => "An estimate of the room that the server's tools take in a prompt.",
        "Score" | "Mean score" | "Scored" => {
            "Outcome, cost and time against similar earlier sessions, from 0 to 100."
        }
        "Session link" => {
            "How the call was tied to a session: by its id, or by being the only one going at the time."
        }
        "Share of spend" | "Share of spend per day" => {
            "Avoidable cost over all that the same sessions cost. A fix that works makes it fall."
        }
        "Spread" => "How many sessions scored in each band of ten, from 0 on the left to 100.",
        "Thread" => "The main conversation, or a sub-agent with a prompt of its own.",
        "Timing" => "Requests whose start and end were both seen.",
        "Tools" => "The tool calls that the model made, each counted once.",
        "Truncated" => "Results that were cut short before the model saw them.",
        "Usage" => "Requests whose token counts the provider reported.",
        "Used" => {
            "What is payable so far in the period. ≥ means that some requests have no price, and are not in it."
        }
        "Weight" => "How much the part counts. The others make up for one that is missing.",
        "Written per token read" => "Cache writes over cache reads. It is high when little is used again.",
        "Asked for caching" => "Whether the request marked part of its prompt for the provider's cache.",
        "Base rate per million" => "The price of a million tokens. Cache writes that last longer cost more.",
        "Governed groups" => "Full paths, with ; between. The first holds the sessions that have no project.",
        "Key kind" => "Agents send a gateway key. Programs send an admin token, which has its user's rights.",
        "Platform admin" => "Manages people and keys, and sees all request logs and spend.",
        "Purpose" => "Whether it was a turn of the conversation, or something the agent did on the side.",
        "Role in the team" => {
            "Owners and admins see the team's spend, and its sessions if that is turned on."
        }
        "Route attempts" => "Each provider that was tried, in order.",
        "Sign-on groups" => "The identity provider's groups whose members join the team, with ; between.",
        "Wakeline reads" => {
            "With headers only, tools, files and checks are unknown. Content is never stored."
        }
        _ => return None,
    })
}
