import json

import pytest

from seatrial.stacks.node.packages import Layout, Package
from seatrial.stacks.node.runners import plain_words
from seatrial.stacks.node.stack import Node
from seatrial.stacks.node.suites import package_plan
from tests.stacks.toolchains import tree_of


def plan_of(scripts):
    members = tuple(
        Package(f"packages/{name}", {"name": f"@x/{name}", "scripts": {"test": f"jest {name}"}})
        for name in "ab"
    )
    scripts = {"test": scripts} if isinstance(scripts, str) else scripts
    root = Package("", {"scripts": scripts, "devDependencies": {"vitest": "*", "jest": "*"}})
    return package_plan(Layout(root, members), root)


@pytest.mark.parametrize(
    ("scripts", "wanted"),
    [
        ("vitest", ["vitest run"]),
        ("vitest watch -u --dir run --bail 1 --coverage.enabled", ["vitest run --dir run"]),
        ("pnpm exec vitest --project a", ["vitest run --project a"]),
        ("vitest --changed main --coverage.thresholds.lines 90 src", ["vitest run src"]),
        ("vitest --changed --dir a --coverage.reportsDirectory out", ["vitest run --dir a"]),
        ("jest --reporters default jest-junit --coverageReporters text lcov -i a", ["jest -i a"]),
        ("jest --coverageDirectory=out a --onlyFailures", ["jest a"]),
        ("node --test --test-reporter=spec test/", ["node --test test/"]),
        ("yarn jest -b 2 --coverage src --ci", ["jest src"]),
        ("cross-env A='b c' jest || true", ["A='b c' jest"]),
        ("export TZ=UTC && jest > out.txt 2>&1", ["TZ=UTC jest"]),
        (
            "node --experimental-vm-modules node_modules/jest/bin/jest.js --watch",
            ["node --experimental-vm-modules node_modules/jest/bin/jest.js"],
        ),
        ("react-scripts test --watchAll=false", ["react-scripts test"]),
        ("istanbul cover _mocha -- -R spec test/*.js", ["mocha test/*.js"]),
        ("nyc -r lcov --require esm mocha -b", ["NODE_OPTIONS='--require esm' mocha"]),
        ("standard && tape 'test/**/*.js' | tap-spec && npm audit", ["tape 'test/**/*.js'"]),
        (
            "c8 --100 node --import tsx --test --test-reporter spec a.test.ts",
            ["node --import tsx --test a.test.ts"],
        ),
        ({"test": "npm run unit -- a.js", "unit": "mocha"}, ["mocha a.js"]),
        ({"test": "run-s lint t:*", "t:a": "jest a", "t:b": "jest b"}, ["jest a", "jest b"]),
        ({"test": 'concurrently "npm:unit" "tsc"', "unit": "jest"}, ["jest"]),
        ({"test": "npm test && jest"}, ["jest"]),
        ({"test": "eslint .", "test:unit": "jest"}, ["jest"]),
        ("pnpm -r test", ["jest a", "jest b"]),
        ("pnpm --filter ./packages/b run test", ["jest b"]),
        ("npm test --workspaces --if-present", ["jest a", "jest b"]),
        ("npm run test -w @x/a", ["jest a"]),
        ("yarn workspace @x/b test", ["jest b"]),
        ("yarn workspaces foreach -A run test", ["jest a", "jest b"]),
        ("turbo run test", ["jest a", "jest b"]),
        ("cd packages/a && npm t", ["jest a"]),
    ],
)
def test_scripts_come_down_to_their_runners(scripts, wanted):
    suites = plan_of(scripts).suites
    assert [" ".join((*each.step.variables, *plain_words(each))) for each in suites] == wanted


def test_what_prepares_is_kept_and_what_judges_is_dropped():
    plan = plan_of(
        {
            "pretest": "npm run lint && tsc --noEmit && npm run build",
            "lint": "some-checker .",
            "build": "rimraf dist && tsc",
            "test": "node scripts/generate.js && jest && node scripts/upload.js",
        }
    )
    assert [step.line for step in plan.before] == ["rimraf dist", "tsc", "node scripts/generate.js"]


def test_an_unknown_runner_is_run_for_its_exit_code():
    plan = plan_of("xo && ava && tsd")
    assert (plan.suites, [step.line for step in plan.opaque]) == ((), ["ava"])


@pytest.mark.parametrize(
    ("script", "declared", "runners"),
    [
        ("team-scripts test", ["@team/team-scripts", "vitest"], ["vitest"]),
        ("team-scripts test", ["@team/team-scripts"], []),
        ("./test.sh", ["vitest"], []),
        ("gulp test", ["gulp", "mocha"], []),
        ("ava", ["ava", "jest"], []),
    ],
)
def test_a_tool_that_wraps_the_declared_runner_gives_way_to_it(script, declared, runners):
    root = Package(
        "", {"scripts": {"test": script}, "devDependencies": dict.fromkeys(declared, "*")}
    )
    plan = package_plan(Layout(root, ()), root)
    assert ([suite.runner for suite in plan.suites], bool(plan.opaque)) == (runners, not runners)


async def test_a_workspace_is_one_project_and_samples_are_none(checkout, opened):
    tested = json.dumps({"scripts": {"test": "jest"}})
    files = {
        "package.json": '{"devDependencies": {"prettier": "*"}}',
        "web/package.json": b"\xef\xbb\xbf{}\r\n",
        "web/pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n  - '!packages/apart'\n",
        "web/packages/a/package.json": tested,
        "web/packages/apart/package.json": tested,
        "web/examples/a/package.json": tested,
        "web/test/fixtures/package.json": tested,
        "web/packages/a/index.js": "",
    }
    tree = await tree_of(checkout(files), opened)

    assert [stack.folder for stack in Node.detect(tree)] == ["web", "web/packages/apart"]
