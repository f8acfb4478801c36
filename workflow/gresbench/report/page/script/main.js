// Joins the controls to the view. Without these scripts the page shows the first rows, unfiltered.
function describe(view) {
  const shown = targets.filter((_, at) => view.shown[at]).map(({ name }) => name);
  const hidden = targets.filter((_, at) => !view.shown[at]).map(({ name }) => name);
  const which = shown.length <= hidden.length ? `only ${shown.join(", ")}` : `without ${hidden.join(", ")}`;
  return [
    view.find.trim() && `rows with “${view.find.trim()}”`,
    view.suite && `suite ${view.suite}`,
    hidden.length && (shown.length ? `${which} (${shown.length} of ${targets.length} targets)` : "no target"),
  ].filter(Boolean).join("; ");
}

function showFilter(view, filter, blocks) {
  const { find, suite } = document.forms.filters.elements;
  if (find.value !== view.find) find.value = view.find;
  suite.value = view.suite;
  targets.forEach(({ box }, at) => (box.checked = view.shown[at]));
  document.body.classList.toggle("filtered", filter.isOn);
  document.querySelector("#filtered span").textContent = describe(view);
  const advice = blocks.find(({ element }) => element.matches(".advice"));
  const sentences = filter.isOn && advice ? adviceInShort(advice.rows.map(({ field }) => field)) : [];
  const answer = document.getElementById("in-view");
  answer.hidden = sentences.length === 0;
  answer.lastElementChild.innerHTML = sentences.map((line) => `<p class="lead">${line}</p>`).join("");
}

async function start() {
  const blocks = await Promise.all(all(".block[data-items]").map(loadBlock));
  const form = document.forms.filters;
  const printing = matchMedia("print");
  let view, filter;

  const drawAll = (isPrinting) => blocks.forEach((block) => draw(block, view, isPrinting));
  function applyFilter() {
    filter = filterOf(view, blocks);
    for (const block of blocks) block.rows = rowsOf(block, filter);
    blocks.filter(({ element }) => element.matches(".advice")).forEach(adviseAgain);
    for (const block of blocks) block.note = noteOnSize(block, filter, blocks) || noteOnMeans(block, filter);
    drawAll(printing.matches);
    showFilter(view, filter, blocks);
  }
  function change(changes) {
    storeView(Object.assign(view, changes));
    applyFilter();
  }
  function openAddress() {
    view = readView();
    if (![...form.elements.suite.options].some(({ value }) => value === view.suite)) view.suite = "";
    applyFilter();
    document.getElementById(view.at)?.scrollIntoView();
  }
  const onClick = (selector, act, within) =>
    all(selector, within).forEach((element, at) => element.addEventListener("click", (event) => act(element, at, event)));

  for (const block of blocks) {
    const redraw = () => {
      storeView(view);
      draw(block, view, false);
    };
    onClick("th", (heading, column) => {
      const before = view.sorts.get(block.id);
      const highestFirst = heading.matches(".n") && !(column === 0 && block.element.matches(".ranking"));
      view.sorts.set(block.id, { column, down: before?.column === column ? !before.down : highestFirst });
      redraw();
    }, block.element);
    onClick(".more", (button) => {
      if (!view.open.delete(block.id)) view.open.add(block.id);
      redraw();
      if (!view.open.has(block.id)) button.scrollIntoView({ block: "nearest" });
    }, block.element);
  }
  const everyTarget = () => targets.map(() => true);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const { find, suite } = form.elements;
    change({ find: find.value, suite: suite.value, shown: targets.map(({ box }) => box.checked) });
  });
  onClick(".only", (_, chosen) => change({ shown: targets.map((_, at) => at === chosen) }));
  onClick("#every-target", () => change({ shown: everyTarget() }));
  onClick("#filtered button", () => change({ find: "", suite: "", shown: everyTarget() }));
  onClick("nav a", (link, _, event) => {
    event.preventDefault();
    storeView(Object.assign(view, { at: link.getAttribute("href").slice(1) }));
    document.getElementById(view.at).scrollIntoView();
  });
  onClick("[data-table]", (link) => download(link, filter, blocks.map(({ words }) => words).join("\n")));

  all(".scroll, .chips").forEach(fadeEdges);
  addEventListener("hashchange", openAddress);
  addEventListener("beforeprint", () => {
    all("details").forEach((details) => (details.open = true));
    drawAll(true);
  });
  addEventListener("afterprint", () => drawAll(false));
  printing.addEventListener("change", () => drawAll(printing.matches));
  document.body.classList.add("ready");
  openAddress();
}

start();
