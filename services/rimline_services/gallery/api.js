// Requests to the service, and the token that they need.

import { byId, make } from "./dom.js";

const TOKEN = "rimline-token";
let asking = null;

export class ApiError extends Error {
  /** `status` is 0 when the service did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Swap the one-use ticket in the link from `rimline up` for the token. */
export async function redeemTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", location.pathname);
  const response = await fetch(address("token", { ticket }));
  if (response.ok) sessionStorage.setItem(TOKEN, (await response.json()).token);
}

export async function api(path, settings) {
  return (await request(path, settings)).json();
}

/** An <img> of what a route gives. An image's own request could not carry the token. */
export async function picture(path, settings) {
  const source = URL.createObjectURL(await (await request(path, settings)).blob());
  const image = make("img", { src: source, alt: "", class: "layer", draggable: "false" });
  image.onload = image.onerror = () => URL.revokeObjectURL(source);
  return image;
}

/** Let the browser stream a route to disk. */
export async function download(path, query) {
  const { ticket } = await api("tickets", { method: "POST" });
  make("a", { href: address(path, { ...query, ticket }), download: "" }).click();
}

function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `api/${path}?${new URLSearchParams(given)}`;
}

async function request(path, { query, json, ...settings } = {}) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN);
    if (!token) {
      await askForToken(false);
      continue;
    }
    const headers = { Authorization: `Bearer ${token}` };
    if (json) headers["Content-Type"] = "application/json";
    const sent = fetch(address(path, query), { headers, body: JSON.stringify(json), ...settings });
    const response = await sent.catch((error) => {
      throw error.name === "AbortError" ? error : new ApiError("The service does not answer.", 0);
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const problem = await response.json().catch(() => ({ detail: response.statusText }));
      throw new ApiError(problem.detail, response.status);
    }
    if (token === sessionStorage.getItem(TOKEN)) await askForToken(true);
  }
}

function askForToken(refused) {
  const dialog = byId("login");
  const form = dialog.querySelector("form");
  asking ??= new Promise((resolve) => {
    byId("login-refused").hidden = !refused;
    dialog.onclose = () => {
      sessionStorage.setItem(TOKEN, form.checkValidity() ? form.token.value.trim() : "");
      form.reset();
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}
