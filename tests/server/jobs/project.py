"""A project that needs nothing installed, and a model that fixes its bug."""

from tests.fake_model import Reply, said, tool
from tests.fix.project import APPROVE, FIX, SUBMIT, plan

REPORT = "half(3) returns 1, and should return 1.5"
PRICED = "openai-chat:gpt-4o"
FILES = {
    "pyproject.toml": '[project]\nname = "maths"\nversion = "1"\n',
    "maths.py": "def half(number):\n    return number // 2\n",
    "tests/__init__.py": "",
    "tests/test_maths.py": """
        import unittest

        from maths import half


        class Half(unittest.TestCase):
            def test_even(self):
                self.assertEqual(half(4), 2)
    """,
}
TEST = """\
import unittest

from maths import half


class Odd(unittest.TestCase):
    def test_odd(self):
        self.assertEqual(half(3), 1.5)
"""
FIXED = {"maths.py": "def half(number):\n    return number / 2\n", "tests/test_odd.py": TEST}
SOLVE = [plan(), tool("reproduce", edits=[{"path": "tests/test_odd.py", "new": TEST}]), FIX, SUBMIT]


def is_review(request):
    return "matches_report" in said(request["tools"])


def fixer(request):
    """Any fix takes one call to solve, and one to review."""
    return Reply(APPROVE if is_review(request) else SOLVE)
