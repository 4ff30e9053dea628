// One image: its candidates against its ground truth, its scales and its boundary map.

import { api, picture } from "./api.js";
import { byId, counted, make, message, newestOnly, outlines } from "./dom.js";

const PHOTO_PIXELS = 1600;
const PENDING_POLL_MS = 1500;
const VIEW_KEYS = { c: "contours", s: "scales", b: "boundary-map" };
const SWITCH_KEYS = { t: "show-truth", o: "show-objects" };

const dialog = byId("viewer");
const list = byId("candidates");
const newest = newestOnly();
const viewButton = (name) => dialog.querySelector(`[value=${name}]`);
const view = () => dialog.querySelector("[name=view]:checked").value;

let wantedId;
let findNeighbour;
let tellClosed;
let shown = null; // The image, its truth, the chosen candidate, and each view's picture so far.

/** `neighbour(id, step)` gives the next image's id. `onClose` is told the last one that showed. */
export function openViewer(id, neighbour, onClose) {
  [findNeighbour, tellClosed] = [neighbour, onClose];
  if (!history.state?.viewing) history.pushState({ ...history.state, viewing: true }, "");
  viewButton("contours").checked = true;
  shown = null;
  for (const part of ["viewer-name", "stage", "candidates"]) byId(part).replaceChildren();
  dialog.showModal();
  load(id);
}

async function load(id) {
  wantedId = id;
  const signal = newest();
  const image = await api(`images/${id}`, { signal });
  const hasTruth = image.has_truth && !image.truth_failure;
  const truth = hasTruth ? (await api(`images/${id}/truth`, { signal })).outlines : [];
  shown = { image, truth, signal, chosen: 0, pictures: {} };
  drawSide();
  drawStage();
  if (image.state === "pending") await reloadOnceFinished(id, signal);
}

async function reloadOnceFinished(id, signal) {
  while (dialog.open && !signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, PENDING_POLL_MS));
    const image = await api(`images/${id}`, { signal }).catch(() => null);
    if (image && image.state !== "pending") return load(id);
  }
}

function drawSide() {
  const { image, truth } = shown;
  const size = image.width && `${image.width} × ${image.height}, ${counted(image.contours.length, "candidate")}`;
  byId("viewer-name").textContent = image.name;
  byId("viewer-facts").replaceChildren(size || image.state, make("p", { class: "bad" }, image.truth_failure));
  byId("show-truth").parentNode.hidden = !truth.length;
  byId("show-objects").parentNode.hidden = byId("candidate-headings").hidden = !image.contours.length;
  viewButton("boundary-map").parentNode.hidden = !image.has_boundary_map;
  if (view() === "boundary-map" && !image.has_boundary_map) viewButton("contours").checked = true;
  const headings = ["#", "", "Score", image.error === null ? "" : "Error"];
  byId("candidate-headings").replaceChildren(...headings.map((text) => make("span", {}, text)));
  list.replaceChildren(...image.contours.map(candidateRow));
  choose(0);
}

function candidateRow({ rank, score, error, distinct }, index) {
  const row = make(
    "li",
    { id: `candidate-${index}`, role: "option", class: distinct ? "candidate distinct" : "candidate" },
    make("span", { class: "muted" }, rank),
    make("progress", { value: score, "aria-hidden": true }),
    make("span", {}, score.toFixed(2)),
    make("span", {}, error?.toFixed(3)),
  );
  row.onclick = () => stepTo(index);
  return row;
}

function choose(index) {
  shown.chosen = index;
  const contour = shown.image.contours[index];
  byId("candidate-facts").textContent = contour ? describe(contour) : "";
  list.setAttribute("aria-activedescendant", contour ? `candidate-${index}` : "");
  [...list.children].forEach((row, place) => (row.ariaSelected = place === index));
  list.children[index]?.scrollIntoView({ block: "nearest" });
}

function describe({ distinct, points, iou, missed, excess }) {
  const shape = `${distinct ? "A distinct object" : "An alternative"}, ${points.length} vertices.`;
  if (iou === null) return shape;
  return `${shape} IoU ${iou.toFixed(2)}, missed ${missed.toFixed(2)}, excess ${excess.toFixed(2)}.`;
}

function stepTo(index) {
  if (!shown?.image.contours[index]) return;
  viewButton("contours").checked = true;
  choose(index);
  drawStage();
}

function drawStage() {
  if (!shown) return;
  const { image, pictures } = shown;
  if (image.state === "failed") return byId("stage").replaceChildren(message(image.failure, "bad"));
  if (!pictures[view()]) loadPicture(view());
  const layers = view() === "contours" && image.width ? [outlines(image, shapes())] : [];
  byId("stage").replaceChildren(pictures[view()], ...layers);
}

async function loadPicture(name) {
  const { image, pictures, signal } = shown;
  pictures[name] = message(name === "scales" ? "Tracing each scale…" : "");
  const [route, query] = name === "contours" ? ["preview", { size: PHOTO_PIXELS }] : [name];
  const request = picture(`images/${image.id}/${route}`, { query, signal });
  pictures[name] = await request.catch((error) => message(signal.aborted ? "" : error.message, "bad"));
  if (!signal.aborted) drawStage();
}

function shapes() {
  const { image, truth, chosen } = shown;
  const others = image.contours.filter((contour, index) => contour.distinct && index !== chosen);
  return [
    ...(byId("show-objects").checked ? others.map(({ points }) => [points, "others"]) : []),
    ...image.contours.slice(chosen, chosen + 1).map(({ points }) => [points, "chosen"]),
    ...(byId("show-truth").checked ? truth.map((points) => [points, "truth"]) : []),
  ];
}

async function move(step) {
  const id = await findNeighbour(wantedId, step);
  if (id) await load(id);
}

// Closing and the browser's Back are the same step, whichever comes first.
dialog.onclose = () => {
  if (!history.state?.viewing) return tellClosed(wantedId);
  addEventListener("popstate", () => tellClosed(wantedId), { once: true });
  history.back();
};
addEventListener("popstate", () => history.state?.viewing || dialog.close());
history.scrollRestoration = "manual";

dialog.onchange = drawStage;
byId("image-before").onclick = () => move(-1);
byId("image-after").onclick = () => move(1);

dialog.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key.toLowerCase();
  const control = key in VIEW_KEYS ? viewButton(VIEW_KEYS[key]) : byId(SWITCH_KEYS[key]);
  if (key === "arrowleft" || key === "arrowright") move(key === "arrowleft" ? -1 : 1);
  else if (key === "arrowup" || key === "arrowdown") stepTo(shown?.chosen + (key === "arrowup" ? -1 : 1));
  else if (control && !control.parentNode.hidden) control.click();
  else return;
  event.preventDefault();
};
