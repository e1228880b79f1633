import pytest

from seatrial.cli.options import read_report


@pytest.mark.parametrize("end", ["\r\n", "\r", " \n"])
def test_a_report_reads_the_same_however_its_lines_end(end):
    assert read_report(f"It fails{end}{end}  in größe.py{end}") == "It fails\n\n  in größe.py"
