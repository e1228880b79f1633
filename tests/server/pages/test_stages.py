from seatrial.server.pages.stages import MOST_ENTRIES, Entry, stages
from seatrial.server.tasks.tables import Log, Task


def after(status, *rows, mode="preview"):
    logs = [Log(step=step, status=how, output=output, seconds=0) for step, how, output in rows]
    return stages(Task(task_type="drift", status=status, mode=mode), logs)


def course(found):
    return " ".join(f"{each.step}:{each.status}" for each in found.course)


def test_overlapping_work_is_listed_once_in_the_order_that_it_began():
    found = after(
        "running",
        ("clone", "started", "shop"),
        ("scan", "started", ""),
        ("scan", "note", "a.py"),
        ("clone", "done", ""),
        mode="pr",
    )
    assert found.entries == [
        Entry("clone", "done", "shop"),
        Entry("scan", "started"),
        Entry("scan", "note", "a.py"),
    ]
    assert course(found) == "clone:done scan:started contracts:ahead prove:ahead publish:ahead"


def test_an_ended_task_has_nothing_in_progress_and_a_failure_never_ends_on_a_tick():
    rows = ("clone", "done", ""), ("scan", "started", "")
    assert course(after("cancelled", *rows)) == "clone:done scan:cancelled task:cancelled"
    assert course(after("failed", rows[0])) == "clone:done task:failed"


def test_what_a_dead_worker_began_is_not_in_progress():
    rows = ("clone", "started", ""), ("worker", "done", ""), ("clone", "started", "")
    assert [each.status for each in after("running", *rows).entries] == [
        "cancelled",
        "done",
        "started",
    ]


def test_a_long_log_keeps_its_end():
    found = after("done", *[("scan", "note", str(n)) for n in range(MOST_ENTRIES + 7)])
    assert (found.earlier, found.entries[0].output) == (7, "7")
