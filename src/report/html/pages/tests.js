// The run page's list of tests. Its rows are built from the embedded data, and its filters are in the address.

const PAGE_SIZE = 100;
const FORM_FILTERS = ["text", "outcome", "stage", "track", "order"];
// A click on a timeline bar sets `test`, and one on a shared error sets `group`. No field of the form shows them.
const TEST_PARAMETERS = [...FORM_FILTERS, "test", "group", "page"];
const ORDERS = new Map([
  ["", (a, b) => b.state.weight - a.state.weight],
  ["slowest", (a, b) => b.duration - a.duration],
  ["started", (a, b) => (a.started < 0) - (b.started < 0) || a.started - b.started],
]);

// A crash has the outcome "failed" already.
const isOutcome = (wanted, state) => state === wanted || (wanted === "failed" && state === "timeout");

// The order of a row's fields is set by `TestRows` in tests_section.cpp. A row without an id stands for its stage.
function readTests(data) {
  return data.stages.flatMap((stage, stageIndex) => stage.tests.map((row, index) => {
    const [id, state, duration, started, note, tracks, log, group, hasCard, counts = [[state, 1]], cases = []] = row;
    return {
      row, stage, id, duration, started, note, tracks, log, group, hasCard, counts, cases,
      key: `${stageIndex}-${index}`,
      state: data.states[state],
      searchText: `${id}\n${stage.name}\n${note}\n${cases.map(([name]) => name).join("\n")}`.toLowerCase(),
    };
  }));
}

const describeCounts = (counts) => counts.map(([state, count]) => `${withCommas(count)} ${state}`).join(", ");

function testRow(test, data) {
  const badge = (state) => element("span", `badge ${state.tone}`, state.text);
  const named = (id) => data.history_href ? link(data.history_href + encodeURIComponent(id), element("code", "", id))
    : element("code", "", id);
  const name = element("td", "name", test.id ? named(test.id) : "The stage as a whole");
  if (test.cases.length > 0) {
    const items = test.cases.map(([id, state]) => element("li", "", badge(data.states[state]), " ", named(id)));
    name.append(element("ul", "notable", ...items));
  }
  const hasCases = test.counts.length > 1 || test.counts[0]?.[1] > 1;
  const notes = element("td", "", [hasCases ? describeCounts(test.counts) : "", test.note].filter(Boolean).join("; "));
  if (test.hasCard) notes.append(" ", link(`#failure-${test.key}`, "Details"));
  if (test.log) notes.append(" ", link(data.log_href + encodeURIComponent(test.log), "Log"));
  const time = element("td", "number", formatDuration(test.duration));
  if (test.state.text === "running") time.dataset.elapsed = test.duration / 1000;
  return element("tr", "", element("td", "fit", badge(test.state)), name, element("td", "dim", test.stage.name), notes, time);
}

// Says how the rows add up to the counts at the top of the page, which are of cases, and names steps apart.
function explainCounts(rows, outcome) {
  const sums = new Map();
  const steps = rows.filter((test) => test.stage.step).length;
  for (const [state, count] of rows.filter((test) => !test.stage.step).flatMap((test) => test.counts)) {
    if (isOutcome(outcome, state)) sums.set(state, (sums.get(state) ?? 0) + count);
  }
  if (rows.length === 0 || sums.get(outcome) === rows.length && sums.size === 1) return "";
  return ` entries, with ${describeCounts([...sums, ...(steps > 0 ? [[steps > 1 ? "steps" : "step", steps]] : [])])}`;
}

// The chosen value is offered even if the run has no such test, so that the form shows why the list is empty.
function offer(select, values, chosen, label = (value) => value) {
  const wanted = [...new Set(["", ...values, chosen])];
  if (wanted.join("\n") !== [...select.options].map((option) => option.value).join("\n") || select.length === 0) {
    select.replaceChildren(...wanted.map((value) => new Option(value ? label(value) : "Any", value)));
  }
  if (select.value !== chosen) select.value = chosen;
}

