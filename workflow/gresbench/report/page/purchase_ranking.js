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
  ranked.sort((one, other) => (one.target < other.target ? -1 : 1));
  const base = work.every((w) => Object.hasOwn(w.rates, wanted)) ? [wanted] : ranked.map((offer) => offer.target);
  const scale = ranked.find((offer) => offer.target === wanted) ?? ranked[0];
  const reference = scale.target;
  for (const w of work) w.amount = w.share * Math.exp(sum(base.map((name) => Math.log(w.rates[name].rate))) / base.length);
  const timesOf = (target) => work.map((w) => w.amount / w.rates[target].rate);

  for (const offer of ranked) {
    const { target } = offer;
    const times = timesOf(target);
    const time = sum(times);
    offer.speed = sum(timesOf(reference)) / time;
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
    const slopes = new Map([top.target, bottom.target, ...base].map((name) => [name, work.map(() => 0)]));
    for (const [sign, offer] of [[1, top], [-1, bottom]]) {
      offer.weights.forEach((weight, place) => {
        slopes.get(offer.target)[place] += sign * weight;
        for (const name of base) slopes.get(name)[place] -= (sign * weight) / base.length;
      });
    }
    const errors = [];
    for (const [target, ofTarget] of slopes) {
      const used = work.map((w, place) => ({ ...w.rates[target], slope: Math.abs(ofTarget[place]) })).filter((r) => r.slope > 1e-12);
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
    offer.value = ratio(offer, scale);
    if (offer === ranked[0]) continue;
    offer.againstFirst = ratio(offer, ranked[0]);
    offer.breakEven = offer.againstFirst.map((each) => offer.cost * each - (offer.energy ?? 0));
  }
  return { reference, ranked, unranked, work, base };
}
