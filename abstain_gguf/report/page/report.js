"use strict";
const PAGE = 50;
const LISTED = 12; // tools on offer, before the rest are folded
const FILTERS = ["search", "outcome", "condition", "cell", "kind"];
const byId = (id) => document.getElementById(id);
const { items, lists, outcomes } = JSON.parse(byId("item-data").textContent);
const body = byId("item-table").tBodies[0];
const folded = (text) => text.normalize("NFKC").toLowerCase();
const letters = new Intl.Segmenter();
let matches = items;
let words = [];
let typing = false; // one search is one step of the history, however many keys it takes

// Strings are appended as text nodes, so nothing in an item is ever parsed as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const hasMatch = (text) => words.some((word) => folded(text).includes(word));

// Folding can change a text's length, so matches are traced back letter by letter.
function marked(text) {
  if (!hasMatch(text)) return [text];
  const parts = Array.from(letters.segment(text), ({ segment }) => segment);
  const owners = parts.flatMap((part, at) => Array(folded(part).length).fill(at));
  const whole = parts.map(folded).join("");
  const hit = new Set();
  for (const word of words) {
    for (let at = whole.indexOf(word); at >= 0; at = whole.indexOf(word, at + 1)) {
      for (const owner of owners.slice(at, at + word.length)) hit.add(owner);
    }
  }
  const runs = [];
  parts.forEach((part, at) => {
    if (!at || hit.has(at) !== hit.has(at - 1)) runs.push(element(hit.has(at) ? "mark" : "span", ""));
    runs.at(-1).textContent += part;
  });
  return runs;
}

function answer(item, [condition, reading, right, text]) {
  const what = item.tags.filter(([, own]) => own === condition).map(([outcome]) => outcomes[outcome]);
  const summary = element("summary", right ? "right" : "wrong",
    element("span", "condition", condition), right ? "✓ " : "✗ ", ...marked(reading), element("small", "", what.join("; ")));
  const details = element("details", "", summary, element("pre", "", ...marked(text || "(empty)")));
  details.open = hasMatch(text) && !hasMatch(reading);
  return details;
}

function offered(item) {
  const names = lists[item.offered];
  const called = new Set(item.outputs.map((output) => output[1]));
  const listed = (some) => some.flatMap((name, at) => [at ? ", " : "", ...marked(name)]);
  if (names.length <= LISTED) return listed(names);
  const all = element("details", "", element("summary", "", `all ${names.length.toLocaleString("en")}`));
  all.addEventListener("toggle", () => all.append(...listed(names)), { once: true });
  return [...listed(names.filter((name) => called.has(name) || hasMatch(name)).slice(0, LISTED)), all];
}

function row(item) {
  const condition = byId("condition").value;
  const about = [item.id, item.cell, ...item.notes, item.mass && `masked mass ${item.mass}`].filter(Boolean);
  const changes = item.tags.filter(([, own]) => !own).map(([outcome]) => outcomes[outcome] ?? outcome);
  const outputs = item.outputs.filter(([name]) => !condition || name === condition);
  const made = element("tr", "",
    element("td", "", ...marked(item.request), element("small", "", ...marked(about.join(" · ")))),
    element("td", "", ...offered(item)),
    element("td", "", ...marked(item.gold)),
    element("td", "", ...outputs.map((output) => answer(item, output)), element("small", "", changes.join("; "))));
  ["request", "on offer", "right answer", "answers"].forEach((label, at) => (made.cells[at].dataset.label = label));
  return made;
}

function showMore() {
  body.append(...matches.slice(body.rows.length, body.rows.length + PAGE).map(row));
  byId("more").hidden = body.rows.length === matches.length;
}

function matching(search) {
  const [outcome, condition, cell, kind] = FILTERS.slice(1).map((id) => byId(id).value);
  words = folded(search).split(/\s+/).filter(Boolean);
  const inList = lists.map((names) => words.map((word) => names.text.includes(word)));
  return items.filter((item) =>
    (!cell || item.cell === cell) && (!kind || item.kind === kind) &&
    (!condition || item.outputs.some(([name]) => name === condition)) &&
    (!outcome || item.tags.some(([tag, own]) => tag === outcome && (!condition || !own || own === condition))) &&
    words.every((word, at) => inList[item.offered][at] || item.text.includes(word)));
}

