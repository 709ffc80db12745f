// What the scripts of all pages share. The other scripts in this folder follow this one in the same scope.
// Text is added to the document only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const withCommas = (count) => count.toLocaleString("en-US");
const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);
const isPlainClick = (event) => !event.ctrlKey && !event.metaKey && !event.shiftKey;

function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function link(href, ...children) {
  return Object.assign(element("a", "", ...children), {href});
}

function formatDuration(milliseconds) {
  if (milliseconds < 0) return "";
  const whole = Math.round(milliseconds / 1000);
  const twoDigits = (number) => String(number).padStart(2, "0");
  if (whole >= 3600) return `${Math.floor(whole / 3600)}h ${twoDigits(Math.floor(whole / 60) % 60)}m`;
  if (whole >= 60) return `${Math.floor(whole / 60)}m ${twoDigits(whole % 60)}s`;
  return `${(milliseconds / 1000).toFixed(milliseconds < 10000 ? 2 : 1)}s`;
}

// Calls back when the page has loaded, and again whenever a live page has been updated.
function onEachVersion(callback) {
  document.addEventListener("DOMContentLoaded", callback);
  document.addEventListener("pageupdated", callback);
}

// Calls `setUp` once with the element of this id, which a live page may gain later. If `setUp` returns a function,
// that is called after each further update.
function onceShown(id, setUp) {
  let known = null;
  let refresh = null;
  onEachVersion(() => {
    const node = byId(id);
    if (node && node === known) refresh?.();
    else if (node) refresh = setUp(node);
    known = node;
  });
}

// The query parameters that only scripts read. A live page leaves them out when it asks for its next version.
const scriptParameters = new Set();

// Returns the values that the address has for these parameters. A missing one is an empty string.
function readAddress(names) {
  const query = new URLSearchParams(location.search);
  names.forEach((name) => scriptParameters.add(name));
  return Object.fromEntries(names.map((name) => [name, query.get(name) ?? ""]));
}

function writeAddress(values) {
  const address = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  if (address.href !== location.href) history.replaceState(null, "", address);
}

// Shows a form that works only with scripts.
function enableFilters(form) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
}

function openLinkedFailure() {
  const linked = byId(location.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector('input[type="search"]');
  const isTyping = document.activeElement.matches("input, select");
  if (event.key !== "/" || !search || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  search.focus();
});
window.addEventListener("hashchange", openLinkedFailure);
document.addEventListener("DOMContentLoaded", openLinkedFailure);
