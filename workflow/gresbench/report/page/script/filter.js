// Which of a block's items, and which of their targets' parts, a filter leaves.
const VERDICTS = { "▲": "faster", "▼": "slower", "=": "equivalent", "?": "inconclusive" }; // as in matrices.py

function searchedText(html) {
  const words = html.match(/^<td[^>]* data-words="([^"]*)"/)?.[1] ?? "";
  const text = textOf(`${html.replace(/<small class="unsearched">[^<]*/, "")}${words}`);
  return text.replace(/^([▲▼=?])(?= \d)/gm, (sign) => VERDICTS[sign]);
}

const partsText = (item) => (item.texts ??= item.parts.map(searchedText));
const isEmpty = (text) => text.trim() === "";

function filterOf(view, blocks) {
  const occurs = (term) =>
    targets.some(({ words }) => term.test(words)) ||
    blocks.some(({ items }) => items.some((item) => partsText(item).some((text) => term.test(text))));
  const terms = termsOf(view.find, occurs);
  const isOn = terms.length > 0 || view.suite !== "" || view.shown.includes(false);
  return { terms, isOn, suite: view.suite, shown: view.shown };
}

function admits(filter, suite, target) {
  const isOfSuite = filter.suite === "" || (suite ?? filter.suite) === filter.suite;
  return isOfSuite && (target === null || filter.shown[target]);
}

// Each row has its item, the HTML of its parts, and the targets of the parts that match.
function rowsOf(block, filter) {
  const terms = unmatched(filter.terms, block.words);
  return block.items
    .filter((item) => admits(filter, item.suite, item.target))
    .map((item) => (item.candidates ? adviceRow(item, terms, filter) : plainRow(block, item, terms, filter)))
    .filter(Boolean);
}

// A search finds the ranking's rows that cover a workload, and leaves their means as they are.
function noteOnMeans({ element, rows }, filter) {
  const isSearched = element.matches(".ranking") && rows.length > 0 && filter.terms.length > 0;
  return isSearched ? "Find changes no mean: each is still over all its workloads. Comparison has each workload's ratio." : "";
}

// The ranking and the advice are for some sizes only. Says so, if it is the size that empties one.
function noteOnSize(block, filter, blocks) {
  const { sizes } = block.element.dataset;
  if (!sizes || block.rows.length) return "";
  const anySize = { ...filter, terms: filter.terms.filter(({ isSize }) => !isSize) };
  if (rowsOf(block, anySize).length === 0) return "";
  const count = blocks.filter(({ element }) => element.closest("#comparison")).flatMap(({ rows }) => rows).length;
  return `This table is for ${sizes}.${count ? ` Comparison, below, has ${counted(count, "matching row")}.` : ""}`;
}

function plainRow(block, item, terms, filter) {
  const owners = item.owners ?? block.owners;
  const owned = owners.flatMap((owner, at) => (owner === null ? [] : [at]));
  let places = owned.filter((at) => filter.shown[owners[at]]);
  if (filter.isOn && owned.length) places = places.filter((at) => !isEmpty(partsText(item)[at]));
  if (terms.length) {
    const texts = partsText(item);
    const common = texts.filter((_, at) => owners[at] === null);
    const left = unmatched(terms, [item.suite, targets[item.target]?.words, ...common].join("\n"));
    if (owned.length === 0 && left.length) return null;
    const wordsAt = (at) => `${texts[at]}\n${targets[owners[at]].words}\n${block.headingWords[at] ?? ""}`;
    places = places.filter((at) => unmatched(left, wordsAt(at)).length === 0);
  }
  if (owned.length && places.length === 0) return null;
  return { item, parts: item.parts, owners, found: places.map((at) => owners[at]) };
}

function adviceText({ candidates }, field) {
  const cells = CONTESTS.map(({ key }) => contestCell(key, field, candidates, { isHeld: false, isNamed: true }));
  return textOf([...cells, devicesCell(field)].join("\n"));
}

function adviceRow(item, terms, filter) {
  const left = unmatched(terms, `${item.suite}\n${partsText(item)[0]}`);
  const shown = item.candidates.filter(({ target }) => filter.shown[target]);
  if (shown.length === 0) return null;
  const matches = (text) => unmatched(left, text).length === 0;
  const named = shown.filter(({ target, size }) => matches(`${targets[target].words}\n${textOf(size)}`));
  const field = named.length ? named : shown;
  const { parts } = item;
  if (named.length === 0 && !matches(adviceText(item, field))) return null;
  return { item, parts, owners: parts.map(() => null), found: [], field };
}
