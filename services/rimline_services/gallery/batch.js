// One batch: its progress, its mean errors, and what can be done with it.

import { api, download } from "./api.js";
import { byId, counted, make, newestOnly, notice } from "./dom.js";
import { refreshGrid, resetGrid } from "./grid.js";

const MEANS = { first: "Error of the first", best_of_5: "Best of 5", best_of_20: "Best of 20" };
const STALE_MS = 15000; // Ground truth can be attached without any count changing.

const newest = newestOnly();
const exporter = byId("exporter").querySelector("form");
let id = null;
let batch = null;
let drawnAt = 0;
let pace = null;

export function showBatch(wanted) {
  newest();
  [id, batch, pace] = [wanted, null, null];
  byId("batch").hidden = true;
  byId("figures").replaceChildren();
  document.title = "Rimline";
  resetGrid(id);
}

export async function refreshBatch() {
  if (id === null) return;
  const signal = newest();
  const before = JSON.stringify(batch);
  try {
    batch = await api(`batches/${id}`, { signal });
  } catch (error) {
    if (error.status !== 404 && error.status !== 422) throw error;
    notice("That batch does not exist any more.");
    location.hash = "";
    return;
  }
  if (JSON.stringify(batch) === before && Date.now() - drawnAt < STALE_MS) return;
  drawnAt = 0;
  draw();
  await refreshGrid();
  if (batch && !batch.pending) drawFigures(await api(`batches/${id}/evaluation`, { signal }));
  drawnAt = Date.now();
}

function draw() {
  const { method, cues, ranking, size } = batch.options;
  document.title = `${batch.name} · Rimline`;
  byId("batch").hidden = false;
  byId("batch-name").textContent = batch.name;
  byId("batch-options").textContent =
    `${method.toUpperCase()} · ${cues} cues · ${ranking} ranking · ${size} px · ${batch.state}`;
  byId("running").hidden = byId("cancel").hidden = !batch.pending;
  byId("retry").hidden = !batch.failed && !batch.cancelled;
  byId("export").disabled = !batch.done;
  Object.assign(byId("progress"), { max: batch.total || 1, value: batch.total - batch.pending });
  byId("progress-text").textContent = progressText();
  for (const count of document.querySelectorAll("[data-count]")) {
    const number = batch[count.dataset.count];
    count.textContent = number.toLocaleString("en");
    count.parentNode.hidden = !number && !count.parentNode.control.checked;
  }
}

function progressText() {
  const finished = batch.total - batch.pending;
  const text = `${finished.toLocaleString("en")} of ${counted(batch.total, "image")}`;
  if (!batch.workers) return `${text}. No worker with this batch's model is alive: start one, or put the photos in a new batch.`;
  if (!pace || !batch.pending) pace = batch.pending ? { finished, time: Date.now() } : null;
  if (!pace || finished <= pace.finished) return text;
  const seconds = (batch.pending * (Date.now() - pace.time)) / 1000 / (finished - pace.finished);
  const left = seconds < 90 ? counted(Math.ceil(seconds), "second") : counted(Math.round(seconds / 60), "minute");
  return `${text}, about ${left} left`;
}

function drawFigures(evaluation) {
  const figure = (title, value, margin) =>
    make("div", {}, make("dt", {}, title), make("dd", {}, value, margin != null && make("small", {}, ` ± ${margin.toFixed(3)}`)));
  const figures = Object.entries(MEANS)
    .filter(([key]) => evaluation[key])
    .map(([key, title]) => figure(title, evaluation[key].mean.toFixed(3), evaluation[key].margin));
  if (evaluation.boundaries) figures.push(figure("Boundary ODS", evaluation.boundaries.ods.toFixed(3)));
  if (evaluation.truth_failures) figures.push(figure("Unusable ground truth", evaluation.truth_failures));
  byId("figures").replaceChildren(...figures);
}

for (const action of ["cancel", "retry"]) {
  byId(action).onclick = async () => {
    await api(`batches/${id}/${action}`, { method: "POST" });
    await refreshBatch();
  };
}

byId("delete").onclick = async () => {
  if (!confirm(`Delete “${batch.name}”, with ${counted(batch.total, "image")} and their results?`)) return;
  await api(`batches/${id}`, { method: "DELETE" });
  location.hash = "";
};

byId("export").onclick = () => {
  const maps = exporter.querySelector("[value=boundary-maps]");
  maps.hidden = maps.disabled = !batch.boundaries;
  if (maps.selected && maps.hidden) exporter.reset();
  byId("exporter").showModal();
};

exporter.onsubmit = () => {
  const query = Object.fromEntries(new FormData(exporter));
  const unfinished = batch.pending + batch.cancelled;
  if (unfinished) notice(`${counted(unfinished, "image")} had not finished for this export.`);
  if (query.format === "boundary-maps") download(`batches/${id}/boundary-maps`);
  else download(`batches/${id}/export`, query);
};
