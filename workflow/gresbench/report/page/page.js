"use strict";
// Filters, sorting and folding. Without this script the page shows everything, unsorted.
const filters = document.getElementById("filters");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const blocks = all(".block").map((element) => {
  const list = element.querySelector("tbody, .charts");
  const more = Object.assign(document.createElement("button"), { type: "button", className: "more" });
  const limit = element.querySelector(".short") ? 5 : list.matches(".charts") ? 8 : 12;
  const block = { list, more, limit, open: false };
  more.addEventListener("click", () => {
    block.open = !block.open;
    fold(block);
  });
  element.append(more);
  for (const item of list.children) {
    item.words = `${item.dataset.suite ?? ""} ${item.textContent}`.toLowerCase();
  }
  return block;
});

function fold({ list, more, limit, open }) {
  const shown = [...list.children].filter((item) => !item.hidden);
  const long = shown.length > limit + 3;
  shown.forEach((item, place) => item.classList.toggle("beyond", long && !open && place >= limit));
  more.hidden = !long && shown.length > 0;
  more.disabled = !long;
  more.textContent = !long ? "Nothing matches the filters" : open ? "Show fewer" : `Show all ${shown.length}`;
}

function filter() {
  const chosen = new FormData(filters);
  const words = chosen.get("text").toLowerCase().split(/\s+/);
  const suite = chosen.get("suite");
  const targets = new Set(chosen.getAll("target"));
  const unwanted = ({ dataset }) => "target" in dataset && !targets.has(dataset.target);
  for (const element of all("g[data-target], .legend [data-target]")) {
    element.toggleAttribute("hidden", unwanted(element));
  }
  for (const heading of all("th[data-target]")) {
    if (heading.hidden === unwanted(heading)) continue;
    const hidden = unwanted(heading);
    for (const row of heading.closest("table").rows) row.cells[heading.cellIndex].hidden = hidden;
  }
  for (const block of blocks) {
    for (const item of block.list.children) {
      const otherSuite = suite !== "" && (item.dataset.suite ?? suite) !== suite;
      item.hidden = unwanted(item) || otherSuite || !words.every((word) => item.words.includes(word));
    }
    fold(block);
  }
}

function sort(heading) {
  const table = heading.closest("table");
  const numeric = heading.matches(".n");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of all("th", table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: (numeric ? cell.dataset.order : cell.textContent.trim()) ?? "" };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === "" || b === "") return (a === "") - (b === ""); // what is unknown goes last
    return (numeric ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  });
  for (const { row } of keyed) table.tBodies[0].append(row);
  fold(blocks.find(({ list }) => list === table.tBodies[0]));
}

for (const heading of all("th")) heading.addEventListener("click", () => sort(heading));
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
addEventListener("beforeprint", () => all("details").forEach((details) => (details.open = true)));
filters.hidden = false;
filter();
