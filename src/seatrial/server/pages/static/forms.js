// Comforts for every page. Each form works without them.

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
  // The answer may be a download, or the person may stop the page from loading.
  setTimeout(() => (form.ariaBusy = null), 3000);
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

// Browsers offer the clipboard only over HTTPS and on loopback.
document.documentElement.classList.toggle("copies", Boolean(navigator.clipboard));
