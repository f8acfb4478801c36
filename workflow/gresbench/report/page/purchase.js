// The same as analysis/purchase/ranking.py. An estimate is [value, low, high].
function rankOffers({ terms, parts, power, reference: wanted, quantiles }) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const total = sum(parts.map((part) => part.share));
  const work = parts
    .filter((part) => part.share > 0)
    .flatMap(({ share, workloads }) => workloads.map((w) => ({ ...w, share: share / total / workloads.length })));
  const every = terms.offers.map((offer) => {
    const gaps = work.filter((w) => Object.hasOwn(w.gaps, offer.target));
    return { ...offer, gaps, cannotRun: gaps.filter((w) => w.gaps[offer.target].cannot_run) };
  });
  const unranked = every.filter((offer) => offer.gaps.length);
  const ranked = every.filter((offer) => !offer.gaps.length);
  if (!ranked.length) return { reference: null, ranked, unranked };
  const base = ranked.find((offer) => offer.target === wanted) ?? ranked[0];
  const reference = base.target;

  for (const offer of ranked) {
    const { target } = offer;
    const times = work.map((w) => (w.share * w.rates[reference].rate) / w.rates[target].rate);
    const time = sum(times);
    offer.speed = 1 / time;
    offer.weights = times.map((each) => each / time);
    const measured = sum(work.map((w, place) => offer.weights[place] * (w.rates[target].watts ?? 0)));
    const watts = Object.hasOwn(power, target) ? power[target] ?? measured : null;
    const hasEnergy = watts && terms.years && terms.energy_price !== null;
    offer.energy = hasEnergy ? (watts / 1000) * 8760 * terms.years * terms.energy_price : null;
    offer.cost = offer.price + (offer.energy ?? 0);
    offer.nodes = terms.budget ? Math.floor(terms.budget / offer.cost + 1e-9) : null;
    offer.totalWork = (offer.nodes ?? 0) * offer.speed;
  }

  function quantile(freedom) {
    const at = Math.min(1, 1 / freedom) * (quantiles.length - 1);
    const below = Math.min(Math.floor(at), quantiles.length - 2);
    return quantiles[below] * (quantiles[below + 1] / quantiles[below]) ** (at - below);
  }

  function ratio(top, bottom) {
    const value = top.speed / top.cost / (bottom.speed / bottom.cost);
    if (top === bottom) return [value, NaN, NaN];
    const slopes = new Map([top.target, bottom.target, reference].map((name) => [name, work.map(() => 0)]));
    for (const [sign, offer] of [[1, top], [-1, bottom]]) {
      offer.weights.forEach((weight, place) => {
        slopes.get(offer.target)[place] += sign * weight;
        slopes.get(reference)[place] -= sign * weight;
      });
    }
    const errors = [];
    for (const [target, ofTarget] of slopes) {
      const used = work.map((w, place) => ({ ...w.rates[target], slope: Math.abs(ofTarget[place]) })).filter((r) => r.slope);
      if (used.some((rate) => rate.units === null)) return [value, NaN, NaN];
      if (used.length) errors.push([sum(used.map((r) => r.slope * r.error)), Math.min(...used.map((r) => r.units))]);
    }
    const variance = sum(errors.map(([error]) => error ** 2));
    if (variance < 1e-30) return [value, value, value];
    const freedom = variance ** 2 / sum(errors.map(([error, count]) => error ** 4 / (count - 1)));
    const factor = Math.exp(quantile(freedom) * Math.sqrt(variance));
    return [value, value / factor, value * factor];
  }

  ranked.sort((one, other) => other.speed / other.cost - one.speed / one.cost);
  for (const offer of ranked) {
    offer.value = ratio(offer, base);
    if (offer === ranked[0]) continue;
    offer.againstFirst = ratio(offer, ranked[0]);
    offer.breakEven = offer.againstFirst.map((each) => offer.cost * each - (offer.energy ?? 0));
  }
  return { reference, ranked, unranked };
}

