// On a live page, a form with `data-instant` is applied as the reader types, without leaving the page.

const TYPING_PAUSE_MS = 150;
let latestFilterRequest = 0;

async function applyFilters(form) {
  const request = ++latestFilterRequest;
  await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
  if (request !== latestFilterRequest) return;
  const address = new URL(location.pathname, location.origin);
  for (const [name, value] of new FormData(form)) if (value) address.searchParams.set(name, value);
  history.replaceState(null, "", address);
  const response = await fetch(address, {cache: "no-store"}).catch(() => null);
  const text = response?.ok && await response.text();
  if (text && request === latestFilterRequest) showVersion(new DOMParser().parseFromString(text, "text/html"));
}

document.addEventListener("input", (event) => {
  if (event.target.form?.hasAttribute("data-instant")) applyFilters(event.target.form);
});
