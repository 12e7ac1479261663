// The nightly runs, newest first.

import { get, getFirst } from "../api.js";
import { $, attempt, count, el, moment, stateBadge, syncList } from "../dom.js";

const COUNTS = { new: "new", changed: "retagged", unchanged: "same text", deleted: "deleted", superseded: "superseded" };
const PAGE = 5;
const POLL_MS = 5000;

let wanted = PAGE;
let runs = [];
let timer;

export async function showRuns() {
  await attempt($("no-runs"), $("runs-error"), async (signal) => {
    const page = await getFirst("runs", wanted, signal);
    runs = page.items;
    syncList($("runs"), runs, runItem);
    $("cursor").textContent = page.cursor ? `Applied up to ${page.cursor}` : "";
    $("no-runs").hidden = runs.length > 0;
    $("more-runs").hidden = !page.next;
  });
  clearTimeout(timer);
  if (runs.some((run) => ["running", "waiting"].includes(run.state)) && !$("tab-nightly").hidden) timer = setTimeout(showRuns, POLL_MS);
}

function runItem(run) {
  const counts = Object.entries(COUNTS).filter(([key]) => run.counts[key] > 0);
  const figure = ([key, label]) =>
    el("div", {}, el("dt", { class: "hint" }, label), el("dd", { class: "number" }, run.counts[key].toLocaleString("en")));
  return el("li", {},
    el("div", { class: "row split" }, el("h3", {}, moment(run.started)), stateBadge(run.state)),
    el("p", { class: "hint" }, filesOf(run)),
    counts.length > 0 && el("dl", { class: "counts" }, counts.map(figure)),
    run.notes.map((note) => el("p", { class: "hint" }, note)),
    run.error && el("p", { class: "error" }, run.error),
    run.counts.set_aside > 0 && setAside(run),
  );
}

function filesOf({ files, state }) {
  if (files.length > 1) return `${count(files.length, "file")}, ${files[0]} to ${files.at(-1)}`;
  return files[0] ?? (state === "succeeded" ? "Nothing new" : "No file completed");
}

function setAside(run) {
  const list = el("ul", { class: "reasons" });
  const load = async (signal) => {
    const page = await get(`runs/${run.id}/set-aside`, { limit: 200 }, signal);
    list.replaceChildren(...page.items.map(({ file, id, reason }) => el("li", {}, `${file}, ${id}: ${reason}`)));
    if (page.next) list.append(el("li", {}, `and more, at /runs/${run.id}/set-aside`));
  };
  const ontoggle = (event) => event.target.open && attempt(list, $("runs-error"), load);
  return el("details", { ontoggle }, el("summary", {}, `${count(run.counts.set_aside, "record")} set aside`), list);
}

$("refresh-runs").addEventListener("click", showRuns);
$("more-runs").addEventListener("click", () => {
  wanted += 2 * PAGE;
  showRuns();
});
