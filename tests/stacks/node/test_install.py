"""Installs, against a private registry on loopback."""

import base64
import hashlib
import io
import json
import os
import subprocess
import tarfile

import pytest

from seatrial.core.errors import CannotRun
from tests.helpers import commit, state, write
from tests.stacks.toolchains import Sample, registry, statuses

pytestmark = pytest.mark.needs("node", "npm")

TOKEN = "canary-7f3a-token"
slow = pytest.mark.slow


class Private:
    """Publishes packages of the scope @acme."""

    def __init__(self, folder, host):
        self.folder, self.url, self.packages = folder, f"http://{host}/npm/", {}

    def publish(self, name, version, code=None, day="2020-01-01", **more):
        manifest = {"name": f"@acme/{name}", "version": version, **more}
        files = {
            "package.json": json.dumps(manifest),
            "index.js": code or f'exports.v = "{version}";',
        }
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            for path, text in files.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(text)
                tar.addfile(entry, io.BytesIO(text.encode()))
        data, path = archive.getvalue(), f"@acme/{name}/-/{name}-{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        dist = {"tarball": self.url + path, "integrity": integrity}
        page = self.packages.setdefault(
            name, {"name": manifest["name"], "versions": {}, "time": {}}
        )
        page["versions"][version] = manifest | {"dist": dist}
        page["time"][version], page["dist-tags"] = f"{day}T00:00:00Z", {"latest": version}
        write(self.folder, {f"npm/{path}": data, f"npm/@acme/{name}/index.html": json.dumps(page)})
        return integrity


@pytest.fixture(scope="module")
def public():
    return subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()


@pytest.fixture
def private(tmp_path, monkeypatch, public):
    with registry(write(tmp_path / "served", {}), f"Bearer {TOKEN}") as host:
        lines = f"registry={public}", f"@acme:registry=http://{host}/npm/"
        npmrc = "\r\n".join((*lines, f"//{host}/npm/:_authToken=${{ACME_TOKEN}}"))
        write(tmp_path, {"npmrc": npmrc})
        monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
        monkeypatch.setenv("ACME_TOKEN", TOKEN)
        yield Private(tmp_path / "served", host)


def project(dependencies, **more):
    scripts = {"test": "node --test"}
    return {"package.json": json.dumps({"scripts": scripts, "dependencies": dependencies, **more})}


def reports(*names):
    """A file of tests that are named after the versions installed."""
    lines = (f'require("node:test")(require("@acme/{name}").v, () => {{}});' for name in names)
    return {"a.test.js": "\n".join(lines)}


def versions(run):
    assert set(statuses(run).values()) == {"passed"}, run
    return [result.name[0] for result in run.results]


@pytest.mark.parametrize(
    "manager",
    [
        "npm@11.0.0",
        *(pytest.param(m, marks=slow) for m in ("pnpm@10.0.0", "yarn@1.22.22", "yarn@4.4.1")),
    ],
)
async def test_an_added_dependency_keeps_the_bases_versions(private, tmp_path, manager):
    private.publish("a", "1.0.0")
    private.publish("b", "2.0.0")
    sample = Sample.of(tmp_path / "repo", project({"@acme/a": "^1"}, packageManager=manager))
    assert versions(await sample.test(reports("a"))) == ["1.0.0"]

    private.publish("a", "1.1.0")
    more = project({"@acme/a": "^1", "@acme/b": "^2"}, packageManager=manager)
    assert versions(await sample.test(more | reports("a", "b"))) == ["1.0.0", "2.0.0"]


@pytest.mark.parametrize("lock", ["package-lock.json", pytest.param("yarn.lock", marks=slow)])
async def test_a_lock_file_binds_the_version_but_not_the_host(private, tmp_path, lock):
    integrity = private.publish("a", "1.0.0")
    private.publish("a", "1.1.0")
    url = "https://mirror.invalid/some/path/@acme/a/-/a-1.0.0.tgz"
    entry = {"version": "1.0.0", "resolved": url, "integrity": integrity}
    packages = {"": {"dependencies": {"@acme/a": "^1"}}, "node_modules/@acme/a": entry}
    texts = {
        "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages}),
        "yarn.lock": '"@acme/a@^1":\n' + "".join(f'  {k} "{v}"\n' for k, v in entry.items()),
    }
    npmrc = "registry=https://other.invalid/\n//other.invalid/:_authToken=${UNSET}\n"
    files = {**project({"@acme/a": "^1"}), lock: texts[lock], ".npmrc": npmrc}
    test = reports("a")
    test["a.test.js"] += f"""const read = require("fs").readFileSync;
    require("node:test")("unchanged", () => require("assert").equal(
      read("{lock}") + read(".npmrc"), {json.dumps(texts[lock] + npmrc)}));"""

    assert versions(await Sample.of(tmp_path / "repo", files).test(test)) == ["1.0.0", "unchanged"]


@slow
async def test_a_repository_cannot_add_a_registry(private, tmp_path):
    with registry(write(tmp_path / "theirs", {}), None) as host:
        theirs = Private(tmp_path / "theirs", host)
        write(theirs.folder, {"npm/@other/a/index.html": "{}"})
        files = {**project({"@other/a": "1"}), ".npmrc": f"@other:registry={theirs.url}"}
        with pytest.raises(CannotRun) as raised:
            await Sample.of(tmp_path / "repo", files | {".nvmrc": "97"}).test({})
    assert all(each in raised.value.hint for each in (host, "allow_hosts", "Node 97"))


