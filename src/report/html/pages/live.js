// Keeps a live page up to date. It asks for its own address again, and changes only what the server has changed.
// Whatever the reader or another script has done to the document therefore stays.

const POLL_MS = 2000;
const HIDDEN_POLL_MS = 30000;
const LONGEST_RETRY_MS = 15000;
const ANSWER_MS = 20000;

// For each node of the document that came from the server, an untouched copy of what the server last sent.
const served = new WeakMap();

function remember(node, original) {
  served.set(node, original);
  for (let a = node.firstChild, b = original.firstChild; a; a = a.nextSibling, b = b.nextSibling) remember(a, b);
}

// Two versions of a node are paired by `id` or `data-key`. Nodes without either are paired in order.
function pairingKey(node) {
  return `${node.nodeName} ${node.id || node.dataset?.key || `.${node.classList?.[0]}`}`;
}

function patchAttributes(node, before, after) {
  for (const name of new Set([...before.getAttributeNames(), ...after.getAttributeNames()])) {
    const value = after.getAttribute(name);
    if (name === "open" || value === before.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

function patchChildren(parent, fresh) {
  const unused = new Set([...parent.childNodes].filter((node) => served.has(node)));
  const byKey = new Map();
  for (const node of [...unused].reverse()) {
    const key = pairingKey(served.get(node));
    if (!byKey.has(key)) byKey.set(key, []);
    byKey.get(key).push(node);
  }
  const pairs = [...fresh.childNodes].map((after) => [byKey.get(pairingKey(after))?.pop(), after]);
  pairs.forEach(([node]) => unused.delete(node));
  unused.forEach((node) => node.remove());
  // A node that is moved loses its focus and its scroll position, so only text is moved to make room for another.
  let next = parent.firstChild;
  for (const [known, after] of pairs) {
    const node = known ?? document.importNode(after, true);
    while (known instanceof Element && next && next !== known && !(next instanceof Element && served.has(next))) {
      next = next.nextSibling;
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (known) patch(node, after);
    else remember(node, after);
  }
}

function patch(node, after) {
  const before = served.get(node);
  if (before.isEqualNode(after)) return;
  served.set(node, after);
  if (node instanceof Element) {
    patchAttributes(node, before, after);
    patchChildren(node, after);
  } else {
    node.data = after.data;
  }
}

// Returns the elements from the one that the reader is looking at up to `main`, each with its place in the window.
function readersPlace() {
  const isInView = (node, below) => {
    const box = node.getBoundingClientRect();
    return box.height > 0 && box.bottom > below && box.top < innerHeight && getComputedStyle(node).position !== "sticky";
  };
  const isBeingRead = (node) => isInView(node, innerHeight / 3);
  const main = byId("main");
  const chain = [];
  if (document.activeElement !== main && main.contains(document.activeElement) && isInView(document.activeElement, 0)) {
    chain.push(document.activeElement);
  }
  const outermostFirst = [];
  for (let node = main; node; node = node.matches("pre, svg") ? null : [...node.children].find(isBeingRead)) {
    outermostFirst.push(node);
  }
  return [...chain, ...outermostFirst.reverse()].map((node) => ({node, top: node.getBoundingClientRect().top}));
}

// An element with `data-follow` stays scrolled to its end, unless the reader has scrolled away from there.
const followed = () => [...document.querySelectorAll("[data-follow]")];
const isAtEnd = (node) => node.scrollHeight - node.scrollTop - node.clientHeight < 8;

function showVersion(fresh) {
  const place = scrollY > 0 ? readersPlace() : [];
  const focused = document.activeElement;
  const leftBehind = followed().filter((node) => !isAtEnd(node));
  document.title = fresh.title;
  byId("data").textContent = fresh.getElementById("data").textContent;
  patch(byId("main"), fresh.getElementById("main"));
  document.dispatchEvent(new Event("pageupdated"));
  for (const node of followed()) if (!leftBehind.includes(node)) node.scrollTop = node.scrollHeight;
  if (focused.isConnected && focused !== document.activeElement) focused.focus({preventScroll: true});
  const anchor = place.find(({node}) => node.isConnected);
  if (anchor) scrollBy(0, anchor.node.getBoundingClientRect().top - anchor.top);
}

function followServer(button) {
  const policyOf = (page) => page.querySelector('meta[http-equiv="Content-Security-Policy"]')?.content;
  // The lines of a log move, so an update would change what the reader is about to copy.
  const isSelecting = () => !getSelection().isCollapsed && followed().some((node) => node.contains(getSelection().anchorNode));
  let etag = "";
  let received = performance.timeOrigin + performance.getEntriesByType("navigation")[0].responseStart;
  let rendered = received;
  let confirmed = received;
  let failures = 0;
  let paused = false;
  let timer = null;

  // An element with `data-elapsed` shows a time that goes on, and gives the seconds that it had at rendering.
  function tick() {
    if (failures > 0 || paused) return;
    for (const node of document.querySelectorAll("[data-elapsed]")) {
      const milliseconds = Number(node.dataset.elapsed) * 1000 + Date.now() - rendered;
      node.firstChild.data = formatDuration(Math.floor(milliseconds / 1000) * 1000).replace(/\.\d+/, "");
    }
  }

  function showState() {
    const [tone, text] = failures > 0 ? ["warn", "Offline"] : paused || isSelecting() ? ["quiet", "Paused"] : ["good", "Live"];
    button.className = `live-switch ${tone}`;
    button.textContent = text;
    button.title = paused ? "Resume the updates" : "Pause the updates";
    byId("offline").textContent = failures < 2 ? ""
      : `The server does not answer. This page shows the state at ${new Date(confirmed).toLocaleTimeString()}.`;
  }

  async function update() {
    const address = new URL(location.pathname + location.search, location.origin);
    scriptParameters.forEach((name) => address.searchParams.delete(name));
    const headers = {"Accept": "text/html", "If-None-Match": etag, "Proctor-Page-Age": Math.round(Date.now() - received)};
    const response = await fetch(address, {headers, cache: "no-store", signal: AbortSignal.timeout(ANSWER_MS)});
    if (response.status === 304) return;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    // A deleted branch must not stay green. It may come back, so the page keeps asking. A proxy's 404 has no policy.
    const isGone = response.status === 404 && policyOf(fresh) === policyOf(document);
    if (!response.ok && !isGone) throw new Error(`status ${response.status}`);
    if (paused || isSelecting()) return;
    // The policy has a digest of the style and the script, so it changes when the server is upgraded.
    if (policyOf(fresh) !== policyOf(document)) return location.reload();
    etag = response.headers.get("ETag") ?? "";
    rendered = received = Date.now() - Number(response.headers.get("Age")) * 1000;
    showVersion(fresh);
    button.hidden = !isGone && !fresh.getElementById("live");
    tick();
  }

  async function poll() {
    timer = null;
    if (!paused && !isSelecting()) {
      try {
        await update();
        failures = 0;
        confirmed = Date.now();
      } catch {
        failures += 1;
      }
    }
    showState();
    if (button.hidden) return;
    // The delay varies, so that pages which were opened together do not keep asking together.
    const delay = document.hidden ? HIDDEN_POLL_MS : Math.min(POLL_MS * Math.max(failures, 1), LONGEST_RETRY_MS);
    timer = setTimeout(poll, delay * (0.8 + Math.random() * 0.4));
  }

  function pollNow() {
    if (timer === null || document.hidden) return;
    clearTimeout(timer);
    poll();
  }

  remember(byId("main"), byId("main").cloneNode(true));
  button.hidden = false;
  button.addEventListener("click", () => {
    paused = !paused;
    showState();
    pollNow();
  });
  document.addEventListener("visibilitychange", pollNow);
  setInterval(tick, 1000);
  showState();
  timer = setTimeout(poll, POLL_MS);
}

for (const node of followed()) if (!node.contains(byId(location.hash.slice(1)))) node.scrollTop = node.scrollHeight;
if (byId("live")) followServer(byId("live"));
