"""What the tests stand on: scratch homes, agents, mock providers, and Wakeline as its users see it."""

import pytest

pytest.register_assert_rewrite(
    "support.browser", "support.comparison", "support.figures", "support.gateway", "support.task"
)
