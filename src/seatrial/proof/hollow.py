"""Tests that fail without the change and pass with it, and still ask nothing of its behaviour."""

import re

from seatrial.proof.catalog import ASSERTS, Written
from seatrial.proof.code import Code
from seatrial.repo import syntax

_NO_ERROR = re.compile(
    r"assert \. doesNot(?:Throw|Reject)|expect (?=\([^;]*\. not \. toThrow\w* \( \))"
)
_SWALLOWS = re.compile(
    r"except (?:(?:Base)?Exception (?:as \w+ )?)?: (?:pass|return(?: None)?) }"
    r"|suppress \( (?:Base)?Exception \)|catch (?:\( [^()]* \) )?{ (?:return (?:; )?)?}"
)
_MOCKS = re.compile(
    r"""\b(?:patch(?: \. object)?|setattr|spy|spyOn|stub|method) \( [^()]*?(\w+)["'`] [,)]"""
)
_ABOUT_CALLS = re.compile(r"called|call_?(?:count|args)|(?:\b|_)calls?\b", re.IGNORECASE)
_GIVES_AN_ANSWER = re.compile(
    r"return_value|side_effect|lambda|mock(?:Re|Implementation)|\.(?:returns|resolves|throws)\b"
)


def hollow(code: Code, test: Written | None) -> str:
    """Why a test shows nothing, if its text tells."""
    if test and _swallows_more(code) and not ASSERTS.search(_NO_ERROR.sub("", test.body)):
        return "checks no result, and the change only swallows every error"
    if test and _only_watches_new_functions(code, test):
        return "mocks a new function and checks only that it is called"
    return ""


def _swallows_more(code: Code) -> bool:
    def handlers(function: syntax.Definition | None) -> int:
        return len(_SWALLOWS.findall(syntax.essence(function.node))) if function else 0

    return bool(code.functions) and all(handlers(e.new) > handlers(e.old) for e in code.functions)


def _only_watches_new_functions(code: Code, test: Written) -> bool:
    mocked = set(_MOCKS.findall(syntax.essence(test.definition.node)))
    new = {each.new.name[-1] for each in code.functions if each.old is None}
    asserting = list(filter(ASSERTS.search, test.definition.body.text().splitlines()))
    watches = mocked and mocked <= new and not _GIVES_AN_ANSWER.search(test.text)
    return bool(watches and asserting) and all(map(_ABOUT_CALLS.search, asserting))
