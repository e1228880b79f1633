// A person must still press the button, so a link preview that runs scripts uses nothing up.
function offer() {
  if (!location.hash.match(/^#[\w-]{43}$/)) return;
  document.querySelector("[name=link]").value = location.hash;
  for (const each of document.querySelectorAll("[data-without-link]")) each.hidden = true;
  document.querySelector("details")?.setAttribute("open", "");
  const button = document.querySelector("#use-link");
  button.classList.add("primary");
  button.focus();
}

offer();
addEventListener("hashchange", offer);
