// Reads files as people have them (dropped or chosen, gzipped, or in PowerShell's UTF-16), and saves files.

import { Problem } from "./api.js";
import { h } from "./dom.js";

const RUNS_AS_FORMULA = /^(['\t\r\n]|\s*[=+\-@＝＋－＠])/;
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel guesses a legacy encoding
const MOST_UNPACKED_BYTES = 2 ** 31;
const JSON_START = /^[\s[]*\{\s*"/;

// A file that misses its target must not replace the page.
for (const type of ["dragover", "drop"])
  addEventListener(type, (event) => hasFiles(event) && event.preventDefault());

/** Calls `receive` with the files that are dropped on `target` or chosen in `input`. */
export function onFiles(target, input, receive) {
  target.addEventListener("dragover", (event) => target.classList.toggle("dragging", hasFiles(event)));
  target.addEventListener("dragleave", () => target.classList.remove("dragging"));
  target.addEventListener("drop", (event) => {
    target.classList.remove("dragging");
    if (event.defaultPrevented || !hasFiles(event)) return; // an inner target has taken it
    event.preventDefault();
    receive([...event.dataTransfer.files]);
  });
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that choosing the same file again counts
    if (files.length) receive(files);
  });
}

/** A single file goes as it is: the API unpacks and decodes it, and the browser never holds it. */
export async function bodyOf(files) {
  if (files.length > 1) return joined(files, MOST_UNPACKED_BYTES);
  await checkReadable(files[0]);
  return files[0];
}

/** One UTF-8 stream of documents. Packed or UTF-16 files cannot simply be put end to end. */
async function joined(files, mostBytes) {
  const [json, yaml] = [[], []];
  for (const file of files) {
    await checkReadable(file);
    const part = await asUtf8(await unpacked(file, mostBytes));
    (JSON_START.test(await part.slice(0, 1000).text()) ? json : yaml).push(part);
  }
  // All that follows a --- is read as YAML, which is slower and has a lower limit, so the JSON goes first.
  const parts = [...json.flatMap((part) => ["\n", part]), ...yaml.flatMap((part) => ["\n---\n", part])];
  const whole = new Blob(parts.slice(1));
  if (whole.size > mostBytes) throw new Problem({ code: "file_too_large", detail: namesOf(files) });
  return whole;
}

export async function textOf(files, mostBytes) {
  const text = await (await joined(files, mostBytes)).text();
  if (text.includes("\0")) throw new Problem({ code: "unreadable_file", detail: namesOf(files) });
  return text;
}

/** A file's text as a JSON string. It goes chunk by chunk, as a snapshot can be longer than a string may be. */
export async function asJsonString({ name, body }) {
  const text = await joined([new File([body], name)], MOST_UNPACKED_BYTES);
  const escape = new TransformStream({
    transform: (chunk, output) => output.enqueue(JSON.stringify(chunk).slice(1, -1)),
  });
  const escaped = text.stream().pipeThrough(new TextDecoderStream()).pipeThrough(escape);
  return new Blob(['"', await new Response(escaped.pipeThrough(new TextEncoderStream())).blob(), '"']);
}

export const namesOf = (files) => files.map((file) => file.name).join(", ");

function hasFiles(event) {
  return event.dataTransfer.types.includes("Files");
}

/** A dropped folder looks like a file until it is read. */
async function checkReadable(file) {
  try {
    await file.stream().getReader().read();
  } catch {
    throw new Problem({ code: "unreadable_file", detail: file.name });
  }
}

async function firstBytes(blob) {
  return new Uint8Array(await blob.slice(0, 3).arrayBuffer());
}

async function unpacked(file, mostBytes, isTrimmed = false) {
  const [first, second] = await firstBytes(file);
  if (first !== 0x1f || second !== 0x8b) return file;
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, output) {
      size += chunk.length;
      if (size > mostBytes) output.error();
      else output.enqueue(chunk);
    },
  });
  try {
    return await new Response(
      file.stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit),
    ).blob();
  } catch {
    // Browsers refuse the line break that an editor or `echo` leaves after the packed data.
    const ending = /\r?\n$/.exec(await file.slice(-2).text());
    if (ending && !isTrimmed && size <= mostBytes) {
      return unpacked(new File([file.slice(0, -ending[0].length)], file.name), mostBytes, true);
    }
    throw new Problem({ code: size > mostBytes ? "file_too_large" : "unreadable_file", detail: file.name });
  }
}

async function asUtf8(blob) {
  const [first, second, third] = await firstBytes(blob);
  if (first === 0xef && second === 0xbb && third === 0xbf) return blob.slice(3);
  const isLittle = first === 0xff && second === 0xfe;
  const isBig = first === 0xfe && second === 0xff;
  if (!isLittle && !isBig) return blob;
  const text = blob.stream().pipeThrough(new TextDecoderStream(isLittle ? "utf-16le" : "utf-16be"));
  return new Response(text.pipeThrough(new TextEncoderStream())).blob();
}

export function downloadJson(name, value) {
  downloadFile(name, JSON.stringify(value, null, 2), "application/json");
}

/** `fields` maps each heading to a function of the row. */
export function downloadCsv(name, fields, rows) {
  const readers = Object.values(fields);
  const lines = [Object.keys(fields), ...rows.map((row) => readers.map((read) => read(row)))];
  downloadFile(
    name,
    BYTE_ORDER_MARK + lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join(""),
    "text/csv",
  );
}

function csvField(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = RUNS_AS_FORMULA.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** `content` is text or a Blob. */
export function downloadFile(name, content, type = "application/octet-stream") {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
