// Building the page. Text only ever enters it as text nodes, never as markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** An element. Attributes and children that are false or null are left out. */
export function make(tag, attributes = {}, ...children) {
  const drawn = tag === "svg" || tag === "polygon";
  const element = drawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  const given = (value) => value !== false && value != null;
  for (const [name, value] of Object.entries(attributes)) {
    if (given(value)) element.setAttribute(name, value);
  }
  element.append(...children.filter(given));
  return element;
}

/** Outlines, each [points, class], as a layer over a photo of this width and height. */
export function outlines({ width, height }, shapes) {
  const polygons = shapes.map(([points, kind]) =>
    make("polygon", { points: points.join(" "), class: kind }),
  );
  return make("svg", { viewBox: `0 0 ${width} ${height}`, class: "layer", "aria-hidden": true }, ...polygons);
}

export const message = (text, kind = "muted") => make("span", { class: `layer message ${kind}` }, text);

/** Put `wanted` in `parent`, moving only what is out of place, so that the focus stays. */
export function arrange(parent, wanted) {
  for (const child of [...parent.children]) {
    if (!wanted.includes(child)) child.remove();
  }
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** A message in the corner, until it is dismissed. */
export function notice(text, kind = "") {
  const line = make("p", { class: kind }, text);
  const dismiss = make("button", { "aria-label": "Dismiss" }, "✕");
  const box = make("div", { class: "notice" }, line, dismiss);
  dismiss.onclick = () => box.remove();
  byId("notices").append(box);
  return { say: (next) => (line.textContent = next), close: () => box.remove() };
}

/** Gives a signal at each call, and aborts the one before: only the newest request counts. */
export function newestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
