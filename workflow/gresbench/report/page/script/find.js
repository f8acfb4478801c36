// What is typed in Find, as a regular expression for each term. A row must match them all.
const COUNT = /(?<![\w.-])(\d+)[ -]?(gpu|device|node)s?\b/gi;
const NO_DIGIT_AFTER = "(?![.,]?\\d)";

// Punctuation between letters and digits is optional: "resnet50" finds "ResNet-50", and back.
// A number is matched whole: "4" does not find 14, 40 or 1.4.
function pattern(word) {
  const pieces = word.match(/\p{L}+|\d+(?:[.,]\d+)*/gu);
  if (!pieces) return word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const isNumber = (piece) => /^\d/.test(piece ?? "");
  const spelled = pieces.map((piece, at) => {
    if (!isNumber(piece)) return (at ? "[-_ ./:=]?" : "") + [...piece].join("[-_]?");
    const before = at === 0 ? "(?<!\\d[.,]?)" : isNumber(pieces[at - 1]) ? "[-_ /:]" : "[-_ ./:=]?";
    return before + [...piece.replaceAll(",", "")].join(",?").replaceAll(".", "\\.");
  });
  return spelled.join("") + (isNumber(pieces.at(-1)) ? NO_DIGIT_AFTER : "");
}

// `occurs` says whether the page has a term anywhere.
function termsOf(typed, occurs) {
  const terms = [];
  const rest = typed.replace(COUNT, (_, count, noun) => {
    const nouns = noun.toLowerCase() === "node" ? "node" : "(?:cpu )?(?:device|gpu)";
    terms.push(`(?<![\\w.,-])${count} ${nouns}`);
    return " ";
  });
  const sizes = terms.length;
  let phrase = "";
  for (const word of rest.split(/[\s;]+|,(?!\d)/).filter(Boolean)) {
    // A number belongs to the word before it in "batch 4" and "RTX 4090".
    const joined = phrase && /^\d+$/.test(word) && pattern(`${phrase} ${word}`);
    const belongs = joined && (/^batch$/i.test(phrase) || occurs(new RegExp(joined, "iu")));
    if (belongs) terms.pop();
    phrase = belongs ? `${phrase} ${word}` : word;
    terms.push(pattern(phrase));
  }
  return terms.map((term, at) => Object.assign(new RegExp(term, "iu"), { isSize: at < sizes }));
}

const unmatched = (terms, text) => terms.filter((term) => !term.test(text));
