// Sends dropped or chosen files to the service, one after another.

import { request } from "../api.js";
import { $, el, onSubmit } from "../dom.js";
import { showJobs } from "./jobs.js";

let uploads = Promise.resolve();

/** `choices` are about reading this one file. The form's options are about tagging, and hold for all. */
function submit(file, choices = []) {
  const options = [...new FormData($("upload-form")), ...choices].filter(([, value]) => value);
  uploads = uploads.then(() => upload(file, options, choices));
}

async function upload(file, options, choices) {
  const form = new FormData();
  for (const [name, value] of [...options, ["file", file]]) form.append(name, value);
  const onProgress = (part) => {
    $("upload-state").textContent = `${part < 1 ? "Sending" : "Reading"} ${file.name}…`;
    $("upload-progress").value = part;
  };
  onProgress(0);
  $("uploading").hidden = false;
  try {
    const { summary, notes } = await request("POST", "jobs", { form, onProgress });
    showJobs();
    const missing = notes.find((note) => note.includes("were found, so only"));
    if (missing && summary.columns.length > 1 && !choices.length) {
      ask(file, el("p", { class: "hint" }, `${missing}. If a column holds them, choose it.`), columnChoices(summary.columns), choices);
    }
  } catch ({ message, problem }) {
    const columns = problem?.columns;
    const text = columns ? "choose the columns that hold the titles and abstracts." : message;
    const alert = el("p", { class: "error", role: "alert" }, text.includes(file.name) ? text : `${file.name}: ${text}`);
    ask(file, alert, columns ? columnChoices(columns) : readingChoices(message), choices);
  } finally {
    $("uploading").hidden = true;
  }
}

const columnChoices = (columns) =>
  ["Title", "Abstract", "ID"].map((role) =>
    el("label", {}, `${role} column`,
      el("select", { name: `${role.toLowerCase()}_column` }, el("option", { value: "" }, "Automatic"), columns.map((name) => el("option", {}, name))),
    ),
  );

/** The service's message names the field that would settle it. */
const readingChoices = (message) =>
  [...$("reading-choices").content.cloneNode(true).children].filter((label) => message.includes(`the ${label.querySelector("select").name} field`));

/** Show what went wrong with one file, with the choices that apply to it alone. */
function ask(file, message, labels, earlier) {
  const selects = labels.map((label) => label.querySelector("select"));
  for (const select of selects) select.setAttribute("form", ""); // or they would be sent with every file
  const again = () => {
    item.remove();
    submit(file, [...new Map([...earlier, ...selects.map(({ name, value }) => [name, value])])]);
  };
  const item = el("li", { class: "stack" },
    message,
    labels.length > 0 && el("div", { class: "pair" }, labels),
    el("div", { class: "row" },
      el("button", { type: "button", class: "small", onclick: again }, "Try again"),
      el("button", { type: "button", class: "small quiet", onclick: () => item.remove() }, "Dismiss"),
    ),
  );
  $("questions").append(item);
}

$("file").addEventListener("change", () => {
  for (const file of $("file").files) submit(file);
  $("file").value = ""; // or choosing the same file again would do nothing
});

onSubmit($("upload-form"), () => $("file").click());

// A file dropped anywhere counts: the browser would otherwise leave the page to show it.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    location.hash = "files";
    for (const file of event.dataTransfer.files) submit(file);
  });
}
