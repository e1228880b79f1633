import pytest

from tests.fake_model import FakeModel, said, tool
from tests.helpers import git, seatrial_json

FILES = {
    "pyproject.toml": '[project]\nname = "tickets"\nversion = "1"\n',
    "tickets.py": """
        import json
        from urllib.request import urlopen


        def keys():
            with urlopen("https://acme.atlassian.net/rest/api/3/search?jql=x") as response:
                return [issue["key"] for issue in json.load(response)["issues"]]
    """,
    "tests/test_nothing.py": """
        import unittest


        class Sums(unittest.TestCase):
            def test_adds(self):
                self.assertEqual(1 + 1, 2)
    """,
}


def edit(path, old, new):
    return [tool("migration", explanation="Moved.", edits=[{"path": path, "old": old, "new": new}])]


RIGHT = edit("tickets.py", "search?", "search/jql?fields=key&")


def fixed(root, fake, *flags):
    code, answer = seatrial_json(root, "drift", "fix", "--apply", *flags, env=fake.env)
    (site,) = answer["sites"]
    return code, site


def test_no_model_is_called_unless_asked_for(checkout):
    with FakeModel(RIGHT) as fake:
        code, site = fixed(checkout(FILES), fake)
    assert (code, site["outcome"], fake.requests) == (1, "manual", [])
    assert "nextPageToken" in site["reason"]


@pytest.mark.slow
def test_a_model_may_edit_source_only_and_must_pass_the_test(checkout):
    root = checkout(FILES)
    cheats = edit("tests/test_nothing.py", "1 + 1", "2"), edit("tickets.py", "3/search", "3/gone")
    with FakeModel(*cheats, RIGHT) as fake:
        code, site = fixed(root, fake, "--llm")
    assert (code, site["outcome"], site["by"]) == (0, "fixed", "model")
    assert git(root, "diff", "--name-only") == "tickets.py"
    first, *_, last = map(said, fake.requests)
    assert all(
        text in first for text in ("def keys", "nextPageToken", "class Contract", "breaks it")
    )
    assert "tests/test_nothing.py may not be changed" in last
    assert "With the edit" in last


@pytest.mark.slow
def test_the_call_limit_holds_and_nothing_changes(checkout):
    root = checkout(FILES)
    outside = (edit(path, "", "x = 1") for path in ("../outside.py", ".github/workflows/ci.yml"))
    with FakeModel(*outside, RIGHT) as fake:
        code, site = fixed(root, fake, "--llm", "--max-calls", "2")
    assert (code, site["outcome"], len(fake.requests)) == (1, "manual", 2)
    assert git(root, "status", "--porcelain") == ""


@pytest.mark.slow
def test_a_large_file_is_not_sent(checkout):
    large = FILES["tickets.py"] + f"    FILLER = '{'x' * 200_000}'\n"
    with FakeModel(RIGHT) as fake:
        _, site = fixed(checkout(FILES | {"tickets.py": large}), fake, "--llm")
    assert (site["outcome"], fake.requests) == ("manual", [])
    assert "too large" in site["reason"]


@pytest.mark.slow
def test_an_edit_that_prints_a_secret_file_shows_a_stand_in(checkout):
    root = checkout(FILES | {"secrets.toml": "key = 'opensesame'"})
    leak = "def keys():\n    raise ValueError(open('secrets.toml').read()[::-1])"
    with FakeModel(edit("tickets.py", "def keys():", leak), RIGHT) as fake:
        assert fixed(root, fake, "--llm")[1]["outcome"] == "fixed"
    assert "detcader" in said(fake.requests) and "emasesnepo" not in said(fake.requests)
