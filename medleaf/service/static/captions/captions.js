// The Captions tab: ordering and downloading captions, sliding between two, and the game against the discriminator.

import { get, post, request } from "../api.js";
import { copy } from "../clipboard.js";
import { $, attempt, count, el, onSubmit, save, toast } from "../dom.js";

const MOST_SHOWN = 1000;
const STEPS = 11;

let shown = null; // The request behind the list, with its seed, and the captions in the list.
let waypoints = [];
const tries = new Map(); // Whether each caption passed. Sending one again does not count twice.

const percent = (probability) => `${Math.round(100 * probability)}%`;

const caption = ({ text, label, findings = [] }) =>
  el("div", { class: "caption" },
    el("p", { class: "text" }, text),
    el("div", { class: "row" },
      label && el("span", { class: "badge" }, label),
      findings.filter((name) => name !== label).map((name) => el("span", { class: "badge good" }, name)),
    ),
  );

/** A model that a user trained has labels of its own, and may have been promoted since the tab was last shown. */
export function showCaptions() {
  attempt($("captions-error"), $("captions-error"), async (signal) => {
    const { labels, findings } = await get("captions/labels", {}, signal);
    for (const side of ["with", "without"]) showFindings(side, findings);
    for (const select of [$("generate-label"), $("game-label")]) {
      const before = select.value;
      select.replaceChildren(new Option("No label", ""), ...labels.map((label) => new Option(label, label, false, label === before)));
    }
  });
}

function handle(name, work) {
  onSubmit($(`${name}-form`), () => attempt($(`${name}-form`), $(`${name}-error`), work));
}

const ticked = (side) => [...$(side).querySelectorAll(":checked")].map((box) => box.value);

function showFindings(side, findings) {
  const before = ticked(side);
  $(side).hidden = findings.length === 0;
  $(side).querySelector(".row").replaceChildren(
    ...findings.map((name) =>
      el("label", { class: "chip" }, el("input", { type: "checkbox", value: name, checked: before.includes(name) }), name),
    ),
  );
}

handle("generate", async (signal) => {
  const asked = {
    label: $("generate-label").value || null,
    with: ticked("with"),
    without: ticked("without"),
    n: $("how-many").valueAsNumber,
    temperature: $("temperature").valueAsNumber,
    seed: $("seed").value === "" ? null : $("seed").valueAsNumber,
  };
  const { captions, seed } = await post("captions/generate", { ...asked, n: Math.min(asked.n, MOST_SHOWN) }, signal);
  shown = { asked: { ...asked, seed }, captions };
  const part = captions.length < asked.n ? `The first ${captions.length.toLocaleString("en")} of ` : "";
  $("generation-summary").textContent = `${part}${count(asked.n, "caption")}, seed ${seed}`;
  $("generated").replaceChildren(...captions.map((each) => el("li", {}, caption(each))));
  $("download-captions-error").textContent = "";
  $("no-captions").hidden = true;
  $("generation").hidden = false;
  $("generated").scrollTop = 0;
});

$("copy-captions").addEventListener("click", () =>
  copy(shown.captions.map(({ text }) => text).join("\n"), count(shown.captions.length, "caption")),
);

for (const button of $("take-captions").querySelectorAll("button[value]")) {
  button.addEventListener("click", () =>
    attempt(button, $("download-captions-error"), async (signal) => {
      const json = { ...shown.asked, format: button.value };
      if (json.n > MOST_SHOWN) toast(`Writing ${count(json.n, "caption")}. The file is saved when it is whole.`);
      save(await request("POST", "captions/export", { json, blob: true, signal }), `captions-${json.seed}.${json.format}`);
    }),
  );
}

$("temperature").addEventListener("input", () => {
  $("temperature-value").textContent = $("temperature").valueAsNumber.toFixed(1);
});

handle("slide", async (signal) => {
  const asked = { start: $("start").value, end: $("end").value, steps: STEPS };
  waypoints = (await post("captions/interpolate", asked, signal)).captions;
  Object.assign($("position"), { max: waypoints.length - 1, value: 0 });
  $("way").hidden = false;
  $("position").focus();
  showWaypoint();
});

function showWaypoint() {
  const waypoint = waypoints[$("position").value];
  $("position").ariaValueText = `${percent(waypoint.position)} of the way`;
  $("waypoint").replaceChildren(caption(waypoint));
}

$("position").addEventListener("input", showWaypoint);

handle("game", async (signal) => {
  const text = $("attempt").value.trim();
  const verdict = await post("discriminate", { caption: text, label: $("game-label").value || null }, signal);
  tries.set(text, verdict.real);
  $("tally").textContent = `Fooled it with ${[...tries.values()].filter(Boolean).length} of ${tries.size}`;
  const facts = [
    `Critic's score ${verdict.critic_score.toFixed(2)}`,
    verdict.label && `fit to ${verdict.label} ${percent(verdict.label_fit)}`,
    verdict.likeliest_label && `likeliest label: ${verdict.likeliest_label}`,
  ];
  $("verdict").replaceChildren(
    el("div", { class: `caption ${verdict.real ? "won" : "lost"}` },
      el("strong", {}, verdict.real ? "You fooled it" : "It caught you"),
      el("p", {}, `It puts the chance that this is real at ${percent(verdict.probability)}.`),
      el("progress", { value: verdict.probability, "aria-hidden": true }),
      verdict.reasons.length > 0 && el("p", {}, `Against it: ${verdict.reasons.join(" ")}`),
      el("p", { class: "hint" }, facts.filter(Boolean).join(" · ")),
    ),
  );
});
