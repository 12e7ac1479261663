// A line chart of figures between 0 and 1 by night. It is drawn at its size in pixels, so its text never scales.

const DAY_MS = 86_400_000;
const HEIGHT = 220;
const MARGIN = { left: 36, right: 8, top: 10, bottom: 24, inner: 14 };
const PX_A_DATE = 110;
const PX_A_DOT = 9;

function svg(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children.flat());
  return node;
}

export const day = (night) => new Date(night).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });

/** The shapes and dashes tell the series apart without colour. */
const DOTS = { f1: "m-4,0a4,4 0 1 0 8,0a4,4 0 1 0-8,0", precision: "m0,-4.5l4.5,8h-9z", recall: "m-3.5,-3.5h7v7h-7z" };

function series(name, points, withDots) {
  return svg("g", { class: `series ${name}` },
    svg("polyline", { points: points.join(" ") }),
    withDots ? points.map((point) => svg("path", { d: `M${point}${DOTS[name]}` })) : [],
  );
}

export const legendKey = (name) =>
  svg("svg", { width: 36, height: 12, "aria-hidden": true }, series(name, [[0, 6], [36, 6]], false), series(name, [[18, 6]], true));

/** Each of `nights` has `night`, `precision`, `recall` and `f1`, and they are in order. */
export function lineChart(nights, width, description) {
  const names = Object.keys(DOTS).reverse(); // F1 on top
  const values = nights.flatMap((each) => names.map((name) => each[name])).filter((value) => value !== null);
  // In tenths. From 0 to 1, a gain of a few hundredths would not show.
  const low = Math.min(Math.floor(Math.min(...values) * 10), 9);
  const high = Math.max(Math.ceil(Math.max(...values) * 10), low + 1);
  const y = (value) => MARGIN.top + ((high - value * 10) / (high - low)) * (HEIGHT - MARGIN.top - MARGIN.bottom);

  const first = Date.parse(nights[0].night);
  const days = (Date.parse(nights.at(-1).night) - first) / DAY_MS;
  const [left, span] = [MARGIN.left + MARGIN.inner, width - MARGIN.left - MARGIN.right - 2 * MARGIN.inner];
  const x = (time) => left + span * (days ? (time - first) / DAY_MS / days : 0.5);

  const step = high - low > 5 ? 1 : 0.5;
  const levels = Array.from({ length: (high - low) / step + 1 }, (_, i) => (low + i * step) / 10);
  const level = (value) =>
    svg("g", {},
      svg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
      svg("text", { x: MARGIN.left - 6, y: y(value) + 4, "text-anchor": "end" }, value.toFixed(2)),
    );
  const gaps = Math.min(days, Math.max(Math.floor(span / PX_A_DATE / 1.5), 1));
  const date = (_, i) => {
    const time = first + Math.round((days * i) / (gaps || 1)) * DAY_MS;
    const anchor = gaps && { 0: "start", [gaps]: "end" }[i];
    return svg("g", {},
      svg("line", { x1: x(time), x2: x(time), y1: MARGIN.top, y2: HEIGHT - MARGIN.bottom + 4 }),
      svg("text", { x: x(time), y: HEIGHT - 5, "text-anchor": anchor || "middle" }, day(time)),
    );
  };
  const line = (name) => {
    const points = nights.filter((each) => each[name] !== null).map((each) => [x(Date.parse(each.night)), y(each[name])]);
    return series(name, points, points.length * PX_A_DOT <= span);
  };
  return svg("svg", { width, height: HEIGHT, role: "img", "aria-label": description },
    levels.map(level),
    Array.from({ length: gaps + 1 }, date),
    names.map(line),
  );
}
