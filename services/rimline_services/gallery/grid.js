// A page of a batch's images as thumbnails with their outlines.

import { api, picture } from "./api.js";
import { arrange, byId, make, message, newestOnly, outlines } from "./dom.js";
import { openViewer } from "./viewer.js";

const PAGE = 60;
const THUMBNAIL_PIXELS = 400;
const OUTAGES = [0, 503];
const RETRY_MS = 3000;
const DOUBTFUL_SCORE = 0.5;
const STATES = { pending: "Waiting", cancelled: "Cancelled" };

const grid = byId("grid");
const filters = byId("filters");
const newest = newestOnly();
let batchId = null;
let cursors = [null]; // The `after` of each page up to the one that shows.
let page = { items: [], next: null };
let cards = new Map();

const nearby = new IntersectionObserver(
  (changes) => changes.filter((change) => change.isIntersecting).forEach(({ target }) => loadPhoto(target)),
  { rootMargin: "300px" },
);

export function resetGrid(id) {
  newest();
  [batchId, cursors] = [id, history.state?.cursors ?? [null]];
  filters.reset();
  for (const [name, value] of history.state?.filters ?? []) filters.elements[name].value = value;
  byId("viewer").close();
  draw({ items: [], next: null });
}

/** Keep the filters and the page in the browser's history, for a reload or a return. */
function remember() {
  history.replaceState({ ...history.state, cursors, filters: [...new FormData(filters)] }, "");
}

export async function refreshGrid() {
  const { state, name, sort } = Object.fromEntries(new FormData(filters));
  const sortable = state === "" || state === "done";
  filters.sort.disabled = !sortable;
  const query = {
    state,
    name: name && `*${name}*`,
    ignore_case: true,
    sort: sortable ? sort : "id",
    after: cursors.at(-1),
    limit: PAGE,
    outlines: true,
  };
  draw(await api(`batches/${batchId}/images`, { query, signal: newest() }));
  const unscored = query.sort?.endsWith("error") && !name;
  byId("nothing").textContent = unscored ? "No image has ground truth to give it an error." : "No images.";
  byId("nothing").hidden = page.items.length > 0;
}

function draw(fetched) {
  page = fetched;
  const before = cards;
  cards = new Map(page.items.map((image) => [image.id, filled(before.get(image.id) ?? newCard(image), image)]));
  for (const [id, card] of before) {
    if (!cards.has(id)) nearby.unobserve(card);
  }
  arrange(grid, [...cards.values()]);
  byId("pages").hidden = cursors.length === 1 && !page.next;
  byId("page-before").disabled = cursors.length === 1;
  byId("page-after").disabled = !page.next;
  byId("page-number").textContent = `Page ${cursors.length}`;
}

function newCard({ id, name, state }) {
  const frame = make("span", { class: "frame" }, make("span"));
  const button = make("button", { title: name }, frame, make("span", { class: "caption" }));
  const card = make("li", { "data-id": id }, button);
  button.onclick = () => openViewer(id, neighbour, returnTo);
  if (state !== "failed") nearby.observe(card);
  return card;
}

function returnTo(id) {
  remember(); // The viewer has its own place in the history, and may have turned the page.
  cards.get(id)?.firstChild.focus();
}

function filled(card, image) {
  const button = card.firstChild;
  const [frame, caption] = button.children;
  if (button.classList.contains("failed") && image.state !== "failed" && !frame.querySelector("img")) {
    nearby.observe(card);
  }
  button.className = `card ${image.state}`;
  frame.lastChild.replaceWith(topLayer(image));
  caption.replaceChildren(make("span", { class: "clip" }, image.name));
  if (image.state !== "done") return card;
  if (image.error !== null) caption.append(make("span", { class: "muted" }, `error ${image.error.toFixed(2)}`));
  const tone = image.score < DOUBTFUL_SCORE && "doubtful";
  caption.append(make("b", { class: tone, title: "Score" }, image.score.toFixed(2)));
  return card;
}

function topLayer(image) {
  if (image.state === "failed") return message(image.failure, "bad");
  if (image.state !== "done") return message(STATES[image.state]);
  const shapes = image.contours.map(({ points }, index) => [points, index ? "others" : "chosen"]);
  return outlines(image, shapes.reverse());
}

async function loadPhoto(card) {
  nearby.unobserve(card);
  const query = { size: THUMBNAIL_PIXELS };
  const photo = await picture(`images/${card.dataset.id}/preview`, { query }).catch((error) => {
    // Otherwise the file is about to fail, and its card will then give the cause.
    if (OUTAGES.includes(error.status)) setTimeout(() => card.isConnected && nearby.observe(card), RETRY_MS);
  });
  if (photo) card.querySelector(".frame").prepend(photo);
}

async function turnPage(step) {
  if (step > 0 ? !page.next : cursors.length === 1) return false;
  cursors = step > 0 ? [...cursors, page.next] : cursors.slice(0, -1);
  page.next = null;
  remember();
  await refreshGrid();
  scrollTo(0, 0);
  return true;
}

/** The id of the image before (-1) or after (+1) this one, which may be on another page. */
async function neighbour(id, step) {
  const beside = page.items[page.items.findIndex((image) => image.id === id) + step];
  if (beside) return beside.id;
  return (await turnPage(step)) ? page.items.at(step > 0 ? 0 : -1)?.id : undefined;
}

filters.oninput = () => {
  cursors = [null];
  remember();
  refreshGrid();
};
byId("page-before").onclick = () => turnPage(-1);
byId("page-after").onclick = () => turnPage(1);

grid.onkeydown = (event) => {
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  grid.children[[...grid.children].indexOf(event.target.parentNode) + step]?.firstChild.focus();
};
