// The list of notes. The page runs this file, then reader.js and address.js, as one script.
"use strict";

const PAGE = 50;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'", "&amp;": "&" };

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
const fold = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/\s{2,}|[^\S ]/g, " ").toLowerCase();
const doubts = (note) => [...new Set((note.evidence ?? []).map(([kind]) => kind))];
const withoutMarkup = (markup) =>
  markup.replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, (entity) => ENTITIES[entity] ?? entity);

for (const note of notes) note.heading = fold(note.title ?? "");

function words(note) {
  if (note.words === undefined) {
    const parts = [note.id, note.title, note.owner, ...Object.values(note.details ?? {})];
    parts.push(...(note.evidence ?? []).flat(), withoutMarkup(note.html ?? ""));
    note.words = fold(parts.join(" · "));
  }
  return note.words;
}

// Each word, and each phrase in quotes. A phrase that is still being typed needs no closing one.
function terms(query) {
  const found = fold(query).replace(/[“”„]/g, '"').matchAll(/"([^"]*)"?|[^\s"]+/g);
  return [...found].map(([word, phrase]) => (phrase ?? word).trim()).filter(Boolean);
}

function inState(note, state) {
  if (state === "evidence" || state === "age") return note.queue === state;
  if (state === "due" || state === "overdue") return note[state];
  return state ? state === "all" || note.status === state : note.active;
}

function filter() {
  const { q, state, layer, type, owner } = Object.fromEntries(
    controls.map((control) => [control.name, control.value]),
  );
  const wanted = terms(q);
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
    const badges = [...doubts(note), word].filter(Boolean).map(badge);
    const day = note.day && `${note.details?.reviewed ? "reviewed" : "created"} ${note.day}`;
    const cells = [link(note), ...badges, muted(note.type, note.owner, day)];
    list.append(html("p", { class: "row" }, cells));
  }
  more.hidden = list.childElementCount >= matching.length;
}

more.onclick = extend;
