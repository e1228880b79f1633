from scripts.cli_reference import PAGE, current


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == current(), "Run `make docs`."
