"""Running a step as its package manager would, without starting one."""

import posixpath

from seatrial.core.process import Completed
from seatrial.stacks.folders import upwards
from seatrial.stacks.node.packages import Package, packages
from seatrial.stacks.node.scripts import Step
from seatrial.stacks.workspace import Workspace


def script_variables(workspace: Workspace, step: Step) -> dict[str, str]:
    root, known = workspace.lease.workspace, packages(workspace.tree)
    folders = list(upwards(step.folder))
    bins = [posixpath.join(root, folder, "node_modules/.bin") for folder in folders]
    package = next((known[each] for each in folders if each in known), Package("", {}))
    return {
        "PATH": ":".join((*bins, workspace.env.get("PATH", workspace.lease.path))),
        "INIT_CWD": posixpath.join(root, workspace.folder).rstrip("/"),
        "npm_lifecycle_event": step.scripts[-1] if step.scripts else "test",
        "npm_package_name": package.name,
        "npm_package_version": str(package.data.get("version", "")),
        **{f"npm_package_config_{key}": value for key, value in package.table("config").items()},
    }


async def run_step(workspace: Workspace, step: Step, timeout: float | None = None) -> Completed:
    env = script_variables(workspace, step)
    return await workspace.run(["sh", "-c", step.line], cwd=step.folder, env=env, timeout=timeout)
