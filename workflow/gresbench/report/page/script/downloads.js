// A table as CSV, with the rows that the filter leaves. Its cells are those of the file in tables/.
const SEARCHED_COLUMNS = new Set([
  ...["unit", "status", "message", "host", "hosts", "on_node", "finding", "metric", "verdict"],
  ...["device_name", "name", "driver", "partition", "cpu_model", "libraries", "switches", "framework"],
]);

function keptRows(table, filter, headings) {
  const searched = table.columns.filter(([name]) => SEARCHED_COLUMNS.has(name));
  const rows = table.targets.map((target, at) => {
    const said = [table.cases[at], table.suites[at], table.statuses[at], targets[target]?.words];
    return { at, target, words: [...said, ...searched.map((column) => column[at + 1])].join("\n") };
  });
  // A word such as "cheapest" chooses among the page's tables, and not among rows.
  const terms = filter.terms.filter((term) => !term.test(headings) || rows.some(({ words }) => term.test(words)));
  return rows
    .filter(({ at, target, words }) => admits(filter, table.suites[at], target) && !unmatched(terms, words).length)
    .map(({ at }) => at + 1);
}

async function download(link, filter, headings) {
  const table = await unpack(link.dataset.table);
  const kept = keptRows(table, filter, headings);
  const lines = [0, ...kept].map((at) => `${table.columns.map((column) => column[at]).join(",")}\n`);
  const total = table.targets.length;
  const name = kept.length < total ? link.textContent.replace(/\.csv$/, "-filtered.csv") : link.textContent;
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  document.getElementById("saved").textContent =
    `${name} has ${kept.length.toLocaleString("en")} of ${counted(total, "row")}.`;
}
