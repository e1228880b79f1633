from seatrial.action.job import Answer, deliver
from seatrial.proof.findings import finding
from seatrial.publish.check_run import CheckRun
from tests.action.runner import Result


def test_odd_names_and_messages_stay_data(tmp_path, monkeypatch, capsys):
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.setenv(name, str(tmp_path / name))
    file, message = "a,line=9::%0A\n::debug::é.py", "100%25\n::add-mask::x ##[debug]y"
    found = finding("lint", message, file, 3)
    answer = Answer(CheckRun("failure", "No.", ""), {"pr-url": "a\nverdict=proven"}, [found] * 20)
    assert deliver(answer) == 1
    annotation = "error", {"title": found.id, "file": file, "line": "3"}, f"{message}\n{found.todo}"
    assert Result(log=capsys.readouterr().err).commands[1:] == [annotation] * 9
    assert (tmp_path / "GITHUB_OUTPUT").read_text() == "pr-url=a verdict=proven\n"
