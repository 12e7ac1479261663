// The headings' paths, merged into the part of the MeSH tree that leads to them.

import { $, el } from "../dom.js";

export function drawTree(tags, onSelect) {
  const root = { children: new Map() };
  for (const tag of tags) {
    let node = root;
    for (const step of tag.path) {
      const key = step.tree_number ?? `~${step.name}`; // The check tags have no number, and sort last.
      if (!node.children.has(key)) node.children.set(key, { step, children: new Map() });
      node = node.children.get(key);
    }
    node.tag = tag;
  }

  function label({ step, tag }) {
    const title = step.tree_number;
    if (!tag) return el("span", { title }, step.name);
    return el("button", { "data-ui": tag.ui, title, onclick: () => onSelect(tag.ui) }, tag.name);
  }

  function branch(node, isCategory) {
    // Nodes that were only passed through share a line, or a dozen headings would fill several screens.
    const line = [label(node)];
    while (!isCategory && !node.tag && node.children.size === 1) {
      const [child] = node.children.values();
      if (child.tag) break;
      line.push(" › ", label((node = child)));
    }
    const below = node.children.size > 0 && el("ul", { class: "plain" }, branches(node, false));
    return el("li", {}, el("div", { class: "node" }, line), below);
  }

  const branches = (node, areCategories) =>
    [...node.children.keys()].sort().map((key) => branch(node.children.get(key), areCategories));

  $("tree").replaceChildren(...branches(root, true));
}

export function markPath(ui) {
  const end = [...$("tree").querySelectorAll("button")].find((button) => button.dataset.ui === ui);
  for (const item of $("tree").querySelectorAll("li")) item.classList.toggle("on-path", item.contains(end ?? null));
  if (!end) return;
  // Not scrollIntoView, which would also move the page away from the list of headings.
  const [place, frame] = [end, $("tree")].map((node) => node.getBoundingClientRect());
  const isInSight = place.top >= frame.top && place.bottom <= frame.bottom;
  if (!isInSight) $("tree").scrollBy(0, place.top - frame.top - frame.height / 2);
}
