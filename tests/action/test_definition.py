import re
import shutil
import subprocess

import pytest
import yaml

from tests.action.runner import ACTION, ROOT
from tests.helpers import commit, write

PAGE = (ROOT / "docs/action.md").read_text()
EXAMPLES = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


def actionlint(folder, workflows):
    files = {f".github/workflows/{n}.yml": text.encode() for n, text in enumerate(workflows)}
    shutil.copy(ROOT / "action.yml", folder)
    commit(write(folder, files))
    return subprocess.run(["actionlint"], cwd=folder, capture_output=True, text=True)


@pytest.mark.needs("actionlint")
def test_actionlint_passes_the_action_its_steps_and_the_examples(tmp_path):
    examples = [each.replace("your-org/seatrial@main", "./") for each in EXAMPLES]
    # It checks the expressions and scripts of steps only in a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    steps = yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    done = actionlint(tmp_path, [*examples, steps])
    assert (len(examples), done.returncode) == (3, 0), done.stdout

    done = actionlint(tmp_path, [examples[0].replace("report-only", "report")])
    assert 'input "report" is not defined' in done.stdout


def test_no_expression_is_spliced_into_a_script():
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])


def test_the_page_lists_every_input_and_output():
    section = PAGE.partition("## Inputs and outputs")[2]
    listed = re.findall(r"^\| `(.*?)`", section, re.MULTILINE)
    assert listed == [*ACTION["inputs"], *ACTION["outputs"]]