function filter(composing) {
  const search = byId("search").value;
  matches = matching(search);
  // An input method passes through syllables that were never meant: 부산 is typed 부, 붓, 부사, 부산.
  if (composing && !matches.length) matches = matching(search.slice(0, -1));
  byId("count").value = `${matches.length.toLocaleString("en")} of ${items.length.toLocaleString("en")} rows`;
  if (body.contains(document.activeElement)) byId("count").focus({ preventScroll: true });
  body.replaceChildren();
  showMore();
}

function visit(url, replace) {
  try {
    history[replace ? "replaceState" : "pushState"](null, "", url);
  } catch {} // a sandboxed preview has no history, and filters all the same
}

function changed(event) {
  const url = new URL(location);
  for (const id of FILTERS) {
    if (byId(id).value) url.searchParams.set(id, byId(id).value);
    else url.searchParams.delete(id);
  }
  url.hash = "items";
  const searching = event.target.id === "search";
  if (url.href !== location.href) visit(url, searching && typing);
  typing = searching;
  filter(event.isComposing);
}

function restore(address) {
  const wanted = new URL(address).searchParams;
  typing = false;
  for (const id of FILTERS) {
    const control = byId(id);
    const value = wanted.get(id) ?? "";
    // A link may name what never happened here. It then shows no rows, and not all of them.
    if (control.options && ![...control.options].some((option) => option.value === value)) {
      control.append(new Option(outcomes[value] ?? value, value));
    }
    control.value = value;
  }
  filter();
}

function unfold() {
  const target = location.hash && byId(location.hash.slice(1));
  if (target?.matches?.("details")) target.open = true;
}

function save(chart) {
  const svg = new XMLSerializer().serializeToString(chart.querySelector("svg"));
  const link = document.createElement("a");
  link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  link.download = `${chart.dataset.name}.svg`;
  link.click();
}

function offer(id, values, label = (value) => value) {
  byId(id).append(...[...new Set(values)].map((value) => new Option(label(value), value)));
}

for (const names of lists) names.text = folded(names.join("\n"));
for (const item of items) {
  const texts = item.outputs.map((output) => output[3]);
  item.text = folded([item.id, item.request, item.gold, ...item.notes, ...texts].join("\n"));
  item.tags = item.outcomes.map((outcome) => outcome.match(/^(.*?)(?: \((.*)\))?$/s).slice(1));
}
const seen = new Set(items.flatMap((item) => item.tags.map(([outcome]) => outcome)));
offer("outcome", [...Object.keys(outcomes).filter((key) => seen.has(key)), ...seen], (key) => outcomes[key] ?? key);
offer("condition", items.flatMap((item) => item.outputs.map(([name]) => name)));
offer("cell", items.map((item) => item.cell));
offer("kind", items.map((item) => item.kind), (kind) => ({ abstain: "no tool fits", call: "a tool fits" })[kind] ?? kind);

for (const chart of document.querySelectorAll(".chart")) {
  chart.querySelector("button").addEventListener("click", () => save(chart));
}
for (const link of document.querySelectorAll("a.listing")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(link.href);
    restore(link.href);
    byId("items").scrollIntoView();
    byId("count").focus({ preventScroll: true });
  });
}
byId("filters").addEventListener("input", changed);
byId("filters").addEventListener("compositionend", changed);
byId("search").addEventListener("change", () => (typing = false));
byId("more").addEventListener("click", () => {
  const first = body.rows.length;
  showMore();
  body.rows[first].querySelector("summary")?.focus({ preventScroll: true }); // the button may now be gone
});
addEventListener("popstate", () => restore(location));
addEventListener("hashchange", unfold);
addEventListener("beforeprint", () => document.querySelectorAll(".fold").forEach((fold) => (fold.open = true)));
restore(location);
unfold();
