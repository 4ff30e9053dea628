// The entry point: which view shows, the list of batches, and polling for progress.

import { api, redeemTicket } from "./api.js";
import { refreshBatch, showBatch } from "./batch.js";
import { arrange, byId, counted, make, notice } from "./dom.js";
import { onPhotos, upload } from "./upload.js";

const BUSY_POLL_MS = 700;
const IDLE_POLL_MS = 3000;
const BATCHES_A_PAGE = 50;
const MOST_BATCHES = 1000;

let listed = BATCHES_A_PAGE;
let entries = new Map();
let timer;

const batchId = () => Number(new URLSearchParams(location.hash.slice(1)).get("batch")) || null;

async function route() {
  await redeemTicket();
  byId("start").hidden = batchId() !== null;
  showBatch(batchId());
  await poll();
}

async function poll() {
  let busy = false;
  try {
    if (!document.hidden) {
      const [batches, status] = await Promise.all([
        api("batches", { query: { limit: listed } }),
        api("status"),
        refreshBatch(),
      ]);
      drawBatches(batches);
      const workers = Object.values(status.workers).reduce((sum, count) => sum + count, 0);
      drawHealth(workers ? `${counted(workers, "worker")} ready` : "No worker is alive", workers);
      busy = status.backlog > 0;
    }
  } catch (error) {
    if (error.name !== "AbortError") drawHealth(error.message, false);
  }
  clearTimeout(timer);
  timer = setTimeout(poll, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
}

function drawHealth(text, healthy) {
  byId("workers").textContent = text;
  byId("workers").classList.toggle("down", !healthy);
}

function drawBatches({ items, next }) {
  const shown = items.filter((batch) => batch.state !== "deleting");
  entries = new Map(shown.map((batch) => [batch.id, batchEntry(batch)]));
  arrange(byId("batches"), [...entries.values()]);
  byId("older").hidden = !next || listed >= MOST_BATCHES;
}

function batchEntry({ id, name, total, pending, failed }) {
  const entry = entries.get(id) ?? make("li", {}, make("a", { href: `#batch=${id}`, title: name }));
  const link = entry.firstChild;
  link.ariaCurrent = id === batchId() ? "page" : null;
  link.replaceChildren(
    make("span", { class: "clip" }, name),
    make("small", { class: "muted" }, counted(total, "image"), failed > 0 && `, ${failed} failed`),
  );
  if (pending) link.append(make("progress", { max: total, value: total - pending, "aria-hidden": true }));
  return entry;
}

async function newBatch() {
  const { name, preset, method, boundaries } = Object.fromEntries(new FormData(byId("settings")));
  const wanted = {
    name: name.trim() || new Date().toLocaleString("sv"), // Swedish dates are ISO 8601's.
    preset,
    options: { method },
    boundaries: boundaries || null,
  };
  const { id } = await api("batches", { method: "POST", json: wanted });
  byId("settings").elements.name.value = "";
  location.hash = `batch=${id}`;
  return id;
}

onPhotos(async (photos) => upload(batchId() ?? (await newBatch()), photos, poll));

byId("older").onclick = () => {
  listed += BATCHES_A_PAGE;
  poll();
};
for (const button of document.querySelectorAll("[data-opens]")) {
  button.onclick = () => byId(button.dataset.opens).click();
}
for (const button of document.querySelectorAll("[data-closes]")) {
  button.onclick = () => button.closest("dialog").close();
}
for (const id of ["settings", "filters"]) byId(id).onsubmit = (event) => event.preventDefault();

addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError") event.preventDefault();
  else notice(event.reason.message, "bad");
});
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", poll);
route();
