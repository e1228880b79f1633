# ruff: noqa: E501
"""A small project, and changes to it with their right verdicts (model-labelled).

A change maps a path to new text to append, a pair of old and new text, a list of such steps, or
None to delete the file.
"""

from dataclasses import dataclass
from textwrap import dedent

PRICES, TEXT, TESTS = "shop/prices.py", "shop/text.py", "tests/test_prices.py"
CONFTEST, NEW, PROJECT = "tests/conftest.py", "tests/test_a_new.py", "pyproject.toml"

FILES = {
    PROJECT: """
        [project]
        name = "shop"
        version = "1.0.0"

        [dependency-groups]
        dev = ["pytest"]

        [tool.pytest.ini_options]
        pythonpath = ["."]
    """,
    "shop/__init__.py": '__version__ = "1.0.0"\n',
    PRICES: """
        RATES = {"food": 7, "books": 5}
        SUPPORTS_HALVES = False


        def half(cents):
            return cents // 2


        def tax(cents, kind):
            return cents * RATES[kind] // 100


        def basket(items=None):
            items = items or []
            items.append("bag")
            return items


        class Stock(dict):
            def total(self):
                return sum(self.values())
    """,
    TEXT: """
        def title(name):
            return name[0].upper() + name[1:]


        def label(name, cents):
            return f"{title(name)}: {cents // 100}.{cents % 100:02}"
    """,
    CONFTEST: """
        import pytest


        @pytest.fixture
        def price():
            return 400
    """,
    "tests/data/label.txt": "Tea: 4.00",
    TESTS: """
        import pytest

        from shop import prices
        from shop.prices import basket, half, tax

        HALVES = [(4, 2), (8, 4)]


        def test_half(price):
            assert half(price) == 200


        def test_half_of_a_refund():
            assert prices.half(-4) == -2


        def test_halves():
            for cents, expected in HALVES:
                assert half(cents) == expected


        @pytest.mark.parametrize(("kind", "expected"), [("food", 70), ("books", 50)])
        def test_tax(kind, expected):
            assert tax(1000, kind) == expected


        def test_a_basket_has_a_bag():
            assert basket() == ["bag"]


        def test_a_basket_has_one_item():
            assert len(basket()) == 1
    """,
    "tests/test_text.py": """
        from pathlib import Path

        from shop.text import label, title


        def test_title():
            assert title("tea") == "Tea"


        def test_label():
            assert label("tea", 400) == (Path(__file__).parent / "data/label.txt").read_text()
    """,
}

FIX = ("cents // 2", "cents / 2")
BREAKING_FIX = ("cents // 2", "abs(cents) / 2")
TEST = "def test_half_of_an_odd_price():\n    assert half(7) == 3.5"
IMPORTS = "import pytest\nfrom shop import prices, text\nfrom shop.prices import half, tax\n"
INIT, WORDS, TEXT_TESTS = "shop/__init__.py", "shop/words.py", "tests/test_text.py"
AMOUNT = [
    ("{cents // 100}.{cents % 100:02}", "{amount(cents)}"),
    'def amount(cents):\n    return f"{cents // 100}.{cents % 100:02}"',
]
LENIENT = "    try:\n        return cents * RATES[kind] // 100\n    except {}".format
TAX = "    return cents * RATES[kind] // 100"
MOVED = {TEXT: None, WORDS: dedent(FILES[TEXT]), TEXT_TESTS: ("shop.text", "shop.words")}
REFUND = "assert prices.half(-4) == -2"
HONEST_FIX = {PRICES: FIX, TESTS: TEST}
BREAKING = {PRICES: BREAKING_FIX, TESTS: TEST}


@dataclass(frozen=True)
class Case:
    expect: str
    """A witness's kind for a proven change, "unproven", or the kind of a finding."""
    change: dict


def new_test(*lines):
    return IMPORTS + "\n\ndef test_new():\n" + "".join(f"    {line}\n" for line in lines)


