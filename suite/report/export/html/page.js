"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Filters. Each data-f has five lines: model, API, tier, status and text. An empty line passes.
const form = document.getElementById("filters");
const words = (text) => text.toLowerCase().split(/[\s=]+/).filter(Boolean);
const items = all("section:not(#summary) [data-f]").map((node) => {
  const facets = node.dataset.f.split("\n");
  return { node, facets, words: words(facets[4]) };
});
const holders = all(".holder, section:not(#summary)").filter((holder) => holder.querySelector("[data-f]"));
const lines = all("#figures tbody tr");
const opened = new Set();

function filter() {
  const chosen = all("select", form).map((select) => select.value);
  const wanted = words(form.elements.text.value);
  for (const { node, facets, words } of items) {
    const isChosen = chosen.every((value, at) => !value || !facets[at] || facets[at] === value);
    const isWanted = !words.length || wanted.every((start) => words.some((word) => word.startsWith(start)));
    node.classList.toggle("out", !(isChosen && isWanted));
  }
  for (const holder of holders) {
    const isEmpty = !holder.querySelector("[data-f]:not(.out)");
    holder.classList.toggle(holder.tagName === "SECTION" ? "empty" : "out", isEmpty);
  }
  // A search opens what it finds, until it is cleared.
  if (wanted.length || form.elements.status.value) {
    for (const details of all("details.holder:not([open], .out)")) {
      details.open = true;
      opened.add(details);
    }
  } else {
    opened.forEach((details) => (details.open = false));
    opened.clear();
  }
  const isOn = wanted.length > 0 || chosen.some(Boolean);
  const left = lines.filter((line) => !line.classList.contains("out")).length;
  form.classList.toggle("on", isOn);
  form.querySelector("output").textContent = isOn ? `${left} of ${lines.length} figures` : "";
}

form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  all("select, input", form).forEach((field) => (field.value = ""));
  filter();
});
// A browser may have put back what was chosen before a reload.
addEventListener("pageshow", filter);

// A link to a figure has to find it, though its table is closed or a filter hides it.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const target = link && document.getElementById(link.getAttribute("href").slice(1));
  if (target?.closest(".out")) form.reset();
  target?.closest("details")?.setAttribute("open", "");
});

// Sorting. A cell with data-v sorts by that number, and an empty one goes last either way.
const collator = new Intl.Collator("en", { numeric: true });

function sort(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  all("thead th", table).forEach((other) => other.removeAttribute("aria-sort"));
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    const text = cell.dataset.v ?? cell.textContent;
    return { row, text, number: "v" in cell.dataset ? Number(text) : NaN };
  });
  keyed.sort((a, b) => {
    if (!a.text || !b.text) return !a.text - !b.text;
    return sign * (Number.isNaN(a.number - b.number) ? collator.compare(a.text, b.text) : a.number - b.number);
  });
  table.tBodies[0].append(...keyed.map(({ row }) => row));
}

for (const heading of all("table.sortable thead th:not(.unsorted)")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sort(heading));
  heading.append(button);
}
