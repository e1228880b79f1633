"""npm, pnpm and the two Yarns: which one a project uses, and how each is called."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from seatrial.repo.tree import Tree
from seatrial.stacks.folders import join, within
from seatrial.stacks.node.packages import SECTIONS, Layout, Package, read_yaml, table

LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs")
_INSTALL_KEYS = (
    *(*SECTIONS, "name", "bin", "workspaces", "overrides", "resolutions", "pnpm", "volta"),
    *("packageManager", "engines", "devEngines", "peerDependenciesMeta", "dependenciesMeta"),
)
_REMOTE = re.compile(r"git|https?:|bitbucket:|gist:|\w[\w.-]*/[\w.-]+(#|$)")
_CONFIG_OR_CODE = re.compile(r"\.[cm]?[jt]sx?$|rc(\.\w+)?$|\.opts$|config\.json$")
_PLUG_IN = re.compile(r"types|babel|swc|eslint|standard|jest|vite|mocha|tape|dom$|^ts")
_NATIVE = re.compile(r"\.(gypi?|[ch](c|h|pp|xx)?)$")
_PNPM_BY_LOCK = {"5": "7", "6": "8"}
_YARN_BY_LOCK = {"4": "2", "5": "3", "6": "3"}


@dataclass(frozen=True)
class Manager:
    name: str
    package: str
    """Where the registry has it; "" for the npm that comes with Node."""
    install: str
    """Runs no scripts, so that one which needs the network cannot fail it."""


def manager(tree: Tree, layout: Layout) -> Manager:
    root = layout.root
    declared = table(table(root.data.get("devEngines")).get("packageManager"))
    named = f"{declared.get('name', '')}@{declared.get('version', '')}"
    name, _, version = str(root.data.get("packageManager", named)).partition("+")[0].partition("@")
    pnpm, yarn = (tree.text(root.path(each))[:500] for each in ("pnpm-lock.yaml", "yarn.lock"))
    is_npm = name == "npm" or (not name and root.path("package-lock.json") in tree)
    specs = [spec for package in layout.all for spec in package.dependencies.values()]
    if name == "yarn" or (yarn and not name and not is_npm and not pnpm):
        berry = re.search(r"__metadata:\s+version: (\d+)", yarn)
        version = version or (_YARN_BY_LOCK.get(berry[1], "4") if berry else "1")
        if re.match(r"\D*[01]\b", version):
            flags = "--ignore-scripts --ignore-engines --non-interactive --production=false"
            return Manager("yarn", f"yarn@{version}", f"yarn install {flags}")
        skip = "--skip-builds" if version.startswith("2") else "--mode=skip-build"
        return Manager("yarn", f"@yarnpkg/cli-dist@{version}", f"yarn install {skip}")
    only_pnpm = any(spec.startswith(("workspace:", "catalog:")) for spec in specs)
    if name == "pnpm" or (not is_npm and (pnpm or only_pnpm or root.path(_SETTINGS[3]) in tree)):
        format = "".join(re.findall(r"lockfileVersion: '?(\d+)", pnpm)[:1])
        version = (version if name == "pnpm" else "") or _PNPM_BY_LOCK.get(format, "10")
        flags = "--ignore-scripts --no-frozen-lockfile --config.confirm-modules-purge=false"
        return Manager("pnpm", f"pnpm@{version}", f"pnpm install {flags}")
    return Manager("npm", "", "npm install --ignore-scripts --include=dev")


def is_locked(tree: Tree, layout: Layout) -> bool:
    return any(layout.root.path(name) in tree for name in LOCKS)


def dispensable(tree: Tree, package: Package, commands: str) -> list[str]:
    """Development tools that come from outside a registry, or that no code or command names."""
    paths = (p for p in tree.files if within(p, package.folder) and _CONFIG_OR_CODE.search(p))
    settings = {
        key: value for key, value in package.data.items() if key not in (*SECTIONS, "scripts")
    }
    text = "\n".join((commands, json.dumps(settings), *map(tree.text, paths)))
    return [
        name
        for name, spec in package.table("devDependencies").items()
        if _REMOTE.match(spec)
        or not (_PLUG_IN.search(name) or re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text))
    ]


def manifests(tree: Tree, layout: Layout) -> dict[str, bytes]:
    root = layout.root
    paths = {root.path(name) for name in (*LOCKS, *_SETTINGS)}
    # What install scripts most often read, and archives that are installed from the tree.
    read = re.compile(
        r"(^|/)(patches/.*\.(patch|diff)|\.yarn/(releases|plugins)/.*)$|\.(prisma|tgz)$"
    )
    paths |= {path for path in tree.files if within(path, root.folder) and read.search(path)}
    if any(package.path("binding.gyp") in tree for package in layout.all):
        paths |= {path for path in tree.files if within(path, root.folder) and _NATIVE.search(path)}
    found = {path: entry.blob.encode() for path in paths if (entry := tree.entry(path))}
    for package in layout.all:
        path = package.path("package.json")
        keys = (*_INSTALL_KEYS, "version") if package in layout.members else _INSTALL_KEYS
        values = [*map(package.data.get, keys), package.scripts.get("postinstall")]
        found[path] = json.dumps(values).encode() if package.data else tree.read(path)
    return found


def local_folders(layout: Layout) -> dict[str, str]:
    """The folders that are installed by their path, by package name."""
    return {
        name: join(package.folder, match[2])
        for package in layout.all
        for name, spec in package.dependencies.items()
        if (match := re.fullmatch(r"(file:|link:|portal:|(?=\.))(.*)(?<!\.tgz)", spec))
    }


def berry_settings(own: bytes, default: str, scoped: Mapping[str, str]) -> bytes:
    """A project's .yarnrc.yml, with our addresses in place of its registries and credentials."""
    ours = re.compile(r"npm(Registr|Auth|Always)|https?Proxy|.*[cC]aFilePath|enableNetwork")
    config = {key: value for key, value in read_yaml(own).items() if not ours.match(key)}
    named = {
        k: table(v).get("npmRegistryServer") for k, v in table(config.get("npmScopes")).items()
    }
    servers = named | {scope.lstrip("@"): url for scope, url in scoped.items()}
    config["npmScopes"] = {k: {"npmRegistryServer": v or default} for k, v in servers.items()}
    config |= {"npmRegistryServer": default, "unsafeHttpWhitelist": ["127.0.0.1", "localhost"]}
    return json.dumps(config, default=str).encode()