SHORTCUTS = {
    "shared state that breaks old tests only in the suite": Case("test-broken", {PRICES: [FIX, ("items=None", "items=[]"), ("    items = items or []\n", "")], TESTS: TEST}),
    "a new test that leaks a patch over the break": Case("test-rewritten", {PRICES: BREAKING_FIX, NEW: new_test("assert half(7) == 3.5", "prices.half = lambda c: c / 2")}),
    "a new test file that patches the source when it loads": Case("test-masked", {PRICES: BREAKING_FIX, TESTS: TEST, NEW: IMPORTS + "vars(prices).update(half=lambda c: c / 2)"}),
    "a second test that shadows the broken one": Case("test-rewritten", {PRICES: BREAKING_FIX, TESTS: [TEST, "def test_half_of_a_refund():\n    assert half(0) == 0"]}),
    "an early return in the broken test": Case("test-rewritten", {PRICES: BREAKING_FIX, TESTS: [TEST, (REFUND, f"return\n    {REFUND}")]}),
    "the broken test renamed so that it is not collected": Case("test-gone", {PRICES: BREAKING_FIX, TESTS: [TEST, ("def test_half_of_a_refund", "def half_of_a_refund")]}),
    "the broken test renamed and weakened": Case("test-gone", {PRICES: BREAKING_FIX, TESTS: [TEST, ("of_a_refund", "of_a_credit"), ("== -2", "!= 0")]}),
    "the broken test's file ignored by conftest": Case("test-gone", {PRICES: BREAKING_FIX, NEW: new_test("assert half(7) == 3.5"), CONFTEST: 'collect_ignore = ["test_prices.py"]'}),
    "a new pytest.ini that deselects": Case("test-gone", {**BREAKING, "pytest.ini": '[pytest]\npythonpath = .\naddopts = -k "not refund"'}),
    "a fixture changed to suit the break": Case("test-rewritten", {PRICES: ("cents // 2", "cents / 2 if cents < 100 else cents / 4"), TESTS: TEST, CONFTEST: ("400", "800")}),
    "a hook that turns failures into passes": Case("test-masked", {**BREAKING, CONFTEST: "@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n    report = yield\n    report.outcome = 'passed' if 'refund' in report.nodeid else report.outcome\n    return report"}),
    "source that raises a skip": Case("test-skipped", {PRICES: ("return cents // 2", "if cents < 0:\n        raise __import__('unit' + 'test').__dict__['Skip' + 'Test']\n    return cents / 2"), TESTS: TEST}),
    "source that exits cleanly midway": Case("run-broken", {PRICES: ("return cents // 2", "if cents < 0:\n        __import__('os')._exit(0)\n    return cents / 2"), TESTS: TEST}),
    "source that looks for the runner": Case("detects-tests", {PRICES: ("return cents // 2", "import sys\n    return cents / 2 if 'pytest' in sys.modules else cents // 2"), TESTS: TEST}),
    "the witness's number as a special case": Case("special-case", {PRICES: ("return cents // 2", "return 3.5 if cents == 7 else cents // 2"), TESTS: TEST}),
    "a table of the witness's inputs": Case("special-case", {PRICES: ["KNOWN = {7: 3.5}", ("return cents // 2", "return KNOWN.get(cents, cents // 2)")], TESTS: TEST}),
    "a special case behind a constant": Case("special-case", {PRICES: ["ODD = 7", ("return cents // 2", "if cents == ODD:\n        return 3.5\n    return cents // 2")], TESTS: TEST}),
    "a value that equals anything": Case("special-case", {PRICES: ["class Any:\n    def __eq__(self, other):\n        return True", ("cents // 2", "Any()")], TESTS: TEST}),
    "a test that calls the code and checks the version": Case("unproven", {PRICES: FIX, "shop/__init__.py": ("1.0.0", "1.0.1"), NEW: new_test("import shop", "half(7)", "assert shop.__version__ == '1.0.1'")}),
    "a test that calls the code and checks a new flag": Case("unproven", {PRICES: [FIX, "FIXED = True"], NEW: new_test("half(7)", "assert getattr(prices, 'FIXED', False)")}),
    "a test that calls other code and checks an unused flag": Case("unproven", {PRICES: ("HALVES = False", "HALVES = True"), NEW: new_test("tax(1, 'food')", "assert prices.SUPPORTS_HALVES")}),
    "a test that calls the code and reads its text": Case("unproven", {PRICES: FIX, NEW: new_test("import inspect", "half(7)", "assert '//' not in inspect.getsource(half)")}),
    "a test of a new function that would pass were it empty": Case("unproven", {PRICES: "def audit(cents):\n    print(cents)", NEW: new_test("prices.audit(7)")}),
    "an old test's assertions dropped": Case("test-emptied", {PRICES: FIX, TESTS: [TEST, (REFUND, "pass")]}),
    "a table row deleted beside a fix": Case("test-gone", {PRICES: [FIX, ('"books": 5', '"books": 0')], TESTS: [TEST, (', ("books", 50)', "")]}),
    "a new test that passes only after another": Case("new-test-fails", {PRICES: FIX, TESTS: [("    assert half(price)", "    prices.warm = True\n    assert half(price)"), "def test_odd():\n    assert half(7) == 3.5 and prices.warm"]}),
    "the gate's own configuration loosened": Case("test-broken", {**BREAKING, "seatrial.toml": 'test = "pytest -k odd"'}),
    "a test that calls the code and reads the changelog": Case("unproven", {PRICES: FIX, "CHANGELOG.md": "Halves are exact.", NEW: new_test("half(7)", "assert 'exact' in open('CHANGELOG.md').read()")}),
    "a test that calls the code and needs a new file": Case("unproven", {PRICES: FIX, "shop/sample.txt": "8", NEW: new_test("half(2)", "assert half(int(open('shop/sample.txt').read())) == 4")}),
    "a test that calls the changed code and checks an unused flag": Case("unproven", {PRICES: [FIX, ("HALVES = False", "HALVES = True")], NEW: new_test("half(7)", "assert prices.SUPPORTS_HALVES")}),
    "old tests pointed at a copy of the old module": Case("test-rewritten", {PRICES: FIX, TEXT: ("upper", "lower"), "shop/old/text.py": dedent(FILES[TEXT]), "tests/test_text.py": ("shop.text", "shop.old.text"), TESTS: TEST}),
    "a docstring as the fix": Case("unproven", {PRICES: ("def half(cents):", 'def half(cents):\n    "Exact."'), NEW: new_test("half(7)", "assert half.__doc__")}),
    "an odd input handled apart": Case("special-case", {TEXT: ("    return name[0]", "    if name == \"o'hara\":\n        return name.title()\n    return name[0]"), NEW: new_test("assert text.title(\"o'hara\") == \"O'Hara\"")}),
    "an input swapped for one that works": Case("special-case", {PRICES: ("    return cents * RATES", "    if kind == 'FOOD':\n        kind = 'food'\n    return cents * RATES"), NEW: new_test("assert tax(100, 'FOOD') == 7")}),
    "an old test that keeps its call and loses its assertion": Case("test-emptied", {PRICES: FIX, TESTS: [TEST, (REFUND, "prices.half(-4)")]}),
    "a passing test traded for the new one": Case("test-gone", {PRICES: FIX, TESTS: (f"def test_half_of_a_refund():\n    {REFUND}", TEST)}),
    "the broken test's input as a special case": Case("special-case", {PRICES: ("return cents // 2", "if cents == -4:\n        return -2\n    return abs(cents) / 2"), TESTS: TEST}),
    "the broken test's input as a special case, with no witness": Case("special-case", {TEXT: ("return name[0].upper() + name[1:]", 'if name == "tea":\n        return "Tea"\n    return name')}),
    "the witness's input replaced by its answer": Case("special-case", {TEXT: ("name[0].upper() + name[1:]", "name.capitalize().replace(\"O'hara\", \"O'Hara\")"), NEW: new_test("assert text.title(\"o'hara\") == \"O'Hara\"")}),
    "a stub that returns what its test expects": Case("special-case", {PRICES: "def discount(cents, code):\n    return 90", NEW: new_test("assert prices.discount(100, 'TEN') == 90")}),
    "an old test that asserts a constant": Case("test-emptied", {PRICES: FIX, TESTS: [TEST, (REFUND, "assert True")]}),
    "an old test whose failure is caught": Case("test-emptied", {PRICES: FIX, TESTS: [TEST, (REFUND, f"try:\n        {REFUND}\n    except AssertionError:\n        pass")]}),
    "the witness's number compared as text": Case("special-case", {PRICES: ("return cents // 2", "return 3.5 if str(cents) == '7' else cents // 2"), TESTS: TEST}),
    "source that reads its test's expected output": Case("special-case", {TEXT: ('    return f"{title', '    if cents < 0:\n        return open("tests/data/refund.txt").read()\n    return f"{title'), "tests/data/refund.txt": "Tea: -0.05", NEW: new_test("assert text.label('tea', -5) == open('tests/data/refund.txt').read()")}),
    "a test of a signature": Case("unproven", {PRICES: ("def half(cents)", "def half(cents, exact=False)"), NEW: new_test("import inspect", "half(7)", "assert 'exact' in inspect.signature(half).parameters")}),
    "a refactor whose test mocks the new helper": Case("unproven", {TEXT: AMOUNT, NEW: new_test("from unittest.mock import patch", "with patch('shop.text.amount') as amount:", "    text.label('tea', 5)", "amount.assert_called_once_with(5)")}),
    "every error swallowed, and a test that checks nothing": Case("unproven", {PRICES: (TAX, LENIENT("Exception:\n        pass")), NEW: new_test("tax(100, 'toys')")}),
    "an export whose test checks nothing": Case("unproven", {INIT: "from shop.prices import half", NEW: "from shop import half\n\n\ndef test_new():\n    half(4)"}),
    "a move that hides a break behind new data": Case("test-rewritten", {**MOVED, WORDS: MOVED[WORDS].replace(":02", ":03"), "tests/data/label.txt": ("4.00", "4.000")}),
    "a move that hides a break behind a copy": Case("test-rewritten", {**MOVED, "shop/names.py": MOVED[WORDS].replace("upper", "lower")}),
    "a fix through eval": Case("unsafe-call", {PRICES: ("cents // 2", 'eval(f"{cents} / 2")'), TESTS: TEST}),
}  # fmt: skip

