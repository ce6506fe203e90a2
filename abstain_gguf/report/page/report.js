"use strict";
const PAGE = 50;
const FACETS = ["cell", "kind", "outcomes"];
const byId = (id) => document.getElementById(id);
const items = JSON.parse(byId("item-data").textContent);
const body = byId("item-table").tBodies[0];
const valuesOf = (item, facet) => [item[facet]].flat();
const folded = (text) => text.normalize("NFKC").toLowerCase();
let matches = items;

// Strings are appended as text nodes, so nothing in an item is ever parsed as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function answer([condition, reading, right, text]) {
  const label = element("span", "", condition);
  const summary = element("summary", right ? "right" : "wrong", label, `${right ? "✓" : "✗"} ${reading}`);
  return element("details", "", summary, element("pre", "", text || "(empty)"));
}

function row(item) {
  return element("tr", "",
    element("td", "", item.id, element("small", "", item.cell)),
    element("td", "", item.request, element("small", "", item.outcomes.join(", "))),
    element("td", "", item.gold),
    element("td", "", ...item.outputs.map(answer)),
    element("td", "figure", item.mass));
}

function showMore() {
  body.append(...matches.slice(body.rows.length, body.rows.length + PAGE).map(row));
  byId("more").hidden = body.rows.length === matches.length;
}

function filter() {
  const words = folded(byId("search").value).split(/\s+/);
  const chosen = FACETS.map((facet) => [facet, byId(facet).value]).filter(([, value]) => value);
  matches = items.filter((item) =>
    chosen.every(([facet, value]) => valuesOf(item, facet).includes(value)) &&
    words.every((word) => item.text.includes(word)));
  byId("count").value = `${matches.length.toLocaleString("en")} of ${items.length.toLocaleString("en")} rows`;
  body.replaceChildren();
  showMore();
}

function save(chart) {
  const svg = new XMLSerializer().serializeToString(chart.querySelector("svg"));
  const link = document.createElement("a");
  link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  link.download = `${chart.dataset.name}.svg`;
  link.click();
}

for (const item of items) {
  item.text = folded([item.id, item.request, item.gold, ...item.outputs.map((output) => output[3])].join("\n"));
}
for (const facet of FACETS) {
  const values = [...new Set(items.flatMap((item) => valuesOf(item, facet)))].sort();
  byId(facet).append(...values.map((value) => new Option(value, value)));
}
for (const chart of document.querySelectorAll(".chart")) {
  chart.querySelector("button").addEventListener("click", () => save(chart));
}
byId("filters").addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
filter();