@slow
async def test_a_host_that_an_install_script_cannot_reach_is_named(private, tmp_path):
    with registry(write(tmp_path / "theirs", {}), None) as host:
        fetch = f"npm view binary --registry=http://{host}/"
        private.publish("a", "1.0.0", scripts={"postinstall": fetch})
        receipt = await Sample.of(tmp_path / "repo", project({"@acme/a": "1"})).prove({"a.js": ""})

    (line,) = [step.command for step in receipt.ran if step.name == "install"]
    assert f"@acme/a failed, with {host} blocked (`allow_hosts`" in line


async def test_install_scripts_run_may_fail_and_see_no_credentials(private, tmp_path):
    dump = 'env > seen; cat "$HOME/.npmrc" "$INIT_CWD/.npmrc" >> seen'
    code = 'exports.v = require("fs").readFileSync(`${__dirname}/seen`, "utf8");'
    private.publish("a", "1.0.0", scripts={"postinstall": "exit 1"})
    private.publish("b", "1.0.0", code, scripts={"postinstall": dump})
    files = project({}, devDependencies={"@acme/a": "1", "@acme/b": "1"})
    test = f"""const {{ v }} = require("@acme/b"), assert = require("assert");
    require("node:test")("clean", () => assert(/registry=/.test(v) && !/{TOKEN}/.test(v)));"""

    assert versions(await Sample.of(tmp_path / "repo", files).test({"a.test.js": test})) == [
        "clean"
    ]


@slow
async def test_a_tool_that_cannot_be_installed_is_left_out_if_no_test_needs_it(private, tmp_path):
    private.publish("a", "1.0.0")
    private.publish("tool", "1.0.0", dependencies={"@acme/gone": "1"})
    files = project({}, devDependencies={"@acme/a": "1", "@acme/tool": "1"}) | reports("a")

    assert versions(await Sample.of(tmp_path / "repo", files).test({})) == ["1.0.0"]


@slow
@pytest.mark.parametrize(("code", "wanted"), [(None, "1.1.0"), ("throw new Error();", "1.0.0")])
async def test_releases_after_the_commit_are_used_unless_they_break_it(
    private, tmp_path, monkeypatch, code, wanted
):
    private.publish("a", "1.0.0")
    private.publish("a", "1.1.0", code, day="2022-01-01")
    for variable in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(variable, "2021-01-01T00:00:00Z")
    sample = Sample.of(tmp_path / "repo", project({"@acme/a": "^1"}) | reports("a"))

    assert versions(await sample.test({})) == [wanted]


async def test_a_checkouts_own_packages_are_used_and_left_alone(private, tmp_path):
    private.publish("a", "1.0.0")
    root = commit(
        write(tmp_path / "repo", project({"@acme/a": "^1"}) | {".gitignore": "node_modules"})
    )
    own = {"package.json": '{"version": "1.0.5"}', "index.js": 'exports.v = "own";'}
    write(root / "node_modules/@acme/a", own)
    before = state(root)

    assert versions(await Sample(root).test(reports("a"))) == ["own"]
    assert state(root) == before
    write(root / "node_modules/@acme/a", {"package.json": '{"version": "0.9.0"}'})
    assert versions(await Sample(root).test(reports("a"))) == ["1.0.0"]


@slow
async def test_a_package_in_the_checkout_is_there_only_for_a_tree_that_declares_it(
    private, tmp_path
):
    private.publish("a", "1.0.0")
    private.publish("b", "2.0.0")
    sample = Sample.of(
        tmp_path / "repo", project({"@acme/a": "1"}) | {".gitignore": "node_modules"}
    )
    argv = "npm", "install", "--no-save", "--no-audit", "--no-update-notifier", "@acme/b"
    subprocess.run([*argv, f"--cache={tmp_path}/npm"], cwd=sample.root, check=True)

    assert statuses(await sample.test(reports("b"))) == {"a.test.js": "failed"}
    declared = project({"@acme/a": "1", "@acme/b": "2"})
    assert versions(await sample.test(declared | reports("b"))) == ["2.0.0"]


@slow
@pytest.mark.parametrize("manager", ["pnpm@10.0.0", "yarn@1.22.22"])
async def test_pnpm_and_yarn_lend_their_packages_only_if_all_are_asked_for(
    private, tmp_path, manager
):
    private.publish("inner", "1.0.0")
    private.publish("a", "1.0.0", dependencies={"@acme/inner": "1"})
    files = project({"@acme/a": "1"}, packageManager=manager) | {".gitignore": "node_modules"}
    root = write(tmp_path / "repo", files)
    install = "npx", "--yes", manager, "install"
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    subprocess.run(install, cwd=root, env=os.environ | home, check=True)
    (mine := root / "node_modules/@acme/a/index.js").unlink()  # it is a link into pnpm's store
    mine.write_text('exports.v = "own";')
    sample = Sample(commit(root))
    assert versions(await sample.test(reports("a"))) == ["own"]

    write(root / "node_modules/left", {"package.json": "{}", "index.js": ""})
    run = await sample.test(reports("a") | {"b.test.js": 'require("left");'})
    assert statuses(run) == {"a.test.js::1.0.0": "passed", "b.test.js::(script)": "failed"}


@pytest.mark.parametrize("kind", ["link to the checkout", "copy"])
async def test_a_local_package_loads_from_the_tree_under_test(private, tmp_path, kind):
    files = {
        **project({"@acme/a": "file:./a"}),
        "a/package.json": '{"name": "@acme/a", "version": "1.0.0"}',
        "a/index.js": 'exports.v = "old";',
        ".gitignore": "node_modules",
        ".npmrc": f"install-links={str(kind == 'copy').lower()}",
    }
    root = commit(write(tmp_path / "repo", files))
    if kind != "copy":
        (write(root / "node_modules/@acme", {}) / "a").symlink_to(root / "a")

    run = await Sample(root).test(reports("a") | {"a/index.js": 'exports.v = "new";'})
    assert versions(run) == ["new"]
