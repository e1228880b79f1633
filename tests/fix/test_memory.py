from seatrial.fix.job import Job, Outcome, Start
from seatrial.fix.memory import Memory, recall
from seatrial.repo.change import Change


def job(report, patch):
    start = Start("origin", "", "main", "commit", "tree", False, b"")
    return Job(report, start, outcome=Outcome("fixed", "", patch=patch))


def test_the_most_similar_diffs_are_recalled_and_never_a_wrong_one():
    memory, wrong = Memory("origin"), job("The invoice total is off by a cent", b"+mistaken")
    memory.accept(job("The invoice total ignores tax", b"+taxed"))
    memory.accept(job("Login fails with no email", b"+emailed"))
    memory.accept(wrong)
    memory.rate(wrong, correct=False)
    memory.accept(wrong)
    text = recall(memory.lessons(), "The invoice total is off by a cent")
    assert "+taxed" in text and "+mistaken" not in text and "+emailed" not in text
    assert not Memory("another").lessons()
    memory.clear()
    assert recall(memory.lessons(), "invoice") == ""


async def test_a_fix_that_was_merged_is_noticed_and_stays_forgotten_once_cleared(root, opened):
    before = (await (await opened(root)).working_tree()).tree
    after = before.with_files({"maths.py": before.read("maths.py").replace(b"//", b"/ \xf6")})
    after = after.with_files({"a picture.png": b"\0"})
    memory, jobs = Memory("origin"), [job("Halve", Change(before, after).patch)]
    memory.notice(before, jobs)
    assert not memory.lessons()
    memory.notice(after.with_files({"later.py": b""}), jobs)
    assert [each.run for each in memory.lessons()] == [jobs[0].id]
    memory.clear()
    memory.notice(after, jobs)
    assert not memory.lessons()
