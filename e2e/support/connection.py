"""An agent that `wakeline connect` has set up."""

import contextlib
import re
from collections.abc import Iterator

from support.gateway import WAKELINE_KEY, Mode, gateway
from support.home import Home
from support.mock.wire import Json
from support.waiting import wait_for
from support.wakeline import Server, Wakeline

PROJECT = "acme/platform/calc"


def clone(home: Home) -> None:
    remote = f"https://ada:hunter2@git.example.com/{PROJECT}.git"
    home.run(["git", "remote", "add", "origin", remote]).check_returncode()
    # With any plugin OpenCode waits for an npm install, which cannot succeed here.
    home.env["NPM_CONFIG_FETCH_RETRIES"] = "0"


def connect(wakeline: Wakeline, *arguments: str) -> str:
    done = wakeline.home.run(["env", f"WAKELINE_KEY={WAKELINE_KEY}", wakeline.binary, "connect", *arguments])
    done.check_returncode()
    assert WAKELINE_KEY not in done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def vendors_gateway(wakeline: Wakeline, mode: Mode) -> Iterator[Server]:
    """In front of the vendors' own hosts. Only the server has the proxy that plays them."""
    proxy = wakeline.home.env.pop("HTTPS_PROXY")
    with gateway(wakeline, None, mode, HTTPS_PROXY=proxy) as server:
        yield server


def ended_session(wakeline: Wakeline) -> Json:
    """The only session, once it has ended. It has the project and the machine that `doctor` gives."""

    def has_ended() -> bool:
        return any(session["status"] == "completed" for session in wakeline.sessions())

    wait_for(has_ended, lambda: f"no session has ended: {wakeline.sessions()}")
    checked = re.search(r"project is (\S+)\n.*machine is (\S+)", wakeline.output("doctor"))
    [session] = wakeline.sessions()
    assert checked
    assert (session["project"], session["machine"]) == checked.groups() == (PROJECT, checked[2])
    return session
