// The run page's list of tests.

const PAGE_SIZE = 100;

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
  enableFilters(form);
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

onceShown("test-filters", setUpTests);