// The same as report/purchase_answer.py, and the table of purchase.py.
function describeOffers({ terms, reference: wanted }, { reference, ranked, unranked }) {
  const format = (value, options) => value.toLocaleString("en-US", { roundingMode: "halfEven", ...options });
  const whole = (value) => format(value, { maximumFractionDigits: 0 });
  const figure = (value) => (value >= 99.95 ? whole(value) : value.toPrecision(3));
  const times = (ratio) => `${ratio >= 0.1 && ratio < 10 ? ratio.toFixed(2) : figure(ratio)}x`;
  const money = (amount) => `${figure(Math.max(amount, 0))} ${terms.currency}`.trimEnd();
  const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
  const gapsOf = (offer) => (offer.cannotRun.length ? offer.cannotRun : offer.gaps);
  const shareOf = (offer) => {
    const share = gapsOf(offer).reduce((total, w) => total + w.share, 0);
    return share < 0.01 ? "under 1%" : `${Math.floor(100 * share + 0.5 + 1e-9)}%`;
  };
  const [first, second] = ranked;

  function choice() {
    if (!first) return "No offer has a figure for all of the work, so none can be ranked.";
    const name = first.target;
    if (!second) {
      return `${name} is the only offer${unranked.length ? " with a figure for all of the work" : ""}, so there is no ranking.`;
    }
    const [lead, high, low] = second.againstFirst.map((ratio) => 1 / ratio);
    const basis = first.energy === null ? "energy not counted" : `with energy for ${terms.years} year${terms.years === 1 ? "" : "s"}`;
    const gives = `${times(lead)} the work for money of ${second.target}`;
    if (Number.isNaN(low)) {
      return `${name} is ahead, with ${gives}, ${basis}. Fewer than 3 repeats give no interval, so run more before you buy.`;
    }
    const said = `gives ${gives} (95% interval ${times(low)} to ${times(high)}), ${basis}.`;
    if (low <= 1 + 1e-9) {
      return `${name} and ${second.target} cannot be told apart: ${name} ${said} Run more repeats, or choose on other grounds.`;
    }
    const isOpen = unranked.some((offer) => !offer.cannotRun.length);
    return isOpen ? `Of the offers that were measured, ${name} is best: it ${said}` : `Best buy: ${name} ${said}`;
  }

  function breakEven({ target, price, breakEven: [value, low, high] }) {
    if (value <= 0) return `${target} would not win even if it were free, because of its energy.`;
    const ends = Number.isNaN(low) ? "" : ` (${figure(Math.max(low, 0))} to ${figure(high)})`;
    return `${target} would win below ${money(value)} a node${ends}. It costs ${money(price)}.`;
  }

  function* budget() {
    const most = ranked.reduce((best, offer) => (offer.totalWork > best.totalWork ? offer : best));
    if (!most.nodes) {
      yield `${money(terms.budget)} buys no node. The cheapest needs ${money(Math.min(...ranked.map((offer) => offer.cost)))}.`;
      return;
    }
    const work = most.target === reference ? "" : `, as fast as ${figure(most.totalWork)} of ${reference}`;
    yield `${money(terms.budget)} buys ${counted(most.nodes, "node")} of ${most.target}${work}.`;
    if (most !== first) yield `That is more work than the ${counted(first.nodes, "node")} of ${first.target} that it buys.`;
  }

  function gap(offer) {
    const [workload, ...more] = gapsOf(offer);
    const example = `${workload.name}: ${workload.gaps[offer.target].cause}${more.length ? `; and ${more.length} more` : ""}`;
    return offer.cannotRun.length
      ? `${offer.target} scores 0, since it cannot run ${shareOf(offer)} of the work (${example}).`
      : `${offer.target} has no figure for ${shareOf(offer)} of the work (${example}). Measure that.`;
  }

  function* sentences() {
    yield choice();
    if (second) yield breakEven(second);
    if (terms.budget && first) yield* budget();
    yield* unranked.slice(0, 3).map(gap);
    if (unranked.length > 3) yield `The table has ${counted(unranked.length - 3, "more offer")} without a figure for all of the work.`;
    if (second && reference !== wanted) {
      const why = terms.offers.some((offer) => offer.target === wanted) ? "lacks some of the work" : "is not an offer";
      yield `Work for money is against ${reference}, since ${wanted} ${why}.`;
    }
  }

  function cells(offer) {
    const name = [offer.target, counted(offer.devices, "device")];
    if (offer.gaps.length) {
      const [text, verb] = offer.cannotRun.length ? ["0", "cannot run"] : ["not measured", "lacks"];
      return [name, [text, `${verb} ${shareOf(offer)}`, "lost"], [], [], [], []];
    }
    const ranged = ([value, low, high], form) => [form(value), Number.isNaN(low) ? "" : `${form(low)} to ${form(high)}`];
    const work = offer.nodes ? `as fast as ${figure(offer.totalWork)} of ${reference}` : "";
    return [
      name,
      offer.target === reference ? [times(1), "the reference"] : ranged(offer.value, times),
      [times(offer.speed)],
      [money(offer.cost), offer.energy ? `${money(offer.energy)} is energy` : ""],
      offer === first ? [] : offer.breakEven[0] > 0 ? ranged(offer.breakEven, money) : ["never"],
      offer.nodes === null ? [] : [counted(offer.nodes, "node"), work],
    ];
  }

  return { sentences: [...sentences()], rows: [...ranked, ...unranked].map(cells) };
}

{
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
    return { ...given, terms, parts: given.parts.map((part) => ({ ...part, share: values.get(`share.${part.name}`) })) };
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

  function restore() {
    for (const input of inputs) {
      const stored = address.get(input.name);
      input.value = stored === "none" ? "" : stored ?? input.defaultValue;
    }
    draw();
  }

  form.addEventListener("input", ({ target: input }) => {
    address.set(input.name, input.value === input.defaultValue ? null : input.value || "none");
    draw();
  });
  form.addEventListener("reset", (event) => {
    event.preventDefault();
    for (const input of inputs) if (address.get(input.name) !== null) address.set(input.name, null);
    restore();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  address.watch(restore);
  form.hidden = false;
  restore();
}
