// The other half of packing.py, and what all the scripts share.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'" };
const textOf = (html) =>
  html.replace(/(<[^>]*>)+/g, "\n").replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity);

// By number, as the rows name them.
const targets = all("#filters [name=target]").map((box) => ({
  box,
  name: box.value,
  words: `${box.value}\n${box.dataset.devices}`,
}));
