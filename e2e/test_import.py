"""`wakeline import`, on the transcripts that real agents have just written."""

import json

from support.figures import BUCKETS
from support.mock.script import total
from support.setups import with_key
from support.task import PROMPT, Task


def test_a_transcript_is_counted_as_it_was_served(agent, home, wakeline, provider, upstream):
    task = Task(with_key(agent, upstream.url), provider)
    task.assert_answered(home.run(agent.headless(PROMPT)))
    # No transcript holds the request for a title or a route.
    turns = [reply for reply in provider.served if reply.step in provider.script]

    first, again = (json.loads(wakeline.output("import", "--json")) for _ in range(2))

    assert (first["read"]["requests"], again["read"]["requests"]) == ({agent.harness: 3}, {})
    assert set(first["read"]["skipped"]) <= {"not_a_transcript"}
    [listed] = wakeline.sessions()
    session = wakeline.session(listed["id"])
    assert (session["harness"], session["sources"]) == (agent.harness, ["transcript"])
    assert [session["external_session_id"]] == agent.session_ids()
    assert (session["request_count"], session["report"]["sections"]["tools"]["calls"]) == (len(turns), 2)
    assert [session["usage"][name] or 0 for name in BUCKETS] == [
        getattr(total(turns), name) for name in BUCKETS
    ]
    [row] = json.loads(wakeline.output("report", "--by", "agent", "--json"))["items"]
    assert row["cost_usd"] == session["cost_usd"] == first["total"]["cost_usd"]
    assert float(row["cost_usd"]) > 0
