import pytest

from seatrial.core.config import Project, convert, load_settings, read_file, read_toml
from seatrial.core.errors import UsageError
from seatrial.core.paths import config_file


def project(data):
    return convert(read_toml(data, "seatrial.toml"), Project, "seatrial.toml")


def test_a_file_saved_on_windows_reads_the_same():
    clean = 'test = "pytest -k größe"\n[env]\nA = "1"\n'.encode()
    assert project(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")) == project(clean)
    assert project(clean).test == "pytest -k größe"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b'tset = "x"', "unknown key `tset`.\nDid you mean `test`"),
        (b'[folders.api]\nLint = "x"', "`folders.api.Lint`.\nDid you mean `lint`"),
        (b'sandbox = "local"', "unknown key `sandbox`"),
        (b"test_seconds = 0", "test_seconds"),
        (b"test = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        project(text)


def test_the_command_line_beats_the_environment_which_beats_the_file(monkeypatch):
    config_file().parent.mkdir(parents=True)
    config_file().write_text('model = "a"\nstrong_model = "b"\n[budget]\ncalls = 3\n')
    monkeypatch.setenv("SEATRIAL_MODEL", "c")
    settings = load_settings(sandbox=None)
    assert (settings.model, settings.strong_model, settings.budget.calls) == ("c", "b", 3)
    assert load_settings(model="d").model == "d"


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("SEATRIAL_SANDBOX", "none")
    with pytest.raises(UsageError, match="SEATRIAL_SANDBOX"):
        load_settings()


def test_a_huge_file_is_refused_unread(tmp_path):
    with (huge := tmp_path / "huge.patch").open("wb") as file:
        file.truncate(10**11)
    with pytest.raises(UsageError, match="over 50 MB"):
        read_file(huge)
