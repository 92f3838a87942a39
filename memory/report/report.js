"use strict";

// The list of notes.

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
    parts.push(note.said, ...(note.evidence ?? []).flat(), withoutMarkup(note.html ?? ""));
    if (note.status === "archived") parts.push(...(note.events ?? []));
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
  if (["undecided", "evidence", "age"].includes(state)) return note.queue === state;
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

// The dialog that shows one note, and the buttons that copy commands.

const NEIGHBOURS = 10;
const ROW = 30;
const EDGES = {
  superseded_by: "replaced by",
  supersedes: "replaces",
  replacement_proposed: "proposed to replace it",
  would_replace: "would replace",
  replacement_rejected: "rejected as its replacement",
  would_have_replaced: "would have replaced",
  replacement_claimed: "names it, but does not replace it",
  claims_to_replace: "names, but does not replace",
  link: "links to",
  backlink: "linked from",
  entity: "same entity",
  anchor: "quotes the same",
  similar: "similar",
};
const TEXT_ELEMENTS =
  /^(p|br|hr|h[1-6]|[uo]l|li|blockquote|pre|code|em|strong|s|sup|div|span|table|thead|tbody|t[rhd])$/;

// The rendered text is parsed where nothing runs or loads, and only what markdown can make is
// copied into the page.
function text(note) {
  const links = (note.edges ?? []).filter((edge) => edge[2]);
  const targets = new Map(links.map(([number, , written]) => [written, notes[number]]));

  function copy(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    const children = [...node.childNodes].map(copy);
    if (node.localName === "a") return textLink(node, children, targets);
    if (node.localName === "input") return node.hasAttribute("checked") ? "☑" : "☐";
    if (!TEXT_ELEMENTS.test(node.localName)) return null;
    const kept = [...node.attributes].filter(({ name }) => name === "class" || name === "start");
    const attributes = Object.fromEntries(kept.map(({ name, value }) => [name, value]));
    return html(node.localName, attributes, children);
  }

  const template = document.createElement("template");
  template.innerHTML = note.html ?? "";
  return html("div", { class: "text" }, [...template.content.childNodes].map(copy));
}

function textLink(node, children, targets) {
  const written = node.getAttribute("data-note");
  const href = node.getAttribute("href") ?? "";
  if (targets.has(written)) return link(targets.get(written), children);
  if (/^https?:\/\//i.test(href)) {
    return html("a", { href, title: href, rel: "noreferrer", target: "_blank" }, children);
  }
  const title = written ? `${written} leads to no other note` : node.getAttribute("title") ?? "";
  return html("span", { class: "inert", title }, children);
}

function neighbours(note) {
  const kinds = new Map();
  for (const [number, kind] of note.edges ?? []) if (!kinds.has(number)) kinds.set(number, kind);
  if (!kinds.size) return muted("None.");
  const row = ([number, kind]) => html("li", {}, muted(EDGES[kind]), link(notes[number]));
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
    return row([number, kind]);
  });
  picture.append(svg("circle", { class: note.layer, cx: 10, cy: centre, r: 8 }));
  const graph = html("div", { class: "graph" }, picture, html("ul", {}, rows));
  const rest = [...kinds].slice(NEIGHBOURS);
  const others = html("details", {}, html("summary", {}, `${rest.length.toLocaleString("en")} more`));
  const fillOthers = () => others.append(html("ul", { class: "others" }, rest.map(row)));
  others.addEventListener("toggle", fillOthers, { once: true });
  return [graph, rest.length && others];
}

function commandLine(steps) {
  const words = steps.flatMap((step, place) => [
    place && " && ",
    step,
    html("span", {}, ` ${reader.dataset.store}`),
  ]);
  const copy = html("button", { class: "copy" }, "Copy");
  return html("p", { class: "command" }, html("code", {}, words), copy);
}

function successor(number) {
  const note = notes[number];
  const label = note.active ? "In force instead: " : `Replaced by a note that is ${note.status}: `;
  return html("p", { class: "successor" }, label, link(note));
}

function show(title, ...content) {
  const close = html("button", { autofocus: "" }, "Close");
  close.onclick = () => reader.close();
  const heading = html("h2", { id: "reading" }, title);
  reader.replaceChildren(html("article", {}, close, heading, ...content));
  if (!reader.open) reader.showModal();
  close.focus();
  reader.scrollTop = history.state.top ?? 0;
}

