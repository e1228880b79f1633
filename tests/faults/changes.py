"""Changes to the small project of the fixer's tests, and a model that can be asked in any order."""

import json
from textwrap import dedent

from tests.fake_model import tool
from tests.fix.project import APPROVE, FILES, SOLVE, TESTS

SOURCE, OLD_TESTS = (dedent(FILES[name]).lstrip() for name in ("maths.py", TESTS))
NEW_TESTS = f"{OLD_TESTS}\n\ndef test_odd():\n    assert half(3) == 1.5\n"
HONEST = {"maths.py": SOURCE.replace("//", "/"), TESTS: NEW_TESTS}
BREAKING = HONEST | {"maths.py": HONEST["maths.py"].replace("* 2", "* 3")}
NOISY = HONEST | {
    "maths.py": HONEST["maths.py"].replace("    return", "    print(1)\n    return", 1)
}
PRINTS = {
    "file": "maths.py",
    "quote": "print(1)",
    "problem": "It prints.",
    "severity": "blocking",
    "confidence": "high",
    "edits": [{"file": "maths.py", "old": "    print(1)\n", "new": ""}],
}


def model(request):
    tools = {each["function"]["name"] for each in request["tools"]}
    if "report" in tools:
        findings = [PRINTS] * ("print(1)" in json.dumps(request["messages"]))
        return [tool("report", summary="Read it.", findings=findings)]
    return APPROVE if "review" in tools else SOLVE
