// Requests to the service, and the API key that it may want.

import { $, onSubmit } from "./dom.js";

const KEY = "medleaf-api-key";
const NO_KEY = "This server needs its API key.";

let asking = null;
let timesDeclined = 0;

/** The answer, parsed. A failure throws an Error with the service's own explanation, and its details as `problem`. */
export async function request(method, path, options = {}) {
  const declinedBefore = timesDeclined;
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const reply = await send(method, path, key, options);
    if (reply.status === 401) {
      // One Cancel answers for all the requests that were on their way.
      if (timesDeclined > declinedBefore) throw new Error(NO_KEY);
      if (sessionStorage.getItem(KEY) === key) await (asking ??= askForKey(key !== null));
      continue;
    }
    if (reply.status >= 400) throw await failure(reply);
    const answer = options.blob || reply.status === 204 ? reply.response : JSON.parse(await reply.response.text());
    options.signal?.throwIfAborted();
    return answer;
  }
}

export const post = (path, json, signal) => request("POST", path, { json, signal });

/** A query value may be a list, to repeat its name. Empty ones are left out. */
export function get(path, query = {}, signal = undefined) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return request("GET", `${path}?${new URLSearchParams(pairs.filter(([, value]) => value))}`, { signal });
}

/** The first `wanted` items of a paged list, with the last page's other fields. */
export async function getFirst(path, wanted, signal) {
  let page = { items: [], next: null };
  do {
    const more = await get(path, { limit: Math.min(wanted - page.items.length, 200), after: page.next }, signal);
    page = { ...more, items: [...page.items, ...more.items] };
  } while (page.next && page.items.length < wanted);
  return page;
}

// Not fetch, which cannot report an upload's progress.
function send(method, path, key, { json, form, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const xhr = new XMLHttpRequest();
    xhr.open(method, path);
    xhr.responseType = "blob";
    // A header carries bytes, and the service compares the key's UTF-8.
    if (key) xhr.setRequestHeader("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`);
    if (json) xhr.setRequestHeader("Content-Type", "application/json");
    if (onProgress) xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onload = () => resolve(xhr);
    xhr.onerror = xhr.onabort = () => reject(new Error("The server did not answer. Check that it is running, and try again."));
    signal?.addEventListener("abort", () => xhr.abort());
    xhr.send(json ? JSON.stringify(json) : form);
  });
}

async function failure(reply) {
  const isProblem = reply.getResponseHeader("Content-Type")?.includes("problem+json");
  const problem = isProblem ? JSON.parse(await reply.response.text()) : {};
  return Object.assign(new Error(problem.detail ?? `The server answered with status ${reply.status}.`), { problem });
}

function askForKey(wasWrong) {
  const dialog = $("key-dialog");
  $("key-error").textContent = wasWrong ? "That key was not accepted." : "";
  $("key").value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.onclose = () => {
      asking = null;
      if (dialog.returnValue) return resolve();
      timesDeclined += 1;
      reject(new Error(NO_KEY));
    };
  });
}

onSubmit($("key-form"), () => {
  sessionStorage.setItem(KEY, $("key").value.trim());
  $("key-dialog").close("given");
});
$("key-cancel").addEventListener("click", () => $("key-dialog").close());
