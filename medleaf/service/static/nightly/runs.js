// The nightly runs, newest first.

import { get, getFirst } from "../api.js";
import { $, attempt, count, el, moment, stateBadge, syncList } from "../dom.js";

const COUNTS = { new: "new", changed: "retagged", unchanged: "same text", deleted: "deleted", superseded: "superseded", set_aside: "set aside" };
const PAGE = 5;
const POLL_MS = { working: 2000, idle: 15_000 };

let wanted = PAGE;
let timer;

export function showRuns() {
  clearTimeout(timer);
  return attempt($("no-runs"), $("runs-error"), async (signal) => {
    const page = await getFirst("runs", wanted, signal);
    const runs = page.items.map((run, place) => ({ ...run, progress: place ? null : page.progress }));
    const working = !page.next_due;
    syncList($("runs"), runs, runItem);
    $("schedule").replaceChildren(...(working ? [] : schedule(page)));
    $("cursor").textContent = page.cursor ? `Applied up to ${page.cursor}` : "";
    $("no-runs").hidden = runs.length > 0;
    $("more-runs").hidden = !page.next;
    if (!$("tab-nightly").hidden) timer = setTimeout(showRuns, working ? POLL_MS.working : POLL_MS.idle);
  });
}

function schedule({ next_due, scheduled }) {
  const due = new Date(next_due) > new Date() ? `Next run due ${moment(next_due)}.` : `A run has been due since ${moment(next_due)}.`;
  return scheduled ? [due] : [`${due} This server does not start runs itself: have cron run `, el("code", {}, "medleaf nightly"), "."];
}

function runItem(run) {
  const counts = Object.entries(COUNTS).filter(([key]) => run.counts[key] > 0);
  const figure = ([key, label]) =>
    el("div", {}, el("dt", { class: "hint" }, label), el("dd", { class: "number" }, run.counts[key].toLocaleString("en")));
  return el("li", {},
    el("div", { class: "row split" }, el("h3", {}, moment(run.started)), stateBadge(run.state)),
    run.progress && progress(run.progress),
    el("p", { class: "hint" }, filesOf(run)),
    counts.length > 0 && el("dl", { class: "counts" }, counts.map(figure)),
    run.notes.map((note) => el("p", { class: "hint" }, note)),
    run.error && el("p", { class: "error" }, run.error),
    run.counts.set_aside > 0 && setAside(run),
  );
}

function progress({ file, records_read, records_done, files_left }) {
  const done = records_read ? `${records_done.toLocaleString("en")} of ${count(records_read, "record")} read so far are done` : "fetching";
  return el("div", {},
    el("progress", { "aria-label": "Progress", max: records_read || null, value: records_read ? records_done : null }),
    el("p", { class: "hint" }, `${file}: ${done}.`, files_left > 1 && ` ${count(files_left - 1, "more file")} to come.`),
  );
}

function filesOf({ files, state, counts }) {
  const records = count(Object.values(counts).reduce((sum, each) => sum + each), "record");
  if (["running", "waiting"].includes(state)) return `${records} so far`;
  if (!files.length) return state === "succeeded" ? "Nothing new" : "No file completed";
  return `${records} from ${files.length > 1 ? `${count(files.length, "file")}, ${files[0]} to ${files.at(-1)}` : files[0]}`;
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
