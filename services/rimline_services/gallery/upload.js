// Taking photos from a drop or a file chooser, and sending them a few at a time.

import { api } from "./api.js";
import { byId, counted, notice } from "./dom.js";

const FILES_A_REQUEST = 40;
const BYTES_A_REQUEST = 16 * 2 ** 20;
const BUSY = [429, 503];
const RETRY_MS = 2000;
const IMAGE = /\.(jpe?g?|jfif|mpo|a?png|tiff?|webp|avif|he?i[cf]|jp2|j2k|bmp|gif|p[bgpn]m)$|\/[^./]+$/i;
const HIDDEN = /(^|\/)(\.|__MACOSX\/|@eaDir\/)/;
const MOST_NAMED = 20;

/** Call `take` with a list of {name, file} whenever the user gives some. */
export function onPhotos(take) {
  const offer = (found) => {
    // A file that was picked by itself is always sent. A folder holds other things too.
    const visible = found.filter(({ name }) => !HIDDEN.test(name));
    const photos = visible.filter(({ name }) => !name.includes("/") || IMAGE.test(name));
    passOver(visible.length - photos.length);
    if (!photos.length) return notice("No photos were found there.", "bad");
    return take(photos.sort((a, b) => (a.name < b.name ? -1 : 1)));
  };
  for (const input of [byId("pick-files"), byId("pick-folder")]) {
    input.onchange = () => {
      offer([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
      input.value = "";
    };
  }
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    highlight(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (items.length) offer((await Promise.all(items.map(dropped))).flat());
  });
}

function passOver(files) {
  if (files) notice(`Passed over ${counted(files, "file")} of other kinds.`);
}

function dropped(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? walk(entry) : { name: file.name, file };
}

async function walk(entry) {
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(await Promise.all(some.map(walk)));
  }
  return found.flat(2);
}

export async function upload(batchId, photos, onProgress) {
  const status = notice(`Uploading ${counted(photos.length, "file")}…`);
  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  const refused = [];
  let sent = 0;
  try {
    const { limits } = await api("status");
    const fitting = photos.filter(({ name, file }) => {
      if (file.size > limits.request_bytes) refused.push({ name, cause: "too large to upload here" });
      return file.size <= limits.request_bytes;
    });
    for (const group of groups(fitting, Math.min(BYTES_A_REQUEST, limits.request_bytes / 2))) {
      refused.push(...(await send(batchId, group, status)));
      sent += group.length;
      status.say(`Uploaded ${sent.toLocaleString("en")} of ${counted(photos.length, "file")}…`);
      if (sent === group.length) onProgress();
    }
  } catch (error) {
    notice(`The upload stopped after ${counted(sent, "file")}. Add the same ones again to resume.\n${error.message}`, "bad");
  }
  removeEventListener("beforeunload", warn);
  status.close();
  if (refused.length) {
    const lines = refused.slice(0, MOST_NAMED).map(({ name, cause }) => `${name}: ${cause}`);
    notice([`Not added: ${counted(refused.length, "file")}`, ...lines].join("\n"), "bad");
  }
  onProgress();
}

function* groups(photos, mostBytes) {
  let [group, bytes] = [[], 0];
  for (const photo of photos) {
    if (group.length && (group.length === FILES_A_REQUEST || bytes + photo.file.size > mostBytes)) {
      yield group;
      [group, bytes] = [[], 0];
    }
    group.push(photo);
    bytes += photo.file.size;
  }
  if (group.length) yield group;
}

/** Send one group, and give the {name, cause} of each file that the service would not take. */
async function send(batchId, group, status) {
  const body = new FormData();
  // A form would turn a quote into %22, and leave a name that has %22 in it as it is.
  for (const { name, file } of group) body.append("files", file, encodeURIComponent(name));
  for (;;) {
    try {
      const receipt = await api(`batches/${batchId}/images`, { method: "POST", body, query: { encoded: true } });
      passOver(receipt.passed_over);
      return receipt.refused;
    } catch (error) {
      if (error.status === 413 || error.status === 422) {
        if (group.length === 1) return [{ name: group[0].name, cause: error.message }];
        // One bad file must not cost the others in its request.
        const refused = [];
        for (const photo of group) refused.push(...(await send(batchId, [photo], status)));
        return refused;
      }
      if (!BUSY.includes(error.status)) throw error;
      status.say(`Waiting to upload: ${error.message}`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
