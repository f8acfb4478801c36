// The same as report/purchase_choice.py.
function chooseOffer(purchase, ranking, { times, counted }) {
  const { terms, slowNodes } = purchase;
  const { ranked, unranked } = ranking;
  const [first, second] = ranked;
  if (!first) return ["No offer has a figure for all of the work, so none can be ranked."];
  const name = first.target;
  const tooDear = first.nodes === 0 ? ` The budget buys no node of ${name}.` : "";
  const isOpen = unranked.some((offer) => !offer.cannotRun.length);
  if (!second) {
    if (!unranked.length) return [`${name} is the only offer, so there is no ranking.${tooDear}`];
    if (!isOpen) return [`Only ${name} can run all of the work.${tooDear}`];
    return [`Only ${name} has a figure for all of the work, so there is no ranking.${tooDear}`];
  }
  const healthy = withoutSlowNodes(purchase);
  const hasInterval = (rival) => !Number.isNaN(rival.againstFirst[1]);
  const notBeaten = (of) => of.ranked.slice(1).filter((rival) => !(1 / rival.againstFirst[2] > 1 + 1e-9));

  function figure(rival) {
    const [lead, high, low] = rival.againstFirst.map((ratio) => 1 / ratio);
    const said = `${times(lead)} the work for money of ${rival.target}`;
    return hasInterval(rival) ? `${said} (95% interval ${times(low)} to ${times(high)})` : said;
  }

  function alike(of) {
    const names = [of.ranked[0], ...notBeaten(of).filter(hasInterval)].map((offer) => offer.target);
    return `${names.slice(0, -1).join(", ")} and ${names.at(-1)}`;
  }

  function uneven() {
    const larger = aheadAtOneSize(ranking)?.target;
    if (larger) {
      const until = `${name} is measured on ${counted(first.devices, "device")}`;
      return `${name} and ${larger} cannot be ranked until ${until}: ${name} leads only when extrapolated, and ${larger} leads at a size that both ran.`;
    }
    const other = aheadWithLikePower(purchase, ranking)?.target;
    if (!other) return null;
    const how = Object.keys(purchase.gpuPower).length ? "if only the GPUs' power counts for all" : "without energy";
    const why = `${name} leads with whole nodes' power set against GPUs' alone, and ${other} leads ${how}`;
    return `${name} and ${other} cannot be ranked until every offer has watts: ${why}.`;
  }

  function verdict() {
    const close = notBeaten(ranking);
    const rival = close[0] ?? second;
    const energy = first.energy === null ? "energy not counted" : `with energy for ${terms.years} year${terms.years === 1 ? "" : "s"}`;
    const said = `${figure(rival)}, ${energy}`;
    const isCause =
      healthy && (healthy.ranked.length < ranked.length || healthy.ranked[0].target !== name || (close.length && !notBeaten(healthy).length));
    const blame = isCause ? `That includes slow hardware: ${slowNodes}.` : "";
    if (!hasInterval(rival)) {
      const advice = blame || "Fewer than 3 repeats give no interval, so run more before you buy.";
      if (times(1 / rival.againstFirst[0]) === times(1)) return `${name} and ${rival.target} are level, ${energy}. ${advice}`;
      return `${name} is ahead, with ${said}. ${advice}`;
    }
    if (close.length) {
      return `${alike(ranking)} cannot be told apart: ${name} gives ${said}. ${blame || "Run more repeats, or choose on other grounds."}`;
    }
    if (blame) return `${name} is ahead, with ${said}. ${blame}`;
    if (isOpen) return `Of the offers that were measured, ${name} is best: it gives ${said}.`;
    return `${tooDear ? "" : "Best buy: "}${name} gives ${said}.`;
  }

  function without() {
    if (healthy.ranked.length < ranked.length) return "some work has no figure. Measure it on another node.";
    const [best, next] = healthy.ranked;
    const [close] = notBeaten(healthy);
    if (!close) return `${best.target} is best, at ${figure(next)}.`;
    return hasInterval(close) ? `${alike(healthy)} cannot be told apart.` : `${best.target} gives ${figure(close)}, with no interval.`;
  }

  return [(uneven() ?? verdict()) + tooDear, ...(healthy ? [`Without ${slowNodes}, ${without()}`] : [])];
}
