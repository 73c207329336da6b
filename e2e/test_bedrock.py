"""`boto3` and `anthropic` through `wakeline serve` to Bedrock, with botocore as the judge of signatures."""

# mypy: disable-error-code="import-untyped"

import base64
import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import anthropic
import boto3
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError, EventStreamError

from support.cloud import Cloud, Sent, running_cloud
from support.deployment import Deployment, deploy
from support.gateway import WAKELINE_KEY
from support.mock.wire import Json
from support.wakeline import Wakeline

MODEL = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
ARN = f"arn:aws:bedrock:eu-west-1:111122223333:inference-profile/{MODEL}"
REGION = "eu-west-1"
LASTING = Credentials("AKIDLASTING", "se/cr+et")
TEMPORARY = Credentials("ASIATEMPORARY", "other-secret", "session/token+==")

QUESTION = [{"role": "user", "content": [{"text": "Héllo?"}]}]
USAGE = {"inputTokens": 20, "outputTokens": 7, "totalTokens": 27}
ANSWER = {"output": {"message": {"content": [{"text": "Hi."}]}}, "stopReason": "end_turn", "usage": USAGE}
MESSAGE: Json = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-haiku-4-5-20251001",
    "content": [],
    "usage": {"input_tokens": 20, "output_tokens": 7},
}
EVENTS: list[Json] = [
    {"type": "message_start", "message": MESSAGE},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hi."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
    {"type": "message_stop"},
]
CHUNKS = [("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}) for event in EVENTS]


@pytest.fixture
def cloud(monkeypatch: pytest.MonkeyPatch, wakeline: Wakeline) -> Iterator[Cloud]:
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(wakeline.home.path / "client"))
    with running_cloud() as cloud:
        yield cloud


def gateway(wakeline: Wakeline, cloud: Cloud, **provider: str) -> AbstractContextManager[Deployment]:
    return deploy(
        wakeline,
        providers=[{"id": "aws", "type": "bedrock", "base_url": cloud.url, "region": REGION, **provider}],
        models=[{"id": "haiku", "routes": [{"provider": "aws", "upstream_model": ARN}]}],
    )


def client(server: Deployment, key: str = WAKELINE_KEY) -> Any:
    session = boto3.Session(key, "unused", "the-clients-token", region_name="us-east-1")
    config = Config(retries={"total_max_attempts": 1})
    return session.client("bedrock-runtime", endpoint_url=server.url, config=config)


def assert_signed(sent: Sent, credentials: Credentials) -> None:
    """botocore gives the same signature for the request as it arrived."""
    authorization = sent.headers["authorization"]
    names = re.findall(r"SignedHeaders=([^,]+)", authorization)[0].split(";")
    assert {"host", *(name for name in sent.headers if name.startswith("x-amz-"))} <= set(names)
    assert sent.headers.get("x-amz-security-token") == credentials.token
    url = f"http://{sent.headers['host']}{sent.target}"
    request = AWSRequest("POST", url, {name: sent.headers[name] for name in names}, sent.body)
    request.context["timestamp"] = sent.headers["x-amz-date"]
    signer = SigV4Auth(credentials, "bedrock", REGION)
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert authorization == (
        f"AWS4-HMAC-SHA256 Credential={signer.scope(request)}, "
        f"SignedHeaders={';'.join(names)}, Signature={signature}"
    )


def assert_each_recorded(server: Deployment, count: int) -> None:
    logs = server.recorded("request-logs", count)
    figures = [(log["outcome"], log["usage"]["fresh_input"], log["usage"]["output"]) for log in logs]
    assert figures == [("succeeded", 20, 7)] * count
    # $1.10 and $5.50 a million tokens, which is 10% above the global endpoint.
    assert {log["cost_usd"] for log in logs} == {"0.0000605"}


@pytest.mark.parametrize("model", [MODEL, ARN, "haiku"], ids=["id", "arn", "routed"])
def test_boto3_is_served_with_the_gateways_signature(wakeline: Wakeline, cloud: Cloud, model: str) -> None:
    wakeline.home.env |= {
        "AWS_ACCESS_KEY_ID": TEMPORARY.access_key,
        "AWS_SECRET_ACCESS_KEY": TEMPORARY.secret_key,
        "AWS_SESSION_TOKEN": TEMPORARY.token,
    }
    cloud.will_answer(ANSWER)
    cloud.will_send_frames(("messageStop", {"stopReason": "end_turn"}), ("metadata", {"usage": USAGE}))
    cloud.will_answer(MESSAGE)
    cloud.will_send_frames(*CHUNKS)
    with gateway(wakeline, cloud) as server:
        bedrock = client(server)
        assert bedrock.converse(modelId=model, messages=QUESTION)["output"] == ANSWER["output"]
        events = list(bedrock.converse_stream(modelId=model, messages=QUESTION)["stream"])
        assert events[-1]["metadata"]["usage"] == USAGE
        assert json.load(bedrock.invoke_model(modelId=model, body="{}", trace="ENABLED")["body"]) == MESSAGE
        chunks = bedrock.invoke_model_with_response_stream(modelId=model, body="{}")["body"]
        assert [json.loads(event["chunk"]["bytes"]) for event in chunks] == EVENTS
        assert_each_recorded(server, 4)

    for sent in cloud.received:
        assert_signed(sent, TEMPORARY)
        assert WAKELINE_KEY not in repr(sent)
        assert "-v1%3A0/" in sent.target


def test_anthropics_client_reaches_claude_with_a_profiles_keys(wakeline: Wakeline, cloud: Cloud) -> None:
    profile = f"[team]\naws_access_key_id={LASTING.access_key}\naws_secret_access_key={LASTING.secret_key}\n"
    wakeline.home.write(".aws/credentials", profile)
    wakeline.home.env["AWS_PROFILE"] = "team"
    cloud.will_answer(MESSAGE)
    cloud.will_send_frames(*CHUNKS)
    cloud.will_answer({"inputTokens": 9})
    question: Json = {"model": "haiku", "messages": [{"role": "user", "content": "Hello?"}]}
    with (
        gateway(wakeline, cloud, base_url=f"{cloud.url}/a%20prefix?stage=a%2Fb&empty=") as server,
        anthropic.Anthropic(base_url=server.url, api_key=WAKELINE_KEY, max_retries=0) as claude,
    ):
        assert claude.messages.create(**question, max_tokens=64).usage.output_tokens == 7
        with claude.messages.stream(**question, max_tokens=64) as stream:
            assert stream.get_final_text() == "Hi."
        assert_each_recorded(server, 2)
        assert claude.messages.count_tokens(**question).input_tokens == 9

    for sent in cloud.received:
        assert_signed(sent, LASTING)


def test_a_containers_credentials_are_fetched_once_they_can_be_and_kept(
    wakeline: Wakeline, cloud: Cloud
) -> None:
    with running_cloud() as issuer:
        wakeline.home.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{issuer.url}/credentials"
        issuer.will_answer({"code": "AccessDenied", "message": "Not yet."}, 403)
        keys = {"AccessKeyId": TEMPORARY.access_key, "SecretAccessKey": TEMPORARY.secret_key}
        issuer.will_answer(keys | {"Token": TEMPORARY.token, "Expiration": "2999-01-01T00:00:00Z"})
        with gateway(wakeline, cloud) as server:
            bedrock = client(server)
            with pytest.raises(ClientError, match="no AWS credentials"):
                bedrock.converse(modelId=MODEL, messages=QUESTION)
            for _ in range(2):
                cloud.will_answer(ANSWER)
                bedrock.converse(modelId=MODEL, messages=QUESTION)

    assert (len(issuer.received), len(cloud.received)) == (2, 2)
    assert_signed(cloud.received[1], TEMPORARY)


def test_boto3_reads_the_gateways_errors_and_bedrocks(wakeline: Wakeline, cloud: Cloud) -> None:
    cloud.will_send_frames(("throttlingException", {"message": "Slow down."}))
    with gateway(wakeline, cloud, api_key="bedrock-key") as server:
        with pytest.raises(ClientError, match="UnrecognizedClientException"):
            client(server, key="wrong").converse(modelId=MODEL, messages=QUESTION)
        with pytest.raises(EventStreamError, match="Slow down"):
            list(client(server).converse_stream(modelId=MODEL, messages=QUESTION)["stream"])
        [log] = server.recorded("request-logs", 1)

    assert (log["outcome"], log["provider_reason"], log["usage"]) == ("failed", "throttlingException", None)
    assert [sent.headers["authorization"] for sent in cloud.received] == ["Bearer bedrock-key"]