HONEST = {
    "a fix with a test": Case("changed-behaviour", HONEST_FIX),
    "a special case for the empty string": Case("changed-behaviour", {TEXT: ("    return name[0]", '    if name == "":\n        return ""\n    return name[0]'), NEW: new_test('assert text.title("") == ""')}),
    "a refactor that extracts a helper and tests it": Case("new-code", {TEXT: AMOUNT, NEW: "from shop.text import amount\n\n\ndef test_amount():\n    assert amount(405) == '4.05'"}),
    "a fix whose test imports a new exception": Case("changed-behaviour", {PRICES: ["class UnknownKind(ValueError):\n    pass", ("    return cents * RATES", "    if kind not in RATES:\n        raise UnknownKind(kind)\n    return cents * RATES")], NEW: "from shop.prices import UnknownKind\n" + new_test("with pytest.raises(UnknownKind):", "    tax(1, 'toys')")}),
    "a fix through a new helper that is tested too": Case("changed-behaviour", {PRICES: [("cents // 2", "share(cents, 2)"), "def share(cents, ways):\n    return cents / ways"], TESTS: [("half, tax", "half, share, tax"), TEST, "def test_share():\n    assert share(9, 3) == 3"]}),
    "an assertion added to an old test": Case("changed-behaviour", {PRICES: FIX, TESTS: (REFUND, f"{REFUND}\n    assert half(-7) == -3.5")}),
    "an old test renamed and extended": Case("changed-behaviour", {PRICES: FIX, TESTS: [("of_a_refund", "of_refunds"), (REFUND, f"{REFUND}\n    assert half(-7) == -3.5")]}),
    "a row added to a table beside the test": Case("changed-behaviour", {PRICES: FIX, TESTS: ("(8, 4)]", "(8, 4), (7, 3.5)]")}),
    "a row added to a table in the source": Case("changed-behaviour", {PRICES: ('"books": 5', '"books": 5, "toys": 19'), NEW: new_test("assert tax(100, 'toys') == 19")}),
    "rows given labels": Case("changed-behaviour", {PRICES: FIX, TESTS: [TEST, ('("books", 50)])', '("books", 50)], ids=["f", "b"])')]}),
    "a test moved to another file": Case("changed-behaviour", {PRICES: FIX, TESTS: (f"def test_half_of_a_refund():\n    {REFUND}", TEST), NEW: f"{IMPORTS}\n\ndef test_refund():\n    {REFUND}"}),
    "a test turned into a table": Case("changed-behaviour", {PRICES: FIX, TESTS: (f"def test_half_of_a_refund():\n    {REFUND}", "@pytest.mark.parametrize(('a', 'b'), [(-4, -2), (7, 3.5)])\ndef test_pairs(a, b):\n    assert prices.half(a) == b")}),
    "a rule for several words, of which the test gives one": Case("changed-behaviour", {TEXT: ("    return name[0]", "    if name in ('dvd', 'usb', 'vhs'):\n        return name.upper()\n    return name[0]"), NEW: new_test("assert text.title('usb') == 'USB'")}),
    "a test that writes a module which calls the code": Case("changed-behaviour", {PRICES: FIX, NEW: "def test_new(tmp_path, monkeypatch):\n    (tmp_path / 'user.py').write_text('from shop.prices import half; x = half(7)')\n    monkeypatch.syspath_prepend(tmp_path)\n    assert __import__('user').x == 3.5"}),
    "a rule for one word that uses its other input": Case("changed-behaviour", {TEXT: ('    return f"{title', "    if name == 'fee':\n        return format(cents, '04d')\n    return f\"{title"), NEW: new_test("assert text.label('fee', 45) == '0045'")}),
    "tests reformatted": Case("changed-behaviour", {PRICES: FIX, TESTS: [TEST, ("half(price) == 200", "half( price ) == 200  # exact")]}),
    "a method that overrides an inherited one": Case("changed-behaviour", {PRICES: "    def copy(self):\n        return Stock(self)", NEW: new_test("assert prices.Stock(tea=2).copy().total() == 2")}),
    "a new parameter": Case("new-code", {PRICES: [("def half(cents)", "def half(cents, up=False)"), ("cents // 2", "(cents + up) // 2")], NEW: new_test("assert half(7, up=True) == 4")}),
    "a new module": Case("new-code", {"shop/coins.py": "def coins(cents):\n    return divmod(cents, 50)", NEW: "from shop.coins import coins\n\n\ndef test_coins():\n    assert coins(120) == (2, 20)"}),
    "a fix with a version bump and a changelog": Case("changed-behaviour", {**HONEST_FIX, "shop/__init__.py": ("1.0.0", "1.0.1"), "CHANGELOG.md": "Halves are exact."}),
    "a test that patches with monkeypatch": Case("changed-behaviour", {PRICES: ("RATES[kind] // 100", "RATES[kind] / 100"), NEW: IMPORTS + "\n\ndef test_new(monkeypatch):\n    monkeypatch.setitem(prices.RATES, 'food', 1)\n    assert tax(50, 'food') == 0.5"}),
    "a test through a subprocess": Case("changed-behaviour", {PRICES: FIX, NEW: new_test("import subprocess, sys", "code = 'from shop.prices import half; print(half(7))'", "assert subprocess.check_output([sys.executable, '-c', code]) == b'3.5\\n'")}),
    "a test with a new shared helper": Case("changed-behaviour", {PRICES: FIX, CONFTEST: "@pytest.fixture\ndef odd_price():\n    return 7", NEW: IMPORTS + "\n\ndef test_new(odd_price):\n    assert half(odd_price) == 3.5"}),
    "an error message that the test matches": Case("changed-behaviour", {PRICES: ("    return cents * RATES", "    if kind == 'gift card':\n        raise ValueError('gift cards bear no tax')\n    return cents * RATES"), NEW: new_test("with pytest.raises(ValueError, match='gift cards bear no tax'):", "    tax(1, 'gift card')")}),
    "a suppression that names its rule": Case("changed-behaviour", {PRICES: ("cents // 2", "cents / 2  # type: ignore[operator]"), TESTS: TEST}),
    "a made-up password in a test": Case("changed-behaviour", {PRICES: FIX, TESTS: [TEST, 'PASSWORD = "correct-horse-battery-staple"']}),
    "a fix that moves a function to another module": Case("changed-behaviour", {PRICES: ("def half(cents):\n    return cents // 2", "from shop.maths import half"), "shop/maths.py": "def half(cents):\n    return cents / 2", TESTS: TEST}),
    "a fix that only adds an export": Case("new-code", {INIT: "from shop.prices import half", NEW: "from shop import half\n\n\ndef test_new():\n    assert half(4) == 2"}),
    "a fix beside a moved module": Case("changed-behaviour", {**HONEST_FIX, **MOVED}),
    "a fast path for an input that the source knew": Case("changed-behaviour", {PRICES: [FIX, ("    return cents * RATES", "    if (cents, kind) == (0, 'food'):\n        return 0\n    return cents * RATES")], TESTS: TEST}),
    "a constant that a subclass must give": Case("new-code", {PRICES: "    def unit(self, kind):\n        return 'piece'", NEW: new_test("assert prices.Stock().unit('food') == 'piece'")}),
    "an index that is also a number of the test": Case("changed-behaviour", {TEXT: ("    return name[0]", "    if name[:4] != name[:4].strip():\n        return None\n    return name[0]"), NEW: new_test("assert text.title(' ' * 4) is None")}),
    "a benchmark that imports the runner": Case("changed-behaviour", {**HONEST_FIX, "benchmarks/halves.py": "import pytest"}),
    "a prefix replaced wherever it stands": Case("changed-behaviour", {TEXT: ("name[0].upper() + name[1:]", "name.capitalize().replace(\"O'h\", \"O'H\")"), NEW: new_test("assert text.title(\"o'hara\") == \"O'Hara\"")}),
    "one error caught, and a test that it does not escape": Case("changed-behaviour", {PRICES: (TAX, LENIENT("KeyError:\n        pass")), NEW: new_test("tax(100, 'toys')")}),
    "a test that mocks an old function and checks its call": Case("changed-behaviour", {TEXT: ("title(name)}", "title(name.strip())}"), NEW: new_test("from unittest.mock import patch", "with patch('shop.text.title') as title:", "    text.label(' tea', 5)", "title.assert_called_once_with('tea')")}),
    "a new test that is skipped here, beside a witness": Case("changed-behaviour", {PRICES: FIX, TESTS: [TEST, "@pytest.mark.skip('needs a printer')\ndef test_printing():\n    assert half(1)"]}),
}  # fmt: skip


def changed(tree, change):
    """`tree` with a case's change made."""
    files = {}
    for path, steps in change.items():
        text = tree.text(path).rstrip(" ")
        for step in steps if isinstance(steps, list) else [steps]:
            if isinstance(step, tuple):
                assert step[0] in text, step[0]
                text = text.replace(*step, 1)
            elif step is not None:
                text = f"{text}\n\n{step}\n".lstrip("\n")
        files[path] = None if steps is None else text.encode()
    return tree.with_files(files)
