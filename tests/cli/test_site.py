import json
import os
import signal
import subprocess
import urllib.request

from tests.fake_model import FakeModel, said
from tests.helpers import SEATRIAL, seatrial, seatrial_json, state, write
from tests.site.samples import made, order, reply


def test_a_brief_saved_on_windows_gives_the_site_and_its_receipt(tmp_path):
    brief = order("fern").brief
    write(tmp_path, {"my brief.txt": brief.replace("\n", "\r\n").encode("utf-8-sig")})
    with FakeModel(reply("fern")) as fake:
        args = "site", "Fern & Furrow", "--brief-file", "my brief.txt"
        code, answer = seatrial_json(tmp_path, *args, env=fake.env)
    assert code == 0
    assert f"Brief:\n{brief}" in said(fake.requests[0])
    assert state(tmp_path / "fern-furrow") == {
        tmp_path / "fern-furrow" / path: data for path, data in made("fern").files.items()
    }
    checks = {check["name"]: check["passed"] for check in answer["receipt"]["checks"]}
    assert checks == {"html": True, "links": True, "contrast": True, "weight": True}
    assert {"page": "pricing.html", "text": "[price]"} in answer["receipt"]["placeholders"]
    assert answer["usage"]["calls"] == 1


def test_a_site_that_fails_a_check_says_so_and_exits_with_1(tmp_path):
    section = {"heading": "More", "paragraphs": ["&" * 700] * 3}
    with FakeModel(reply("fern", {"docs.sections": [section] * 8})) as fake:
        done = seatrial(
            tmp_path, "site", "Fern & Furrow", "-", stdin=order("fern").brief, env=fake.env
        )
    assert done.returncode == 1
    assert "✗ weight    1 problem\n    docs.html: " in done.stdout


def test_a_folder_in_use_is_refused_before_the_model_is_paid(tmp_path):
    write(tmp_path, {"acme/index.html": "Mine."})
    with FakeModel() as fake:
        code, answer = seatrial_json(tmp_path, "site", "Acme", "Anvils.", env=fake.env)
    assert (code, fake.requests) == (2, [])
    assert "--overwrite" in answer["hint"]


def test_a_folder_is_previewed_until_ctrl_c(tmp_path):
    argv = [SEATRIAL, "site", "--preview", "--out", write(tmp_path, made("fern").files), "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, env=os.environ) as process:
        try:
            url = json.loads("".join(process.stdout.readline() for _ in range(3)))["preview_url"]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
                assert page.read() == made("fern").files["index.html"]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
