import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from seatrial.core.errors import UsageError
from seatrial.drift import advisory
from seatrial.drift.advisory import load_advisories, schema
from tests.helpers import seatrial, seatrial_json, write

DOCS = Path(__file__).parents[2] / "docs"
OWN = (DOCS / "advisories.md").read_text("utf-8").split("```toml\n")[1].split("```")[0]


def test_the_published_schema_is_current_and_fits_every_advisory():
    published = json.loads((DOCS / "advisory.schema.json").read_bytes())
    assert published == json.loads(json.dumps(schema()))
    files = list(Path(advisory.__file__).with_name("advisories").iterdir())
    assert len(files) == len(load_advisories())
    for path in files:
        table = json.loads(json.dumps(tomllib.loads(path.read_text("utf-8")), default=str))
        jsonschema.validate(table, published)
        assert table["id"] == path.stem


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('provider = "Billing"', "", "`provider`"),
        ("summary", "sumary", "`sumary`"),
        ("2026-11-02", '"soon"', "`first_seen`"),
        ("GET billing", "GET https://billing", "`endpoints[0]`"),
        ('"amount_cents" }', '"x\'); drop(" }', "`rename.fields"),
        ('"amount_cents" }', '"amount" }', "`rename` gives a name as its own"),
        ('"amount": 1200', '"total": 1200', "`sample` lacks the field amount"),
        ('"amount": 1200', '"amount"', "`sample` is not JSON"),
        ("apply-fix", "status-code-accept-set", "`recipe`"),
        ("[rename]", "[retired]\n[rename]", "exactly one of"),
        ("[rename]", "[rename", "not valid TOML"),
    ],
)
def test_a_malformed_advisory_names_its_file_and_field(tmp_path, old, new, named):
    assert old in OWN
    with pytest.raises(UsageError) as raised:
        load_advisories([write(tmp_path, {"mine.toml": OWN.replace(old, new)})])
    assert "mine.toml" in raised.value.message
    assert named in raised.value.message


def test_a_folder_without_advisories_and_a_repeated_id_are_refused(tmp_path):
    with pytest.raises(UsageError, match="no advisories in"):
        load_advisories([tmp_path / "missing"])
    with pytest.raises(UsageError, match=r"b\.toml: `id` is the same as in .*a\.toml"):
        load_advisories([write(tmp_path, {"a.toml": OWN, "b.toml": OWN})])


def test_a_teams_own_advisory_needs_no_code(tmp_path, checkout):
    saved = b"\xef\xbb\xbf" + OWN.replace("\n", "\r\n").encode()
    folder = write(tmp_path / "our advisories", {"Billing.TOML": saved})
    source = """
        import requests
        def due(id):
            return requests.get(f"https://billing.example.com/v1/invoices/{id}").json()["amount"]
    """
    root = checkout({"due.py": source})
    assert (
        "billing-amount-in-cents" in seatrial(root, "drift", "list", "--advisories", folder).stdout
    )
    _, answer = seatrial_json(root, "drift", "scan", "--advisories", folder)
    assert [(x["advisory"], x["line"]) for x in answer["sites"]] == [("billing-amount-in-cents", 3)]
