// Sorts, folds and draws a table or a set of charts. Only the rows in view are built.
const MOST_PRINTED = 200;
const collator = new Intl.Collator("en", { numeric: true });

async function loadBlock(element) {
  const packed = await unpack(element.dataset.items);
  element.removeAttribute("data-items");
  const headings = all("th", element);
  const owners = headings.map(({ dataset }) => ("target" in dataset ? Number(dataset.target) : null));
  const headingWords = headings.map((heading) => textOf(heading.innerHTML));
  const titles = [element.closest("section").querySelector("h2"), element.querySelector("h3")];
  const common = headingWords.filter((_, at) => owners[at] === null);
  return {
    ...{ element, headings, owners, headingWords, id: element.id, rows: [] },
    items: packed.map(([parts, suite, target, owners, candidates]) => ({ parts, suite, target, owners, candidates })),
    words: [...titles.map((title) => title?.textContent), ...common].join("\n"),
    list: element.querySelector("tbody, .figures"),
    more: element.querySelector(".more"),
  };
}

function sorted(block, sort) {
  const heading = block.headings[sort?.column];
  for (const other of block.headings) other.removeAttribute("aria-sort");
  if (!heading) return block.rows;
  heading.setAttribute("aria-sort", sort.down ? "descending" : "ascending");
  const isNumber = heading.matches(".n");
  const keyOf = (cell) => (isNumber ? (cell.match(/^<td[^>]* data-order="([^"]*)"/)?.[1] ?? "") : textOf(cell).trim());
  const keyed = block.rows.map((row) => ({ row, key: keyOf(row.parts[sort.column]) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === "" || b === "") return (a === "") - (b === ""); // what is unknown goes last
    return (isNumber ? a - b : collator.compare(a, b)) * (sort.down ? -1 : 1);
  });
  return keyed.map(({ row }) => row);
}

function draw(block, view, isPrinting) {
  const { element, rows, more, headings } = block;
  const isOpen = view.open.has(block.id);
  const foldsAt = isPrinting && !element.matches(".short") ? MOST_PRINTED : Number(element.dataset.foldsAt);
  const isLong = rows.length > foldsAt + 3;
  const drawn = sorted(block, view.sorts.get(block.id)).slice(0, isLong && !isOpen ? foldsAt : undefined);

  const found = new Set(rows.flatMap((row) => row.found));
  const isDrawn = (owner) => owner === null || found.has(owner);
  const tag = headings.length ? "tr" : "figure";
  const html = ({ parts, owners }) => `<${tag}>${parts.filter((_, at) => isDrawn(owners[at])).join("")}</${tag}>`;
  block.list.innerHTML = drawn.map(html).join("");
  headings.forEach((heading, at) => (heading.hidden = !isDrawn(block.owners[at])));
  for (const key of all(".legend [data-target]", element)) key.hidden = !found.has(Number(key.dataset.target));

  element.classList.toggle("empty", rows.length === 0);
  element.classList.toggle("few", found.size <= 4);
  more.hidden = !isLong;
  more.ariaExpanded = isOpen;
  more.textContent = isOpen ? "Show fewer" : `Show all ${rows.length.toLocaleString("en")}`;
  element.querySelector(".count").textContent = countOf(block, drawn.length);
}

function countOf({ rows, items, note }, drawn) {
  if (rows.length === 0) return note || "Nothing here matches the filter.";
  const [matching, total] = [rows.length, items.length].map((count) => count.toLocaleString("en"));
  const filtered = rows.length < items.length ? `The filter leaves ${matching} of ${total}.` : "";
  const folded = drawn < rows.length ? `These are the first ${drawn} of ${matching}.` : "";
  return [filtered, folded, note].filter(Boolean).join(" ");
}
