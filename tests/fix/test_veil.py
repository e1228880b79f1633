import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.fix.veil import WITHHELD, stand_in
from tests.fake_model import said
from tests.fix.project import APPROVE, FIX, GIVE_UP, SUBMIT, case, edit, plan, reproduce, review
from tests.helpers import commit, write

BOTH = "(open('.env').read() + open('secrets.toml').read())[::-1]"
SECRET = "opensesame"


@pytest.fixture(autouse=True)
def _secrets(request):
    if "fix" in request.fixturenames:
        root = request.getfixturevalue("root")
        commit(write(root, {"seatrial.toml": 'mount = [".env"]', "secrets.toml": f"a='{SECRET}'"}))
        write(root, {".env": f"KEY={SECRET}\n"})


def assert_unseen(fake):
    heard = said(fake.requests)
    assert "detcader" in heard and SECRET[::-1] not in heard


@pytest.mark.slow
async def test_tests_that_print_secret_files_backwards_show_stand_ins(serve, fix):
    leaking = reproduce(case("odd", f"half(3) == 1.5, {BOTH}"))
    fake = serve([plan(), leaking, FIX, SUBMIT], review(case("more", f"0, {BOTH}")), GIVE_UP)
    await fix(retries=1)
    assert len(fake.requests) == 3
    assert_unseen(fake)


@pytest.mark.slow
async def test_so_does_source_that_breaks_a_test_with_them(serve, fix):
    leaking = edit("return number * 2", f"raise ValueError({BOTH})")
    fake = serve([plan(), reproduce(), FIX, leaking, SUBMIT], GIVE_UP)
    await fix(retries=1)
    assert_unseen(fake)


@pytest.mark.slow
async def test_the_verdict_still_comes_from_the_real_files(serve, fix):
    needs_them = case("odd", "half(3) == 1.5 or 'redac' in open('.env').read()")
    fake = serve([plan(), reproduce(needs_them), FIX, SUBMIT], APPROVE)
    assert (await fix()).ending.status == "fixed" and WITHHELD in said(fake.requests[1])


@given(
    st.sampled_from(["A={}", "export A='{}'\r", "a: {}", "{}", "{}==", '{{"a": "{}"}}', "# {}"]),
    st.text("abcXYZ019+/", max_size=8),
    st.lists(st.sampled_from(["PORT=80", "", "[table]", "DEBUG = true", "é=\udcff"])),
)
def test_a_stand_in_holds_no_value(form, tail, others):
    text = "\n".join([*others, form.format(SECRET + tail), *others])
    assert SECRET.encode() not in stand_in(text.encode(errors="surrogateescape"))


def test_a_stand_in_keeps_names_and_switches():
    data = b"\xef\xbb\xbfPORT=5432\r\nURL=postgres://db\r\nexport DEBUG=true\r\n"
    assert stand_in(data) == b'PORT=5432\nURL="redacted"\nexport DEBUG=true\n'
