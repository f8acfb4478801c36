// The same as report/purchase_answer.py, and the table of purchase.py.
function describeOffers(purchase, ranking) {
  const { terms, reference: wanted } = purchase;
  const { reference, ranked, unranked, base } = ranking;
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
    const work = most.target === reference ? "" : `, as fast as ${figure(most.totalWork)} nodes of ${reference}`;
    yield `${money(terms.budget)} buys ${counted(most.nodes, "node")} of ${most.target}${work}.`;
    if (most !== first && first.nodes) yield `That is more work than the ${counted(first.nodes, "node")} of ${first.target} that it buys.`;
  }

  function gap(offer) {
    const [workload, ...more] = gapsOf(offer);
    const example = `${workload.name}: ${workload.gaps[offer.target].cause}${more.length ? `; and ${more.length} more` : ""}`;
    const size = workload.gaps[offer.target].measure_on;
    return offer.cannotRun.length
      ? `${offer.target} scores 0, since it cannot run ${shareOf(offer)} of the work (${example}).`
      : `${offer.target} has no figure for ${shareOf(offer)} of the work (${example}). Measure ${size ? `it on ${size}` : "that"}.`;
  }

  function* sentences() {
    yield* chooseOffer(purchase, ranking, { times, counted });
    if (second) yield breakEven(second);
    if (terms.budget && first) yield* budget();
    yield* unranked.slice(0, 3).map(gap);
    if (unranked.length > 3) yield `The table has ${counted(unranked.length - 3, "more offer")} without a figure for all of the work.`;
    if (second && ranking.work.length > 1) {
      const average = `an average node of the ranked offers, since ${wanted} lacks some of the work`;
      yield `A workload's share is its part of the running time on ${base.length === 1 ? `a node of ${base[0]}` : average}.`;
    }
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
