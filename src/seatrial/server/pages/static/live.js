// Keeps a page up to date. The server renders everything; this only knows when to ask again.

const find = (selector) => document.querySelector(selector);
const pause = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));
const inTouch = (yes) => (find("#adrift").hidden = yes);

/** Replaces the elements with these ids by those at `url`. False if it could not be had. */
async function swap(url, ...ids) {
  const response = await fetch(url).catch(() => null);
  if (response?.redirected || response?.status === 404) location.replace(url.replace("/stages", ""));
  const text = response?.ok && !response.redirected && (await response.text().catch(() => ""));
  inTouch(Boolean(text));
  if (!text) return false;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  for (const id of ids) {
    const [old, next] = [document, fresh].map((each) => each.getElementById(id));
    const focused = old.contains(document.activeElement) && document.activeElement;
    if (!next) return location.replace(url);
    if (old.isEqualNode(next)) continue;
    old.replaceWith(next);
    if (focused) (document.getElementById(focused.id) ?? find("main")).focus({ preventScroll: true });
  }
  return true;
}

/** Follows the task on the page until it ends. */
async function follow() {
  const announcer = Object.assign(document.createElement("p"), { className: "unseen", ariaLive: "polite" });
  document.body.append(announcer);
  for (let shown; (shown = find("[data-task]")); ) {
    if (!(await changeOfStatus(shown.dataset))) continue;
    if (await swap(`/tasks/${shown.dataset.task}`, "main")) announcer.textContent = find("#verdict").textContent;
    else await pause(3);
  }
}

/** Redraws the stages as they go by. True once the rest of the page may be out of date. */
async function changeOfStatus({ task, status, lastLog }) {
  // A browser has six connections for a site, so a tab out of sight holds none.
  while (document.hidden) await pause(0.5);
  const stream = new EventSource(`/v1/tasks/${task}/logs/stream`);
  let [drawn, heard, changed] = [Number(lastLog), 0, false];
  stream.addEventListener("open", () => inTouch(true));
  stream.addEventListener("error", () => inTouch(changed)); // an ended task's stream closes too
  stream.addEventListener("log", (event) => {
    heard = Number(event.lastEventId);
    // It may have gone on to the next approval, and back to the same status, between two ticks.
    changed ||= heard > lastLog && JSON.parse(event.data).step === "approval";
  });
  stream.addEventListener("state", (event) => (changed ||= JSON.parse(event.data).status !== status));
  while (!changed && !document.hidden && stream.readyState !== EventSource.CLOSED) {
    const latest = heard;
    if (latest > drawn && (await swap(`/tasks/${task}/stages`, "course", "entries"))) drawn = latest;
    await pause(0.25);
  }
  const refused = stream.readyState === EventSource.CLOSED;
  stream.close();
  if (refused) await pause(3);
  return changed || refused;
}

/** Counts from what the server said was left, as the two clocks need not agree. */
function countDown() {
  const timer = find("[data-seconds]");
  if (!timer) return;
  timer.deadline ??= Date.now() + timer.dataset.seconds * 1000;
  const left = Math.max(0, Math.round((timer.deadline - Date.now()) / 1000));
  timer.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
}

async function refreshList() {
  while (find("[data-refresh]")) {
    await pause(3);
    if (!document.hidden) await swap(location.href, "list");
  }
}

setInterval(countDown, 250);
follow();
refreshList();
