// The uploaded files: their progress, what could not be tagged, and the downloads.

import { getFirst, request } from "../api.js";
import { $, attempt, count, el, moment, save, stateBadge, syncList, toast } from "../dom.js";

const FORMATS = { ris: "RIS", nbib: ".nbib", xlsx: "Excel", csv: "CSV", json: "JSON", jsonl: "JSON Lines" };
const PAGE = 10;
const POLL_MS = 1000;

let wanted = PAGE;
let jobs = [];
let timer;

const isActive = (job) => job.state === "queued" || job.state === "running";

export async function showJobs() {
  await attempt($("no-jobs"), $("jobs-error"), async (signal) => {
    const page = await getFirst("jobs", wanted, signal);
    jobs = page.items;
    // A job at work is redrawn only when its state changes, so that its Cancel button keeps the focus.
    syncList($("jobs"), jobs.map((job) => (isActive(job) ? pick(job) : job)), jobItem);
    jobs.forEach((job, i) => isActive(job) && showProgress($("jobs").children[i], job));
    $("no-jobs").hidden = jobs.length > 0;
    $("more-jobs").hidden = !page.next;
  });
  clearTimeout(timer);
  if (jobs.some(isActive) && !$("tab-files").hidden) timer = setTimeout(showJobs, POLL_MS);
}

const pick = ({ id, name, state, created }) => ({ id, name, state, created });

function showProgress(item, { done, total }) {
  item.querySelector("progress").value = done / total;
  item.querySelector(".so-far").textContent = `${done.toLocaleString("en")} of ${count(total, "record")}`;
}

function jobItem(job) {
  const head = el("div", { class: "row split" }, el("h3", {}, job.name), stateBadge(job.state));
  const remove = el("button", { class: "small quiet delete", onclick: () => removeJob(job, remove) }, isActive(job) ? "Cancel" : "Delete");
  if (isActive(job)) {
    const bar = el("progress", { "aria-label": `Tagging ${job.name}` });
    return el("li", {}, head, bar, el("div", { class: "row" }, el("span", { class: "hint so-far" }), remove));
  }
  const summary = [`Tagged ${job.tagged.toLocaleString("en")} of ${count(job.total, "record")}`, job.summary && `read as ${job.summary.format}`, moment(job.created), job.model];
  return el("li", {},
    head,
    el("p", { class: "hint" }, summary.filter(Boolean).join(" · ")),
    job.notes.map((note) => el("p", { class: "hint" }, note)),
    job.error && el("p", { class: "error" }, job.error),
    job.summary && preview(job.summary.preview),
    job.skipped > 0 && untagged(job),
    el("div", { class: "row" }, job.state === "done" ? downloads(job) : [], remove),
  );
}

function preview(records) {
  const item = ({ id, title, abstract, authors, journal, year }) =>
    el("li", {},
      el("strong", {}, title || "No title"),
      el("span", { class: "hint" }, [id, year, journal, authors].filter(Boolean).join(" · ")),
      el("span", {}, abstract || "No abstract"),
    );
  return el("ol", { class: "plain preview", "aria-label": "The first records, as they were read" }, records.map(item));
}

function untagged({ skipped, problems }) {
  const rest = skipped - problems.length;
  return el("details", {},
    el("summary", {}, `${count(skipped, "record")} not tagged`),
    el("ul", { class: "reasons" },
      problems.map(({ id, reason }) => el("li", {}, `${id}: ${reason}`)),
      rest > 0 && el("li", {}, `and ${rest.toLocaleString("en")} more, each with its reason in the results`),
    ),
  );
}

function downloads(job) {
  const stem = job.name.replace(/\.gz$/i, "").replace(/\.[^.]*$/, "");
  const buttons = Object.entries(FORMATS).map(([format, label]) => {
    const download = async (signal) =>
      save(await request("GET", `jobs/${job.id}/results?format=${format}`, { blob: true, signal }), `${stem}-tagged.${format}`);
    const button = el("button", { class: "small", onclick: () => attempt(button, $("jobs-error"), download) }, label);
    return button;
  });
  return [el("span", { class: "hint" }, "Download as"), ...buttons];
}

function removeJob(job, button) {
  if (!confirm(`Delete ${job.name} and its results from the server?`)) return;
  attempt(button, $("jobs-error"), async () => {
    await request("DELETE", `jobs/${job.id}`);
    toast(`Deleted ${job.name}`);
    await showJobs();
  });
}

$("more-jobs").addEventListener("click", () => {
  wanted += PAGE;
  showJobs();
});
