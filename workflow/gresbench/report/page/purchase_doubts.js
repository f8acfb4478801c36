// The same as analysis/purchase/doubts.py.
function aheadAtOneSize({ ranked: [first, ...rivals], work }) {
  function atOneSize(own, other) {
    const shared = Object.keys(own.by_size).filter((size) => Object.hasOwn(other.by_size, size));
    if (!shared.length || own.stretch <= Math.max(other.stretch, 1)) return [own.rate, other.rate];
    return [own, other].map((rate) => rate.by_size[Math.max(...shared)]);
  }
  return rivals.find((rival) => {
    const rates = work.map((w) => atOneSize(w.rates[first.target], w.rates[rival.target]));
    const time = (side) => work.reduce((total, w, place) => total + w.amount / rates[place][side], 0);
    return time(1) * rival.cost < time(0) * first.cost * (1 - 1e-9);
  });
}

function aheadWithLikePower(purchase, { ranked }) {
  if (!ranked[0].energy || new Set(ranked.map((offer) => !offer.watts)).size === 1) return null;
  const [other] = rankOffers({ ...purchase, power: purchase.gpuPower }).ranked;
  return other.target === ranked[0].target ? null : other;
}

const withoutSlowNodes = (purchase) => (purchase.slowNodes ? rankOffers({ ...purchase, parts: purchase.healthyParts }) : null);
