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
  /^(p|br|hr|h[1-6]|[uo]l|li|blockquote|pre|code|em|strong|s|span|table|thead|tbody|t[rhd])$/;

// The rendered text comes from the index, which may have come with a clone. So it is parsed where
// nothing runs or loads, and only what markdown can make is copied into the page.
function text(note) {
  const links = (note.edges ?? []).filter((edge) => edge[2]);
  const targets = new Map(links.map(([number, , written]) => [written, notes[number]]));

  function copy(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    const children = [...node.childNodes].map(copy);
    if (node.localName === "a") return textLink(node, children, targets);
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

function show(title, ...content) {
  const close = html("button", { autofocus: "" }, "Close");
  close.onclick = () => reader.close();
  const header = html("header", {}, html("h2", { id: "reading" }, title), close);
  reader.replaceChildren(html("article", {}, header, ...content));
  if (!reader.open) reader.showModal();
  close.focus();
  reader.scrollTop = 0;
}

function read(note) {
  const details = Object.entries({ id: note.id, ...note.details }).flatMap(([name, value]) => [
    html("dt", {}, name.replace("_", " ")),
    html("dd", {}, value),
  ]);
  const strength = note.strength && `strength ${note.strength}`;
  const standing = [note.status, note.label].filter(Boolean).map(badge);
  const line = html("code", {}, note.command, html("span", {}, ` ${reader.dataset.store}`));
  show(
    note.title,
    html("p", { class: "line" }, standing, muted(note.type, note.owner, strength)),
    (note.evidence ?? []).map(([kind, detail]) =>
      html("p", { class: "reason" }, badge(kind), html("span", {}, withCode(detail))),
    ),
    text(note),
    html("h3", {}, "Neighbours"),
    neighbours(note),
    html("h3", {}, "Record"),
    html("dl", {}, details),
    (note.events ?? []).map((event) => html("p", { class: "muted" }, event)),
    html("p", { class: "command" }, line, html("button", { class: "copy" }, "Copy")),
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

addEventListener("click", ({ target }) => {
  if (target === reader) reader.close();
  if (target.matches("button.copy")) copyCommand(target);
});
