// One resource over all nodes, ranked from fullest to emptiest. A plan that balances flattens the curve.

import { h, svg } from "../common/dom.js";
import { number, t } from "../common/language.js";

const WIDTH = 300;
const HEIGHT = 170;
const MARGIN = { left: 34, top: 8 };
const MOST_STEPS = 300;

const endingAt = (x, y, text) => svg("text", { x, y, "text-anchor": "end" }, text);

export function curve(nodes, resource, { low, high }) {
  const [before, after] = ["before", "after"].map((side) =>
    nodes.map((node) => node[side][resource]).sort((a, b) => b - a),
  );
  const top = Math.max(100, before[0], after[0]);
  const y = (percent) => HEIGHT * (1 - percent / top);
  const band = (kind, from, to) => svg(`rect.${kind}`, { y: y(to), width: WIDTH, height: y(from) - y(to) });
  const line = (kind, at) => svg(`line.${kind}`, { x2: WIDTH, y1: y(at), y2: y(at) });
  const ticks = [0, low, high, 100].filter((each) => each !== undefined);
  const tally = (key, limit, test) =>
    limit !== undefined &&
    h("small", t(key, { limit, before: before.filter(test).length, after: after.filter(test).length }));
  const tallies = [
    tally("nodes.above", high, (each) => each > high),
    tally("nodes.below", low, (each) => each < low),
  ];
  const box = [-MARGIN.left, -MARGIN.top, WIDTH + MARGIN.left, HEIGHT + MARGIN.top + 22];
  const title = t(`resource.${resource}`);
  return h(
    "figure",
    h("figcaption", h("b", title), tallies),
    svg(
      "svg.curve",
      { viewBox: box.join(" "), role: "img", "aria-label": t("nodes.curve", { resource: title }) },
      band("balanced", 0, top),
      low !== undefined && band("underused", 0, low),
      high !== undefined && band("overused", high, top),
      // Filled even-odd, the two closed curves shade only what lies between them.
      svg("path.change", { d: [before, after].map((side) => `${steps(side, y)}V${HEIGHT}H0Z`).join("") }),
      low !== undefined && line("underused", low),
      high !== undefined && line("overused", high),
      svg("path.before", { d: steps(before, y) }),
      svg("path.after", { d: steps(after, y) }),
      ticks.map((at) => endingAt(-5, y(at) + 4, `${number(at)}%`)),
      svg("text", { y: HEIGHT + 17 }, t("nodes.fullest")),
      endingAt(WIDTH, HEIGHT + 17, t("nodes.emptiest", { count: nodes.length })),
    ),
  );
}

/** A staircase with a step for each node, or for an even sample that keeps the first and the last. */
function steps(ranked, y) {
  const count = Math.min(ranked.length, MOST_STEPS);
  const parts = Array.from({ length: count }, (_, step) => {
    const value = ranked[Math.round((step * (ranked.length - 1)) / (count - 1))];
    return `V${y(value).toFixed(1)}H${(((step + 1) * WIDTH) / count).toFixed(1)}`;
  });
  return `M0 ${y(ranked[0]).toFixed(1)}${parts.join("")}`;
}
