// Draws the ranking for what the reader types, and keeps that in the address.
const section = document.getElementById("purchase");
const form = section.querySelector("form");
const inputs = [...form.querySelectorAll("input")];
const given = JSON.parse(section.dataset.purchase);
const element = (tag, className, ...children) => {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
};

function problemOf({ name, value, validity, labels }) {
  const isShare = name.startsWith("share.");
  const mayBeZero = isShare || name === "energy_price";
  const isMissing = value === "" && (isShare || name.startsWith("price."));
  if (validity.valid && !isMissing && value <= 1e15 && (value === "" || mayBeZero || value > 0)) return null;
  return `${labels[0].textContent.trim()}: give a number ${mayBeZero ? "of 0 or more" : "above 0"}.`;
}

function edited() {
  const values = new Map(inputs.map(({ name, value }) => [name, value === "" ? null : Number(value)]));
  const offers = given.terms.offers.map((offer) => ({ ...offer, price: values.get(`price.${offer.target}`) }));
  const terms = { ...given.terms, offers };
  for (const key of ["budget", "years", "energy_price"]) if (values.has(key)) terms[key] = values.get(key);
  const shared = (parts) => parts.map((part) => ({ ...part, share: values.get(`share.${part.name}`) }));
  return { ...given, terms, parts: shared(given.parts), healthyParts: shared(given.healthyParts) };
}

function draw() {
  for (const input of inputs) input.setAttribute("aria-invalid", problemOf(input) !== null);
  const now = edited();
  const problems = inputs.map(problemOf).filter(Boolean);
  if (!problems.length && !now.parts.some((part) => part.share > 0)) problems.push("Give some work a share above 0.");
  if (now.terms.energy_price !== null && now.terms.years === null) problems.push("Give the years too, to count energy.");
  const { sentences, rows } = problems.length ? { sentences: problems, rows: [] } : describeOffers(now, rankOffers(now));
  const cell = ([text = "", detail = "", kind = ""], place) => element("td", `${place ? "n" : ""} ${kind}`, text, element("small", "", detail));
  section.querySelector(".purchase-answer").replaceChildren(...sentences.map((line, place) => element("p", place ? "" : "lead", line)));
  section.querySelector("tbody").replaceChildren(...rows.map((row) => element("tr", "", ...row.map(cell))));
  section.querySelector(".purchase-edited").hidden = inputs.every((input) => input.value === input.defaultValue);
}

const readAddress = () => new URLSearchParams(location.hash.slice(1));

function store() {
  const stored = readAddress();
  for (const { name, value, defaultValue } of inputs) {
    if (value === defaultValue) stored.delete(`buy.${name}`);
    else stored.set(`buy.${name}`, value || "none");
  }
  try {
    history.replaceState(null, "", `#${stored}`);
  } catch {
    // A sandboxed frame has no address of its own.
  }
  draw();
}

function restore() {
  const values = readAddress();
  for (const input of inputs) {
    const stored = values.get(`buy.${input.name}`);
    input.value = stored === "none" ? "" : stored ?? input.defaultValue;
  }
  draw();
}

form.addEventListener("input", store);
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const input of inputs) input.value = input.defaultValue;
  store();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", restore);
form.hidden = false;
restore();
