// Filters a table whose rows are already in the document. Each field of the form is a parameter of the address.

onceShown("row-filters", (form) => {
  const fields = form.elements;
  const names = [...fields].map((field) => field.name).filter(Boolean);

  function filter() {
    const rows = [...document.querySelectorAll(".filtered tbody tr")];
    const words = wordsOf(fields.text.value);
    const owner = fields.owner?.value;
    for (const row of rows) {
      const text = row.textContent.toLowerCase();
      row.hidden = (owner && row.dataset.ownedBy !== owner) || !words.every((word) => text.includes(word));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    byId("shown").textContent = shown === rows.length ? "" : `${withCommas(shown)} of ${withCommas(rows.length)}`;
    writeAddress(Object.fromEntries(names.map((name) => [name, fields[name].value])));
  }

  for (const [name, value] of Object.entries(readAddress(names))) fields[name].value = value;
  enableFilters(form);
  form.addEventListener("input", filter);
  document.addEventListener("click", (event) => {
    const source = event.target.closest("[data-owner]");
    if (!source || !isPlainClick(event)) return;
    form.reset();
    fields.owner.value = source.dataset.owner;
    filter();
  });
  filter();
  return filter;
});
