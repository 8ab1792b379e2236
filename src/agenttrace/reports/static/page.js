"use strict";
document.documentElement.classList.add("js");

const BATCH = 300;
const NEIGHBOURS = 20;
const collator = new Intl.Collator(undefined, { numeric: true });
const searchable = new WeakMap();

function textOf(item) {
  if (!searchable.has(item)) searchable.set(item, item.textContent.replace(/\s+/g, " ").toLowerCase());
  return searchable.get(item);
}

// Applies a listing's search, filters and limit. `wanted` and its neighbours show even past the limit.
function refresh(list, wanted) {
  const words = (list.querySelector("input")?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = [...list.querySelectorAll("select")].filter((select) => select.value);
  const limit = Number(list.dataset.limit) || Infinity;
  const items = [...list.querySelectorAll("[data-item]")];
  const centre = wanted ? items.indexOf(wanted) : -Infinity;
  let matches = 0;
  let waiting = 0;
  for (const [position, item] of items.entries()) {
    const tags = chosen.length ? JSON.parse(item.dataset.item) : {};
    const match =
      chosen.every((select) => [tags[select.dataset.filter]].flat().includes(select.value)) &&
      words.every((word) => textOf(item).includes(word));
    if (match) matches += 1;
    item.hidden = !match || (matches > limit && Math.abs(position - centre) > NEIGHBOURS);
    if (match && item.hidden) waiting += 1;
  }
  list.classList.add("ready");
  const count = (n) => n.toLocaleString("en");
  const output = list.querySelector("output");
  const narrowed = words.length || chosen.length;
  if (output) output.value = narrowed ? `${count(matches)} of ${count(items.length)} ${list.dataset.list}` : "";
  const more = list.querySelector(".more");
  more.hidden = !waiting;
  more.textContent = waiting > BATCH ? `Show more (${count(waiting)} left)` : `Show ${waiting} more`;
  unfold(list, words);
  highlight(list, words);
}

// Opens the first few matches of a search, and closes them again when the search moves on.
function unfold(list, words) {
  for (const item of list.querySelectorAll(".found")) {
    item.classList.remove("found");
    item.open = false;
  }
  const closed = words.length ? list.querySelectorAll("details[data-item]:not([hidden], [open])") : [];
  for (const item of [...closed].slice(0, 10)) {
    item.classList.add("found");
    item.open = true;
  }
}

// Marks the first few hundred hits without changing the document.
function highlight(list, words) {
  const ranges = [];
  for (const item of words.length ? list.querySelectorAll("[data-item]:not([hidden])") : []) {
    const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
    while (ranges.length < 500 && walker.nextNode()) {
      const node = walker.currentNode;
      const text = node.data.toLowerCase();
      for (const word of words) {
        const at = text.indexOf(word);
        if (at < 0 || at + word.length > node.length) continue;
        const ends = { startOffset: at, endOffset: at + word.length };
        ranges.push(new StaticRange({ startContainer: node, endContainer: node, ...ends }));
      }
    }
  }
  CSS.highlights?.set("search", new Highlight(...ranges));
  for (const hit of ranges.slice(0, 50).reverse()) {
    const range = new Range();
    range.setStart(hit.startContainer, hit.startOffset);
    scrollWithin(hit.startContainer.parentElement.closest(".found .text"), range);
  }
}

// A long message scrolls in its own box, where the place that matters may be far down.
function scrollWithin(box, place) {
  if (box) box.scrollTop += place.getBoundingClientRect().top - box.getBoundingClientRect().top - 60;
}

function sortBy(header) {
  const numeric = header.classList.contains("num");
  const current = header.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : numeric;
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const body = header.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    return { row, key: cell.dataset.sort ?? cell.textContent.trim() };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || compare(a.key, b.key) * (descending ? -1 : 1));
  body.replaceChildren(...keyed.map(({ row }) => row));
  refresh(header.closest("[data-list]"));
}

// Shows what the address points to, even in another view, behind a filter or in a closed <details>.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  const view = target?.closest(".view") ?? document.querySelector(".view");
  if (view && !view.classList.contains("current")) {
    document.querySelector(".view.current")?.classList.remove("current");
    view.classList.add("current");
    view.querySelectorAll("[data-list]").forEach((list) => refresh(list));
  }
  if (!target) return;
  if (target.closest("[data-item][hidden]")) {
    const list = target.closest("[data-list]");
    for (const control of list.querySelectorAll("input, select")) control.value = "";
    refresh(list, target);
  }
  const details = target.closest("details");
  if (details) details.open = true;
  for (const mark of details?.querySelectorAll(".text mark:first-of-type") ?? []) {
    scrollWithin(mark.parentElement, mark);
  }
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-list]:not(.view *)").forEach((list) => refresh(list));
  reveal();
});
addEventListener("hashchange", reveal);
addEventListener("input", ({ target }) => refresh(target.closest("[data-list]")));
addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentElement);
  if (target.matches(".more")) {
    const list = target.closest("[data-list]");
    list.dataset.limit = Number(list.dataset.limit) + BATCH;
    refresh(list);
  }
  if (target.closest("a")?.getAttribute("href") === location.hash) reveal();
});
