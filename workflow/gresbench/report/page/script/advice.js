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

const hasRivals = (field) => new Set(field.map(({ target }) => target)).size > 1;

// Those at the size that most have, fastest first.
function ranked(field) {
  const sizes = groupsOf(field, ({ devices }) => `${devices}`);
  const fewer = ([a], [b]) => a.devices[0] - b.devices[0] || a.devices[1] - b.devices[1];
  sizes.sort((a, b) => b.length - a.length || fewer(a, b));
  return sizes[0].sort((a, b) => b.rate[0] - a.rate[0]);
}

// All within the margin of the lowest. It takes two targets with figures in the same unit.
function lowest(field, key) {
  const byUnit = groupsOf(field.filter((each) => each[key]), (each) => each[key][2]);
  return byUnit.filter(hasRivals).flatMap((alike) => {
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
  const lead = first.rate[0] / second.rate[0];
  // The run's verdict is on its own first and second only.
  const verdict = first === everyone[0] && second === everyone[1] && first.verdict;
  const times = lead < 10 ? lead.toFixed(2) : lead.toFixed(lead < 99.95 ? 1 : 0);
  const said = [first.rate[1], `${times}x that of ${second.name} (${verdict || "no verdict"})`];
  const others = field.filter((each) => !rivals.includes(each));
  const unranked = others.map(({ name, rate }) => `${name} gives ${rate[1]}, and is not ranked`);
  return choice([first], [...said, some(unranked, "; ")].filter(Boolean).join("; "));
}

function lowestCell(field, key) {
  const [known, best] = [field.filter((each) => each[key]), lowest(field, key)];
  const among = known.length < field.length ? `; known for ${known.length} of ${field.length}` : "";
  return choice(best, some([...new Set(best.map((each) => each[key][1]))]) + among);
}

function devicesCell(field) {
  const known = field.filter(({ most }) => most).sort((a, b) => b.most - a.most);
  const counts = groupsOf(known, ({ most }) => most);
  const who = (alike) => (alike.length > MOST_NAMED ? `${alike.length} targets` : some(alike.map(({ name }) => name)));
  return counts.map((alike) => `${alike[0].most} on ${who(alike)}`).join(";\n");
}

// A column has its title only if some row has a winner. Otherwise it has its plain heading.
const CONTESTS = [
  { key: "rate", title: "Fastest", plain: "Rate", inShort: "Highest rate" },
  { key: "cost", title: "Cheapest", plain: "Cost", inShort: "Lowest cost" },
  { key: "energy", title: "Least energy", plain: "Energy", inShort: "Least energy" },
];

function winners(field, key) {
  if (key !== "rate") return lowest(field, key);
  return hasRivals(ranked(field)) ? ranked(field).slice(0, 1) : [];
}

function contestCell(key, field, everyone, { isHeld, isNamed }) {
  if (winners(field, key).length) return key === "rate" ? fastestCell(field, everyone) : lowestCell(field, key);
  const said = (each) => (isNamed || field.length > 1 ? `${each.name}: ` : "") + each[key][1];
  const figures = some(field.filter((each) => each[key]).map(said), "; ");
  return isHeld && figures ? `- <small>${figures}; no other target&#39;s figure can be compared</small>` : figures;
}

// Gives the rows of the advice, and its headings, for the targets that are left in each row.
function adviseAgain({ headings, headingWords, rows }) {
  const fields = rows.map(({ field }) => field);
  const isNamed = hasRivals(fields.flat());
  for (const row of rows) row.parts = [...row.item.parts];
  headingWords.forEach((words, at) => {
    const contest = CONTESTS.find(({ title, plain }) => [title, plain].includes(words.trim()));
    if (contest) {
      const isHeld = fields.some((field) => winners(field, contest.key).length);
      const label = (headings[at].firstElementChild.textContent = isHeld ? contest.title : contest.plain);
      for (const { parts, field, item } of rows) {
        const isAsWritten = isHeld && field.length === item.candidates.length;
        if (isAsWritten) continue;
        parts[at] = `<td data-label="${label}">${contestCell(contest.key, field, item.candidates, { isHeld, isNamed })}</td>`;
      }
    } else if (at > 0) {
      for (const { parts, field } of rows) parts[at] = `${parts[at].match(/^<td[^>]*>/)}${devicesCell(field)}</td>`;
    }
  });
}

// Sentences, as HTML, on the rows of the advice that are shown.
function adviceInShort(fields) {
  return CONTESTS.flatMap(({ key, inShort: title }) => {
    const contests = fields.map((field) => winners(field, key)).filter((each) => each.length);
    const wins = groupsOf(contests.flat(), ({ name }) => name);
    const most = Math.max(...wins.map((each) => each.length));
    const names = wins.filter((each) => each.length === most).map(([{ name }]) => name);
    const ties = contests.flat().length > contests.length ? ", counting ties" : "";
    const among = counted(contests.length, "workload");
    const who = names.length > 1 ? `${listed(names)}, each in` : `${names[0]}, for`;
    return contests.length ? [`${title}: ${who} ${most} of ${among}${ties}.`] : [];
  });
}