function setUpTests(form) {
  const fields = form.elements;
  const body = byId("test-list").querySelector("tbody");
  let chosen = readAddress(TEST_PARAMETERS);
  let data, tests, sorted, matching;
  let shownRows = new Map();

  // A row that has not changed stays in the document, with its focus.
  function showRows(wanted) {
    const focused = body.contains(document.activeElement) ? document.activeElement : null;
    const rows = new Map(wanted.map((test) => {
      const signature = JSON.stringify([test.key, test.row]);
      return [signature, shownRows.get(signature) ?? testRow(test, data)];
    }));
    for (const [signature, row] of shownRows) if (!rows.has(signature)) row.remove();
    [...rows.values()].forEach((row, index) => body.rows[index] === row || body.insertBefore(row, body.rows[index] ?? null));
    shownRows = rows;
    if (focused && !focused.isConnected) {
      [...body.querySelectorAll("a")].find((other) => other.href === focused.href)?.focus({preventScroll: true});
    }
  }

  function show(wanted) {
    const pages = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
    const page = Math.min(Math.max(wanted, 1), pages);
    chosen.page = page > 1 ? String(page) : "";
    showRows(matching.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE));
    byId("page").textContent = `Page ${withCommas(page)} of ${withCommas(pages)}`;
    byId("page").parentElement.hidden = pages === 1;
    // These use aria-disabled, because a disabled button would lose the keyboard focus.
    byId("earlier").setAttribute("aria-disabled", page === 1);
    byId("later").setAttribute("aria-disabled", page === pages);
    writeAddress(chosen);
  }

  const currentPage = () => parseInt(chosen.page, 10) || 1;

  function showForm() {
    if (!ORDERS.has(chosen.order)) chosen.order = "";
    const states = Object.values(data.states).sort((a, b) => b.weight - a.weight).map((state) => state.text);
    offer(fields.outcome, ["failed", ...states], chosen.outcome, (state) => state === "failed" ? "failed or timeout" : state);
    offer(fields.stage, data.stages.map((stage) => stage.name), chosen.stage);
    offer(fields.track, data.tracks, chosen.track);
    for (const name of ["text", "order"]) if (fields[name].value !== chosen[name]) fields[name].value = chosen[name];
  }

  function filter() {
    showForm();
    const {outcome, stage, order} = chosen;
    const words = wordsOf(chosen.text);
    const track = data.tracks.indexOf(chosen.track);
    if (!sorted.has(order)) sorted.set(order, [...tests].sort(ORDERS.get(order)));
    matching = sorted.get(order).filter((test) =>
      (!chosen.test || test.key === chosen.test) &&
      (!chosen.group || test.group === Number(chosen.group)) &&
      (!outcome || isOutcome(outcome, test.state.text) || test.counts.some(([state]) => isOutcome(outcome, state))) &&
      (!stage || test.stage.name === stage || test.stage.group === stage) &&
      (!chosen.track || test.tracks.includes(track)) &&
      words.every((word) => test.searchText.includes(word)));
    const remark = chosen.test ? ", from the timeline" : chosen.group ? ", with the shared error"
      : outcome ? explainCounts(matching, outcome) : "";
    const summary = `${withCommas(matching.length)} of ${withCommas(tests.length)}${remark}`;
    if (byId("shown").textContent !== summary) byId("shown").textContent = summary;
    show(currentPage());
  }

  function choose({state, stage, track, test, group}) {
    chosen = {
      text: "", outcome: state ?? "", stage: data.stages[stage]?.name ?? "", track: data.tracks[track] ?? "",
      order: track ? "started" : "", test: test ?? "", group: group ?? "", page: "",
    };
    filter();
  }

  function load() {
    data = JSON.parse(byId("data").textContent);
    tests = readTests(data);
    sorted = new Map();
    filter();
  }

  form.addEventListener("input", (event) => {
    if (event.target !== fields.order) chosen.test = chosen.group = "";
    for (const name of FORM_FILTERS) chosen[name] = fields[name].value;
    chosen.page = "";
    filter();
  });
  fields.clear.addEventListener("click", () => choose({}));
  byId("earlier").addEventListener("click", () => show(currentPage() - 1));
  byId("later").addEventListener("click", () => show(currentPage() + 1));
  document.addEventListener("click", (event) => {
    const source = event.target.closest('a[href="#tests"], [data-test]');
    if (!source || !isPlainClick(event) || source.closest(".sections")) return;
    choose(source.dataset);
    byId("tests").scrollIntoView();
  });
  window.addEventListener("popstate", () => {
    chosen = readAddress(TEST_PARAMETERS);
    filter();
  });
  enableFilters(form);
  byId("test-list").hidden = false;
  load();
  const isNewVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (isNewVisit && !location.hash && Object.values(chosen).some(Boolean)) byId("tests").scrollIntoView();
  return load;
}

onceShown("test-filters", setUpTests);
