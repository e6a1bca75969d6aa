// The nodes before and after, each a vessel that is filled as far as its requests go.

import { titled } from "../common/cards.js";
import { h } from "../common/dom.js";
import { label, number, t } from "../common/language.js";

const MOST_LABELLED = 16;
const MOST_DRAWN = 240;
const CAPTION_LENGTH = 9; // what fits under a vessel
const RESOURCES = ["cpu", "memory"];

export function pictureCard({ nodes, summary }) {
  const freed = new Set(summary.nodesFreed);
  const fullness = ({ before }) => Math.max(...RESOURCES.map((resource) => before[resource]));
  const ranked = nodes.toSorted((a, b) => freed.has(a.name) - freed.has(b.name) || fullness(b) - fullness(a));
  const drawn = evenSample(ranked, MOST_DRAWN);
  const shorten = shortener(drawn.map(({ name }) => name));
  const side = (name, count, isGone) =>
    h(
      "figure",
      h("figcaption", h("b", t(name)), " ", t("picture.nodes", { count })),
      h(
        "div.vessels",
        { role: "img", "aria-label": t(`picture.${name}`, { count }) },
        drawn
          .filter(({ change }) => isGone || change !== "added")
          .map((node) => vessel(node, shorten(node.name), name, freed.has(node.name), isGone)),
      ),
    );
  return h(
    drawn.length > MOST_LABELLED ? "section.card.picture.many" : "section.card.picture",
    h(
      "header.heading",
      titled(t("picture.title"), t("nodes.lead")),
      h(
        "p.legend",
        RESOURCES.map((resource) => h(`span.key.${resource}`, t(`resource.${resource}`))),
        h("span.key.freed", t("nodes.freed")),
        summary.addNodes && h("span.key.added", label("nodeChange", "added")),
      ),
    ),
    side("before", summary.nodes, false),
    side("after", nodes.length - freed.size, true),
    drawn.length < nodes.length && h("small", t("picture.sample", { count: drawn.length })),
  );
}

function vessel(node, caption, side, isFreed, isAfter) {
  const isGone = isFreed && isAfter;
  const shares = RESOURCES.map((resource) => `${t(`resource.${resource}`)} ${number(node[side][resource])}%`);
  return h(
    isFreed ? "div.vessel.freed" : node.change === "added" ? "div.vessel.added" : "div.vessel",
    {
      title: [node.name, node.instanceType, ...(isGone ? [t("nodes.freed")] : shares)]
        .filter(Boolean)
        .join(" · "),
    },
    h(
      "div",
      !isGone && RESOURCES.map((resource) => h(`i.${resource}`, { "--percent": node[side][resource] })),
    ),
    h("small", caption),
  );
}

/** Nodes' names mostly differ at the end of the host name, so a caption is the shortest end that is distinct. */
function shortener(names) {
  const isDistinct = (shorten) => new Set(names.map(shorten)).size === new Set(names).size;
  const host = (name) => name.split(".")[0];
  const whole = isDistinct(host) ? host : (name) => name;
  for (let length = CAPTION_LENGTH; ; length++) {
    const shorten = (name) => (whole(name).length > length ? `…${whole(name).slice(-length)}` : whole(name));
    if (isDistinct(shorten)) return shorten;
  }
}

function evenSample(items, most) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, index) => items[Math.floor((index * items.length) / most)]);
}
