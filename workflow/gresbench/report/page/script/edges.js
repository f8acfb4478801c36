// Fades the edge of a box that has more to scroll to. Phones draw no scroll bar, and a figure that
// is cut off there looks like another figure.
function fadeEdges(box) {
  const update = () => {
    const [right, below] = [box.scrollWidth - box.scrollLeft - box.clientWidth, box.scrollHeight - box.scrollTop - box.clientHeight];
    box.classList.toggle("goes-on", (box.matches(".chips") ? below : right) > 2);
  };
  box.addEventListener("scroll", update);
  const sizes = new ResizeObserver(update);
  for (const each of [box, ...all("table", box)]) sizes.observe(each);
}
