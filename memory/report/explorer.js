// The list of notes and the reader. A note's text reaches the page only as text nodes.
"use strict";

const PAGE = 50;
const NEIGHBOURS = 10;
const ROW = 30;
// Code spans, wikilinks and links to markdown files. Only a link to a note becomes live.
const INLINE = /(`[^`\n]+`|\[\[[^[\]\n]+\]\]|\[[^[\]]+\]\([^\s():]+\.md\))/;
const EDGES = {
  superseded_by: "replaced by",
  supersedes: "replaces",
  link: "links to",
  backlink: "linked from",
  entity: "same entity",
  similar: "similar",
};

const [list, count, more, reader, filters, data] = [
  "list", "count", "more", "reader", "filters", "data",
].map((id) => document.getElementById(id));
const controls = [...filters.children];
const notes = JSON.parse(data.textContent);
const byId = new Map(notes.map((note) => [note.id, note]));
const newestFirst = [...notes].sort((a, b) => (b.day ?? "").localeCompare(a.day ?? ""));
let matching = [];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
const html = (name, attributes, ...children) =>
  fill(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const muted = (...parts) => html("span", { class: "muted" }, parts.filter(Boolean).join(" · "));
const badge = (word) => html("span", { class: `badge ${word}` }, word);
const link = (note, text = note.title) =>
  html("a", { class: "note", href: `#${new URLSearchParams({ note: note.id })}` }, text);
const bare = (text) => text.replace(/^\n+/, "").trimEnd();
// Text that was wrapped for an editor's width would be ragged at any other.
const unwrapped = (text) => bare(text).replace(/\n(?<=.{50}\n)(?=\p{L})/gu, " ");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// The list

for (const note of notes) note.heading = fold(note.title ?? "");

function words(note) {
  const parts = [note.id, note.title, note.owner, ...Object.values(note.details ?? {}), note.text];
  return (note.words ??= fold(parts.join("\n")));
}

function inState(note, state) {
  if (state === "due" || state === "overdue") return note[state];
  return state ? state === "all" || note.status === state : note.active;
}

function filter() {
  const { q, state, layer, type, owner } = Object.fromEntries(
    controls.map((control) => [control.name, control.value]),
  );
  const wanted = fold(q).split(/\s+/).filter(Boolean);
  const found = newestFirst.filter(
    (note) =>
      (!layer || note.layer === layer) &&
      (!type || note.type === type) &&
      (!owner || (note.owner ?? " ") === owner) &&
      wanted.every((word) => words(note).includes(word)),
  );
  const titled = (note) => wanted.every((word) => note.heading.includes(word));
  matching = found.filter((note) => inState(note, state)).sort((a, b) => titled(b) - titled(a));
  const hidden = found.length - matching.length;
  count.textContent =
    `${matching.length.toLocaleString("en")} ${matching.length === 1 ? "note" : "notes"}` +
    (hidden ? `, and ${hidden.toLocaleString("en")} with another status` : "");
  list.replaceChildren();
  extend();
}

function extend() {
  const start = list.childElementCount;
  for (const note of matching.slice(start, start + PAGE)) {
    const word = note.label ?? (note.active ? null : note.status);
    const badges = [...(note.doubts ?? []), word].filter(Boolean).map(badge);
    const cells = [link(note), ...badges, muted(note.type, note.owner, note.day)];
    list.append(html("p", { class: "row" }, cells));
  }
  more.hidden = list.childElementCount >= matching.length;
}

// The reader

function prose(note, text) {
  const targets = new Map(
    (note.edges ?? []).filter((edge) => edge[2]).map(([number, , name]) => [name, notes[number]]),
  );
  return text.split(INLINE).map((part, position) => {
    if (position % 2 === 0) return part;
    if (part[0] === "`") return html("code", {}, part.slice(1, -1));
    const [name, label] = part.endsWith(")")
      ? part.slice(1, -1).split("](").reverse()
      : part.slice(2, -2).split(/\\?\|/);
    const target = targets.get(name.split("#")[0].trim());
    return target ? link(target, label) : part;
  });
}

