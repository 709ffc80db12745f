// Filters the tables and splits them into pages. Text is added to the document only as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 100;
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

// The order of a row's fields is set by `tests_data` in run_report.cpp.
function readTests(data) {
  return data.stages.flatMap((stage, stageIndex) => stage.tests.map((row, index) => {
    const [id, state, duration, started, note, tracks, log, group, hasCard, caseStates] = row;
    return {
      id, duration, started, note, tracks, log, group, hasCard, stageIndex,
      key: `${stageIndex}-${index}`,
      stage: stage.name,
      state: data.states[state],
      stateTexts: [state, ...caseStates].map((name) => data.states[name].text),
      searchText: `${id}\n${stage.name}\n${note}`.toLowerCase(),
    };
  }));
}

function testRow(test, data) {
  const name = element("code", "", test.id);
  const notes = element("td", "", test.note);
  if (test.hasCard) notes.append(" ", link(`#failure-${test.key}`, "Details"));
  if (test.log) notes.append(" ", link(data.log_href + encodeURIComponent(test.log), "Log"));
  return element("tr", "",
    element("td", "fit", element("span", `badge ${test.state.tone}`, test.state.text)),
    element("td", "name", data.history_href ? link(data.history_href + encodeURIComponent(test.id), name) : name),
    element("td", "dim", test.stage),
    notes,
    element("td", "number", formatDuration(test.duration)));
}

const ORDERS = {
  worst: (a, b) => b.state.weight - a.state.weight,
  slowest: (a, b) => b.duration - a.duration,
  started: (a, b) => (a.started < 0) - (b.started < 0) || a.started - b.started,
};

// Sets up the run page's list of tests, whose rows are built from the embedded data.
function setUpTests(form) {
  const data = JSON.parse(byId("data").textContent);
  const tests = readTests(data);
  const fields = form.elements;
  const sorted = {};
  let extraFilter = null;  // set by a click on a timeline bar or a shared error; no form field shows it
  let matching = [];
  let page = 0;

  function show(wanted) {
    const pages = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
    page = Math.min(Math.max(wanted, 0), pages - 1);
    const rows = matching.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map((test) => testRow(test, data));
    byId("test-list").querySelector("tbody").replaceChildren(...rows);
    byId("shown").textContent = `${withCommas(matching.length)} of ${withCommas(tests.length)}${extraFilter?.text ?? ""}`;
    byId("page").textContent = `Page ${withCommas(page + 1)} of ${withCommas(pages)}`;
    byId("page").parentElement.hidden = pages === 1;
    // These use aria-disabled, because a disabled button would lose the keyboard focus.
    byId("earlier").setAttribute("aria-disabled", page === 0);
    byId("later").setAttribute("aria-disabled", page === pages - 1);
  }

  function filter() {
    const words = wordsOf(fields.text.value);
    const [state, stage, track, order] = ["state", "stage", "track", "order"].map((name) => fields[name].value);
    sorted[order] ??= [...tests].sort(ORDERS[order]);
    matching = sorted[order].filter((test) =>
      (!extraFilter || extraFilter.matches(test)) &&
      (!state || test.stateTexts.includes(state)) &&
      (!stage || test.stageIndex === Number(stage)) &&
      (!track || test.tracks.includes(Number(track))) &&
      words.every((word) => test.searchText.includes(word)));
    show(0);
  }

  function choose({state = "", stage = "", track = "", test, group}) {
    form.reset();
    fields.state.value = state;
    fields.stage.value = stage;
    fields.track.value = track;
    fields.order.value = track ? "started" : "worst";
    extraFilter = test ? {text: ", from the timeline", matches: (candidate) => candidate.key === test}
      : group ? {text: ", with candidate error", matches: (candidate) => candidate.group === Number(group)}
      : null;
    filter();
  }

  form.addEventListener("input", (event) => {
    if (event.target !== fields.order) extraFilter = null;
    filter();
  });
  fields.clear.addEventListener("click", () => choose({}));
  byId("earlier").addEventListener("click", () => show(page - 1));
  byId("later").addEventListener("click", () => show(page + 1));
  document.addEventListener("click", (event) => {
    const source = event.target.closest('a[href="#tests"], [data-test]');
    if (!source || !isPlainClick(event)) return;
    choose(source.dataset);
    byId("tests").scrollIntoView();
  });
  byId("test-list").hidden = false;
  filter();
}

// Sets up the filter of a page whose rows are already in the document.
function setUpRows(form) {
  const fields = form.elements;
  const rows = [...document.querySelectorAll(".filtered tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());

  function filter() {
    const words = wordsOf(fields.text.value);
    const owner = fields.owner?.value;
    rows.forEach((row, index) => {
      row.hidden = (owner && row.dataset.ownedBy !== owner) || !words.every((word) => texts[index].includes(word));
    });
    const shown = rows.filter((row) => !row.hidden).length;
    byId("shown").textContent = shown === rows.length ? "" : `${withCommas(shown)} of ${withCommas(rows.length)}`;
  }

  form.addEventListener("input", filter);
  document.addEventListener("click", (event) => {
    const source = event.target.closest("[data-owner]");
    if (!source || !isPlainClick(event)) return;
    form.reset();
    fields.owner.value = source.dataset.owner;
    filter();
  });
  filter();
}

function openLinkedFailure() {
  const linked = byId(location.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
}

for (const [id, setUp] of [["test-filters", setUpTests], ["row-filters", setUpRows]]) {
  const form = byId(id);
  if (!form) continue;
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  setUp(form);
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector('input[type="search"]');
  const isTyping = document.activeElement.matches("input, select");
  if (event.key !== "/" || !search || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  search.focus();
});
window.addEventListener("hashchange", openLinkedFailure);
openLinkedFailure();