function read(note) {
  const details = Object.entries({ id: note.id, ...note.details }).flatMap(([name, value]) => [
    html("dt", {}, name.replace("_", " ")),
    html("dd", {}, value),
  ]);
  const strength = note.strength && `strength ${note.strength}`;
  const standing = [note.status, note.label].filter(Boolean).map(badge);
  show(
    note.title,
    html("p", { class: "line" }, standing, muted(note.type, note.owner, strength)),
    (note.evidence ?? []).map(([kind, detail]) =>
      html("p", { class: "reason" }, badge(kind), html("span", {}, withCode(detail))),
    ),
    (note.latest ?? []).map(successor),
    note.said && html("blockquote", {}, note.said),
    text(note),
    html("h3", {}, "Neighbours"),
    neighbours(note),
    html("h3", {}, "Record"),
    html("dl", {}, details),
    (note.events ?? []).map((event) => html("p", { class: "muted" }, event)),
    note.commands.map(commandLine),
  );
}

const withCode = (message) =>
  message.split(/`([^`]+)`/).map((part, place) => (place % 2 ? html("code", {}, part) : part));

function tellMissing(id) {
  const why = `This report has no note ${id}. It may be newer, or have been moved or deleted.`;
  show("No such note", html("p", {}, why));
}

async function copyCommand(button) {
  const line = button.previousElementSibling;
  let copied = true;
  try {
    await navigator.clipboard.writeText(line.textContent);
  } catch {
    // A page that is served over plain HTTP has no `clipboard`.
    getSelection().selectAllChildren(line);
    copied = document.execCommand("copy");
  }
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// A selection that is dragged out of the note also ends in a click on the backdrop.
let pressed = null;
addEventListener("pointerdown", ({ target }) => (pressed = target));

addEventListener("click", ({ target }) => {
  if (target === reader && pressed === reader) reader.close();
  if (target.matches("button.copy")) copyCommand(target);
});

// The address holds the filter and the open note, so that both survive a reload and can be shared.
// Each step in the history records how many notes were opened to reach it, for Close to undo,
// and how far its note was scrolled, for Back.

let openedNotes = history.state?.openedNotes ?? 0;
let isClosing = false;

const asked = () => new URLSearchParams(location.hash.slice(1));
const hasFilter = (choices) => controls.some((control) => choices.has(control.name));

function addressOf(noteId) {
  const choices = new URLSearchParams();
  for (const { name, value } of controls) if (value) choices.set(name, value);
  if (noteId) choices.set("note", noteId);
  return location.href.split("#")[0] + (String(choices) && `#${choices}`);
}

function dropNote() {
  history.replaceState({ openedNotes: 0 }, "", addressOf());
}

// Returns whether any control changed.
function setControls(choices) {
  const changed = controls.filter(({ name, value }) => value !== (choices.get(name) ?? ""));
  for (const control of changed) {
    const value = choices.get(control.name) ?? "";
    control.value = value;
    // A menu may lack the choice, such as an owner who has left. It then finds no notes.
    if (control.options && control.value !== value) control.add(new Option(value, value, true, true));
  }
  return changed.length > 0;
}

function followAddress() {
  openedNotes = history.state.openedNotes;
  if (setControls(asked())) filter();
  const id = asked().get("note");
  if (id === null) reader.close();
  else if (byId.has(id)) read(byId.get(id));
  else tellMissing(id);
}

function arrive(openedBefore) {
  const isNewStep = history.state === null;
  if (isNewStep) history.replaceState({ openedNotes: openedBefore }, "");
  followAddress();
  return isNewStep;
}

const showList = () => document.getElementById("notes").scrollIntoView();

addEventListener("popstate", () => {
  if (isClosing) dropNote();
  isClosing = false;
  const opensNote = asked().has("note");
  const isNewStep = arrive(opensNote ? openedNotes + 1 : 0);
  if (isNewStep && !opensNote && hasFilter(asked())) showList();
});

addEventListener("click", (event) => {
  const href = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const choices = new URLSearchParams(href.slice(1));
  event.preventDefault();
  if (choices.has("note")) {
    if (reader.open) history.replaceState({ openedNotes, top: reader.scrollTop }, "");
    history.pushState({ openedNotes: openedNotes + 1 }, "", addressOf(choices.get("note")));
    followAddress();
    return;
  }
  const isList = hasFilter(choices);
  if (isList && setControls(choices)) filter();
  history.pushState({ openedNotes: 0 }, "", addressOf());
  document.getElementById(isList ? "notes" : href.slice(1)).scrollIntoView();
});

reader.onclose = () => {
  if (reader.open || !asked().has("note")) return;
  // A browser keeps only so many steps, and ignores a request to go back further.
  const steps = Math.min(openedNotes, history.length - 1);
  isClosing = steps > 0;
  if (isClosing) history.go(-steps);
  else dropNote();
};

filters.oninput = () => {
  filter();
  dropNote();
};

setControls(asked());
filter();
arrive(0);
if (hasFilter(asked())) showList();