function paragraphs(note, text) {
  return text.split(/^(#{1,6} .*)$|\n\n+/m).map((part, position) => {
    if (!part?.trim()) return null;
    if (position % 2 === 0) return html("p", { class: "text" }, prose(note, unwrapped(part)));
    const heading = part.replace(/^#+ +/, "");
    return heading === note.title ? null : html("h4", {}, prose(note, heading));
  });
}

function body(note) {
  const parts = (note.text ?? "").split(/^ {0,3}(?:```|~~~)[^`\n]*$/m);
  return parts.flatMap((part, position) =>
    position % 2 ? html("pre", {}, bare(part)) : paragraphs(note, part),
  );
}

function neighbours(note) {
  const kinds = new Map();
  for (const [number, kind] of note.edges ?? []) if (!kinds.has(number)) kinds.set(number, kind);
  if (!kinds.size) return muted("None.");
  const shown = [...kinds].slice(0, NEIGHBOURS);
  const height = shown.length * ROW;
  const centre = height / 2;
  const picture = svg("svg", { width: 84, height, "aria-hidden": "true" });
  const rows = shown.map(([number, kind], position) => {
    const y = (position + 0.5) * ROW;
    const other = notes[number];
    picture.append(
      svg("path", { class: kind, d: `M10 ${centre}C46 ${centre} 40 ${y} 76 ${y}` }),
      svg("circle", { class: other.active ? other.layer : "gone", cx: 76, cy: y, r: 4.5 }),
    );
    return html("li", {}, muted(EDGES[kind]), link(other));
  });
  picture.append(svg("circle", { class: note.layer, cx: 10, cy: centre, r: 8 }));
  const rest = kinds.size - shown.length;
  const graph = html("div", { class: "graph" }, picture, html("ul", {}, rows));
  return [graph, rest && muted(`${rest.toLocaleString("en")} more`)];
}

function read(note) {
  const close = html("button", { autofocus: "" }, "Close");
  close.onclick = () => reader.close();
  const details = Object.entries({ id: note.id, ...note.details }).flatMap(([name, value]) => [
    html("dt", {}, name.replace("_", " ")),
    html("dd", {}, value),
  ]);
  const strength = note.strength && `strength ${note.strength}`;
  const standing = [note.status, ...(note.doubts ?? []), note.label].filter(Boolean).map(badge);
  const article = html(
    "article",
    {},
    html("header", {}, html("h2", { id: "reading" }, note.title), close),
    html("p", { class: "line" }, standing, muted(note.type, note.owner, strength)),
    body(note),
    html("h3", {}, "Neighbours"),
    neighbours(note),
    html("h3", {}, "Record"),
    html("dl", {}, details),
    (note.events ?? []).map((event) => html("p", { class: "muted" }, event)),
    html("code", { class: "command" }, note.command),
  );
  reader.replaceChildren(article);
  if (!reader.open) reader.showModal();
  close.focus();
  reader.scrollTop = 0;
}

// The address says which note is open or what is listed, so that both can be linked to.

function route() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const note = byId.get(asked.get("note"));
  if (note) return read(note);
  reader.close();
  if (controls.some((control) => asked.has(control.name))) {
    for (const control of controls) control.value = asked.get(control.name) ?? "";
    filter();
    document.getElementById("notes").scrollIntoView();
    forgetAddress();
  }
}

function forgetAddress() {
  history.replaceState(null, "", location.href.split("#")[0]);
}

reader.addEventListener("click", (event) => event.target === reader && reader.close());
reader.onclose = () => !reader.open && location.hash.startsWith("#note=") && forgetAddress();
filters.oninput = filter;
more.onclick = extend;
addEventListener("hashchange", route);
filter();
route();
