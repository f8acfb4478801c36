// A table as CSV, with the rows that the filter leaves. Its cells are those of the file in tables/.
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel does not read the file as UTF-8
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
  const kept = table.isAlwaysWhole ? table.targets.map((_, at) => at + 1) : keptRows(table, filter, headings);
  const lines = [0, ...kept].map((at) => `${table.columns.map((column) => column[at]).join(",")}\n`);
  const total = table.targets.length;
  // "filtered" would claim that a mean or a title had been worked out again.
  const ending = kept.length === total ? "" : table.unchanged ? "-some-rows" : "-filtered";
  const name = link.textContent.replace(/\.csv$/, `${ending}.csv`);
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  document.getElementById("saved").textContent =
    `${name} has ${kept.length.toLocaleString("en")} of ${counted(total, "row")}. ${filter.isOn ? table.unchanged : ""}`.trim();
}
