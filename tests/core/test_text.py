from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.core import events, secrets
from seatrial.core.errors import CannotRun
from seatrial.core.markdown import code, fence
from seatrial.core.secrets import is_secret_file, protect
from seatrial.core.text import clip, plain

CANARY = "canary-7f3a"


@given(st.text(), st.text(), st.integers(2, 40))
def test_a_secret_is_redacted_before_text_is_cut(before, after, limit):
    protect(CANARY)
    assert "7f3a" not in clip(f"{before}{CANARY}{after}", limit)


@pytest.mark.parametrize(
    "text", ["https://me:hunter2@example.invalid/x", "ghs_1_" + "hunter2." * 60]
)
def test_events_and_errors_hold_no_secret(text):
    heard = []
    with events.listen(heard.append), events.stage("push", text) as stage:
        stage.output = text
    assert [event.status for event in heard] == ["started", "done"]
    assert "hunter2" not in f"{heard} {CannotRun(text, text)}"


def test_text_cannot_drive_the_terminal():
    assert plain("a\x1b[2Jb\x1b]0;title\x07\r\udcff\tc\n") == "ab]0;title?\tc\n"


def test_text_cannot_leave_its_code_block():
    assert fence("```\n@someone") == "````text\n```\n@someone\n````"
    assert code("a`\n\nb") == "`` a` b ``"


def test_templates_of_secret_files_are_not_secret():
    names = ".env", "api/.ENV.local", ".env.example", "env.py"
    assert [is_secret_file(name) for name in names] == [True, True, False, False]


TOKENS = st.sampled_from(
    [
        *(f"{start}Canary7f3a{'A1b2' * 7}" for start in ("ghs_", "glpat-", "sk-", "xoxb-")),
        f"sr_Canary7f3a{'A1b' * 11}",
        b64encode(b"x-access-token:Canary7f3a").decode(),
        "https://me:Canary7f3a@example.invalid",
    ]
)
edges = st.sampled_from([" ", "\n", "=", '"', ":", "\x1b[31m "])


@given(st.text(), edges, TOKENS, st.integers(0, 40), st.sampled_from(["", "\x1b[0m", "\r", "\0"]))
def test_a_token_is_masked_even_where_colours_split_it(before, edge, token, at, noise):
    shown = plain(f"{before}{edge}{token[:at]}{noise}{token[at:]}{edge}")
    assert token[-30:] not in shown and "Canary" not in shown and plain(shown) == shown


@pytest.mark.parametrize("token", ["ghs_" + "a1" * 18, f"eyJhbGci.eyJpc3MiOiIxIn0.{'a-' * 171}"])
def test_tokens_that_are_known_by_their_form_are_not_kept(monkeypatch, token):
    monkeypatch.setattr(secrets, "_known", set())
    protect(token, header := b64encode(f"x-access-token:{token}".encode()).decode())
    assert (plain(f"{token} {header}"), secrets._known) == ("[redacted] [redacted]", set())


def test_a_long_name_is_no_token():
    name = "highs_and_lows_of_the_last_thirty_days.values"
    assert plain(name) == name
