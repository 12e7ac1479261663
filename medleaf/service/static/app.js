// Shows the tab that the address names. Each tab's module wires up its own controls.

import { showCaptions } from "./captions/captions.js";
import { $ } from "./dom.js";
import { showJobs } from "./files/jobs.js";
import "./files/upload.js";
import { showArticles } from "./nightly/articles.js";
import { showRuns } from "./nightly/runs.js";
import { showScorecard } from "./nightly/scorecard.js";
import "./search/search.js";
import "./tag/tag.js";

const WHEN_SHOWN = { tag: [], search: [], files: [showJobs], nightly: [showScorecard, showRuns, showArticles], captions: [showCaptions] };

function route() {
  const named = location.hash.slice(1).split("?")[0];
  const current = Object.hasOwn(WHEN_SHOWN, named) ? named : "tag";
  for (const link of document.querySelectorAll("nav a")) {
    const tab = link.hash.slice(1);
    $(`tab-${tab}`).hidden = tab !== current;
    link.ariaCurrent = tab === current ? "page" : null;
    if (tab === current) document.title = `${link.textContent} · Medleaf`;
  }
  for (const show of WHEN_SHOWN[current]) show();
}

addEventListener("hashchange", route);
route();
