"""A ChatGPT account, which several agents can sign in to."""

import base64
import json

from support.mock.wire import Json

ACCOUNT = "mock-account"
# In seconds since 1970.
EXPIRY = 4102444800


def token(plan: str = "pro") -> str:
    account = {"chatgpt_account_id": ACCOUNT, "chatgpt_plan_type": plan, "chatgpt_user_id": "ada"}
    claims = {"exp": EXPIRY, "email": "ada@example.com", "https://api.openai.com/auth": account}
    parts = [json.dumps({"alg": "none"}), json.dumps(claims), "unsigned"]
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


def oauth_credential() -> Json:
    """As OpenCode and Pi keep it."""
    return {
        "type": "oauth",
        "access": token(),
        "refresh": "r",
        "expires": EXPIRY * 1000,
        "accountId": ACCOUNT,
    }
