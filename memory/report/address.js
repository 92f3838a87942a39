// The address holds the filter and the open note, so that both survive a reload and can be shared.
// Each step in the history records how many notes were opened to reach it, for Close to undo.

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
    history.pushState({ openedNotes: openedNotes + 1 }, "", addressOf(choices.get("note")));
    followAddress();
  } else if (hasFilter(choices)) {
    if (setControls(choices)) history.pushState({ openedNotes: 0 }, "", addressOf());
    filter();
    showList();
  } else {
    document.getElementById(href.slice(1)).scrollIntoView();
  }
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
