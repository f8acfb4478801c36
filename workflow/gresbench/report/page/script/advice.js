// The advice among the targets shown, by the rules of analysis/advice.py and the words of advice.py.
const MOST_NAMED = 4;
const MARGIN = Number(document.body.dataset.margin);

const some = (phrases, separator = ", ") =>
  phrases.slice(0, MOST_NAMED).join(separator) +
  (phrases.length > MOST_NAMED ? ` and ${phrases.length - MOST_NAMED} more` : "");

const listed = (names) =>
  names.length > MOST_NAMED ? some(names) : `${names.slice(0, -1).join(", ")} and ${names.at(-1)}`;

function groupsOf(values, keyOf) {
  const groups = new Map();
  for (const value of values) {
    const key = keyOf(value);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(value);
  }
  return [...groups.values()];
}

// Those at the size that most have, fastest first.
function ranked(field) {
  const sizes = groupsOf(field, ({ devices }) => `${devices}`);
  const fewer = ([a], [b]) => a.devices[0] - b.devices[0] || a.devices[1] - b.devices[1];
  sizes.sort((a, b) => b.length - a.length || fewer(a, b));
  return sizes[0].sort((a, b) => b.rate[0] - a.rate[0]);
}

// All within the margin of the lowest. It takes two with figures in the same unit.
function lowest(field, key) {
  const byUnit = groupsOf(field.filter((each) => each[key]), (each) => each[key][2]);
  return byUnit.filter((alike) => alike.length > 1).flatMap((alike) => {
    const least = Math.min(...alike.map((each) => each[key][0]));
    return alike.filter((each) => each[key][0] <= least * (1 + MARGIN));
  });
}

const choice = (chosen, detail) =>
  `<span class="target"><svg class="mark t${chosen[0].target}" viewBox="-6 -6 12 12" aria-hidden="true">` +
  `<use href="#m${chosen[0].target}"/></svg>${some(chosen.map(({ name }) => name))}</span> <small>${detail}</small>`;

function fastestCell(field, everyone) {
  const rivals = ranked(field);
  const [first, second] = rivals;
  const said = [first.rate[1], "no other target shown has a figure at this size"];
  if (second) {
    const lead = first.rate[0] / second.rate[0];
    // The run's verdict is on its own first and second only.
    const verdict = first === everyone[0] && second === everyone[1] && first.verdict;
    const times = lead < 10 ? lead.toFixed(2) : lead.toFixed(lead < 99.95 ? 1 : 0);
    said[1] = `${times}x that of ${second.name} (${verdict || "no verdict"})`;
  }
  const others = field.filter((each) => !rivals.includes(each));
  const unranked = others.map(({ name, rate }) => `${name} gives ${rate[1]}, and is not ranked`);
  return choice([first], [...said, some(unranked, "; ")].filter(Boolean).join("; "));
}

function lowestCell(field, key) {
  const known = field.filter((each) => each[key]);
  if (known.length === 0) return "";
  const best = lowest(field, key);
  if (best.length === 0) {
    const figures = some(known.map((each) => `${each.name}: ${each[key][1]}`), "; ");
    return `- <small>${figures}; no other figure to compare with</small>`;
  }
  const among = known.length < field.length ? `; known for ${known.length} of ${field.length}` : "";
  return choice(best, some([...new Set(best.map((each) => each[key][1]))]) + among);
}

function devicesCell(field) {
  const known = field.filter(({ most }) => most).sort((a, b) => b.most - a.most);
  const counts = groupsOf(known, ({ most }) => most);
  return counts.map((alike) => `${alike[0].most} on ${some(alike.map(({ name }) => name))}`).join("; ");
}

const ADVICE_CELLS = {
  Fastest: fastestCell,
  Cheapest: (field) => lowestCell(field, "cost"),
  "Least energy": (field) => lowestCell(field, "energy"),
  "Most devices worth asking for": devicesCell,
};

function adviceCells({ parts, candidates }, field) {
  if (field.length === candidates.length) return parts;
  return parts.map((cell) => {
    const [start, label] = cell.match(/^<td[^>]*data-label="([^"]*)">/);
    return label in ADVICE_CELLS ? `${start}${ADVICE_CELLS[label](field, candidates)}</td>` : cell;
  });
}

// Sentences, as HTML, on the rows of the advice that are shown.
function adviceInShort(fields) {
  const titles = {
    "Highest rate": (field) => (ranked(field).length > 1 ? ranked(field).slice(0, 1) : []),
    "Lowest cost": (field) => lowest(field, "cost"),
    "Least energy": (field) => lowest(field, "energy"),
  };
  return Object.entries(titles).flatMap(([title, winnersOf]) => {
    const contests = fields.map(winnersOf).filter((winners) => winners.length);
    const wins = groupsOf(contests.flat(), ({ name }) => name);
    const most = Math.max(...wins.map((each) => each.length));
    const names = wins.filter((each) => each.length === most).map(([{ name }]) => name);
    const ties = contests.flat().length > contests.length ? ", counting ties" : "";
    const among = counted(contests.length, "workload");
    const who = names.length > 1 ? `${listed(names)}, each in` : `${names[0]}, for`;
    return contests.length ? [`${title}: ${who} ${most} of ${among}${ties}.`] : [];
  });
}
