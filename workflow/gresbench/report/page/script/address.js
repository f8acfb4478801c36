// The view lives after the "#" of the address. Keys that are not the view's stay as they are.
const VIEW_KEYS = ["find", "suite", "target", "hide", "sort", "open", "at"];

function readView() {
  const stored = new URLSearchParams(location.hash.slice(1));
  const [only, hidden] = ["target", "hide"].map((key) => new Set(stored.getAll(key)));
  const isShown = ({ name }) => (only.size === 0 || only.has(name)) && !hidden.has(name);
  const sorts = stored.getAll("sort").map((each) => each.split("."));
  return {
    find: stored.get("find") ?? "",
    suite: stored.get("suite") ?? "",
    shown: targets.map(isShown),
    sorts: new Map(sorts.map(([id, column, way]) => [id, { column: +column, down: way === "down" }])),
    open: new Set(stored.getAll("open")),
    at: stored.get("at") ?? [...stored].find(([, value]) => value === "")?.[0] ?? "",
  };
}

function storeView(view) {
  const others = [...new URLSearchParams(location.hash.slice(1))].filter(
    ([key]) => !VIEW_KEYS.includes(key) && !document.getElementById(key)?.matches("section"),
  );
  const named = (isShown) => targets.filter((_, at) => view.shown[at] === isShown).map((t) => t.name);
  const [shown, hidden] = [named(true), named(false)];
  const byShown = shown.length > 0 && shown.length <= hidden.length;
  const ours = [
    ["find", view.find],
    ["suite", view.suite],
    ...(byShown ? shown.map((name) => ["target", name]) : hidden.map((name) => ["hide", name])),
    ...[...view.sorts].map(([id, { column, down }]) => ["sort", `${id}.${column}.${down ? "down" : "up"}`]),
    ...[...view.open].map((id) => ["open", id]),
    ["at", view.at],
  ];
  const stored = new URLSearchParams([...ours.filter(([, value]) => value), ...others]);
  try {
    history.replaceState(null, "", `#${stored}`);
  } catch {
    // A sandboxed frame, such as Snakemake's report, has no address of its own.
  }
}
