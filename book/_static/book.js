// The behaviour of every page of the book: questions, figures, formulas, tables and printing.
// The styles that go with it are in book.css.
"use strict";

function selectAll(selector) {
  return [...document.querySelectorAll(selector)];
}

function createElement(tag, properties = {}) {
  return Object.assign(document.createElement(tag), properties);
}

// Questions and menus

// A click on an answer to a quick question shows its reason, and a second click hides the reason.
function toggleReason(event) {
  const answer = event.target.closest(".question .answer");
  if (!answer) return;
  const isShown = answer.getAttribute("aria-expanded") === "true";
  answer.setAttribute("aria-expanded", !isShown);
}

// On a phone the table of contents covers the text, so choosing an entry must close it.
function closeContents(event) {
  const link = event.target.closest("dialog[id$='sidebar-modal'] a");
  if (link) link.closest("dialog").close();
}

// The buttons of the download menu call this function. See tools/site/downloads.py.
function saveFile(name, base64) {
  const href = `data:application/octet-stream;base64,${base64}`;
  createElement("a", { href, download: name }).click();
}

// Figures

// A figure is enlarged at most this many times, beyond which it would look blurred.
const MAX_ENLARGEMENT = 1.6;

// An enlarged figure takes at most this fraction of the window's width, to leave the page in view.
const MAX_WINDOW_FRACTION = 0.9;

function enlarge(image) {
  const large = createElement("img", { src: image.src, alt: image.alt });
  const width = Math.min(MAX_ENLARGEMENT * image.naturalWidth, MAX_WINDOW_FRACTION * innerWidth);
  // On a phone the figure keeps its natural width, and the reader scrolls across it.
  large.width = Math.max(image.naturalWidth, width);

  const dialog = createElement("dialog", { className: "enlarged" });
  dialog.append(createElement("button", { textContent: "Close" }), large);
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function letFiguresEnlarge() {
  for (const image of selectAll(".bd-article img:not(a img)")) {
    image.classList.add("enlarges");
    image.tabIndex = 0;
    image.addEventListener("click", () => enlarge(image));
    image.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      enlarge(image);
    });
  }
}

// Inline formulas

const OPENING_PUNCTUATION = /[([“‘]+$/;
const CLOSING_PUNCTUATION = /^[.,;:!?)\]”’–-]+/;

// MathJax makes every formula a Tab stop, which would put hundreds between one link and the next.
function removeTabStops() {
  for (const formula of selectAll(".bd-article :is(span.math, button) mjx-container")) {
    formula.removeAttribute("tabindex");
  }
}

// Removes the punctuation that touches one side of a formula, and returns it.
function takePunctuation(formula, direction, pattern) {
  // A formula may be the first or the last thing in some bold or italic text.
  let edge = formula;
  while (!edge[direction] && edge.parentElement.matches("strong, em")) edge = edge.parentElement;

  const neighbour = edge[direction];
  if (neighbour?.nodeType !== Node.TEXT_NODE) return "";
  const punctuation = neighbour.data.match(pattern)?.[0] ?? "";
  neighbour.data = neighbour.data.replace(pattern, "");
  return punctuation;
}

// A browser may break a line on either side of a formula, even where there is no space. So each
// formula is wrapped, with its punctuation, in an element that cannot be broken.
function keepPunctuationWithFormulas() {
  for (const formula of selectAll(".bd-article span.math")) {
    const before = takePunctuation(formula, "previousSibling", OPENING_PUNCTUATION);
    const after = takePunctuation(formula, "nextSibling", CLOSING_PUNCTUATION);
    if (!before && !after) continue;
    const wrapper = createElement("span", { className: "unbroken" });
    formula.replaceWith(wrapper);
    wrapper.append(before, formula, after);
  }
}

// Displayed formulas and tables on a narrow screen

// These select the parts of a formula before which a line may break, from the best place to the
// worst.
const BREAK_POINTS = [
  // After \quad or \qquad.
  ":has(> mjx-mspace:is([style*=' 1em'], [style*=' 2em'])) + *",
  // Before =, ≈ or ∝.
  "mjx-mo:has(> .mjx-c3D, > .mjx-c2248, > .mjx-c221D)",
  // Before a + or − that stands between two terms.
  "mjx-mo[space='3']:has(> .mjx-c2B, > .mjx-c2212)",
];

// MathJax cannot break a displayed formula across lines. So the formula is split into runs at the
// best kind of break point, and each run into shorter runs at the next kind. The browser then
// breaks inside a run only if that run is wider than a whole line.
function splitIntoRuns(container, breakPoints) {
  if (breakPoints.length === 0) return;
  const [breakPoint, ...worseBreakPoints] = breakPoints;
  const parts = [...container.children];
  // The selectors depend on a part's neighbours, so they are tested before any part is moved.
  const startsRun = parts.map((part, index) => index === 0 || part.matches(breakPoint));

  for (const [index, part] of parts.entries()) {
    if (startsRun[index]) container.append(createElement("mjx-run"));
    container.lastChild.append(part);
  }
  for (const run of container.children) splitIntoRuns(run, worseBreakPoints);
}

// A formula or a table is reduced at most to this fraction of its size, so that it stays readable.
const MIN_SCALE = 0.7;

// The scale is reduced by this much more than necessary, to allow for rounding to whole pixels.
const SCALE_MARGIN = 0.02;

// This holds the width for which each formula or table was last fitted.
const fittedWidths = new Map();

function containerOf(element) {
  return element.closest("div.math") ?? element.parentElement;
}

// Reduces a formula or a table until it fits. A table that would be too small is stacked instead.
function fit(element) {
  const containerWidth = containerOf(element).clientWidth;
  if (fittedWidths.get(element) === containerWidth) return;
  fittedWidths.set(element, containerWidth);

  element.classList.remove("stacked");
  element.style.setProperty("--shrink", 1);
  // A formula's parent is as wide as the line, less the room for the equation's number.
  const scale = element.parentElement.clientWidth / element.scrollWidth;
  if (scale < MIN_SCALE && element.matches("table")) {
    stackRows(element);
  } else if (scale < 1) {
    element.style.setProperty("--shrink", Math.max(scale - SCALE_MARGIN, MIN_SCALE));
  }
}

function fitFormulasAndTables() {
  const elements = selectAll(".bd-article :is(table, div.math mjx-math)");
  const observer = new ResizeObserver((changes) => {
    const resized = new Set(changes.map((change) => change.target));
    // Fitting changes the sizes that are being observed, so it waits for the next frame.
    requestAnimationFrame(() => {
      for (const element of elements) {
        if (resized.has(containerOf(element))) fit(element);
      }
    });
  });
  for (const element of elements) observer.observe(containerOf(element));
}

// Shows each row of a table as a short list, with the column's heading beside every value.
function stackRows(table) {
  const headerRows = [...(table.tHead?.rows ?? [])].map((row) =>
    [...row.cells].flatMap((cell) => Array(cell.colSpan).fill(cell.innerText)),
  );
  for (const row of table.tBodies[0].rows) {
    for (const [index, cell] of [...row.cells].entries()) {
      // Columns are counted from the right, because a cell above may span this row's first columns.
      const fromTheRight = index - row.cells.length;
      const headings = headerRows.map((headerRow) => headerRow.at(fromTheRight));
      cell.dataset.head = headings.join(" ").trim();
    }
  }
  table.classList.add("stacked");
}

// Boxes that scroll

// An overflow of this many pixels or fewer is only an effect of rounding.
const ROUNDING_PIXELS = 2;

function overflowOf(box) {
  return box.scrollWidth - box.clientWidth;
}

// Fades the right edge of a box, until the reader has scrolled to that edge.
function fadeHiddenEdge(box) {
  box.classList.toggle("cut", overflowOf(box) - box.scrollLeft > ROUNDING_PIXELS);
}

function markBox(box, sign, overflows) {
  // A sign above an inline formula would interrupt its sentence.
  if (overflows && !box.matches("span")) {
    const block = box.closest("div.math") ?? box;
    block.before(sign);
  } else {
    sign.remove();
  }
  if (overflows) {
    box.tabIndex = 0; // The arrow keys can then scroll the box.
    box.style.overflowX = "auto";
  } else if (box.matches("span")) {
    box.removeAttribute("tabindex");
  }
  fadeHiddenEdge(box);
}

// Puts the sign "scroll for more" above anything that is wider than its box.
function markBoxesThatScroll() {
  const signs = new Map();
  const observer = new ResizeObserver((changes) => {
    const boxes = changes.map((change) => change.target);
    const overflows = boxes.map((box) => overflowOf(box) > ROUNDING_PIXELS);
    // A sign changes the sizes that are being observed, so it waits for the next frame.
    requestAnimationFrame(() => {
      for (const [index, box] of boxes.entries()) markBox(box, signs.get(box), overflows[index]);
    });
  });

  for (const box of selectAll(".bd-article :is(pre, div, table, dt, span.math, mjx-container)")) {
    const canScroll = ["auto", "scroll"].includes(getComputedStyle(box).overflowX);
    if (!canScroll && !box.matches("span.math")) continue;
    signs.set(box, createElement("span", { className: "scroll-sign" }));
    box.addEventListener("scroll", () => fadeHiddenEdge(box), { passive: true });
    observer.observe(box);
  }
}

// Printing

// This width in CSS pixels fits inside a solution's margins, on both A4 and US Letter paper.
const PAPER_WIDTH = 620;

// Each change that is made for printing adds a function here, which reverses the change.
const undoAfterPrinting = [];

// On paper a flipbook shows its first, middle and last pictures. They are added when the page
// loads, because a browser does not wait for new images before it prints.
function addStills(flipbook) {
  const frames = JSON.parse(flipbook.dataset.frames);
  const alt = flipbook.querySelector("img").alt;
  const sources = [frames[0], frames[Math.floor(frames.length / 2)], frames.at(-1)];
  const images = sources.map((src) => createElement("img", { src, alt }));

  const stills = createElement("div", { className: "stills" });
  stills.append(...images);
  flipbook.after(stills);
  return Promise.all(images.map((image) => image.decode()));
}

function useLightTheme() {
  const settings = document.documentElement.dataset;
  const theme = settings.theme;
  settings.theme = "light";
  undoAfterPrinting.push(() => {
    settings.theme = theme;
  });
}

// On paper the reasons for the answers to the quick questions are at the end of the chapter.
function addAnswerKey(chapter) {
  const key = createElement("section", { className: "key" });
  key.append(createElement("h2", { textContent: "Answers to the quick questions" }));
  for (const question of chapter.querySelectorAll(".question")) {
    const label = question.querySelector("strong");
    const reasons = question.querySelectorAll(".reason");
    const entry = createElement("div");
    for (const part of [label, ...reasons]) entry.append(part.cloneNode(true));
    key.append(entry);
  }
  chapter.append(key);
  undoAfterPrinting.push(() => key.remove());
}

// Opens the hints and the solutions. Folded code stays folded, and is not printed.
function openDropdowns() {
  for (const dropdown of selectAll(".bd-article details:not([open], .hide)")) {
    dropdown.open = true;
    undoAfterPrinting.push(() => {
      dropdown.open = false;
    });
  }
}

function fitToPaper() {
  const elements = selectAll(".bd-article :is(table, div.math mjx-container)");
  // All widths are set before any is measured, so that the browser lays out the page only once.
  for (const element of elements) element.style.setProperty("width", "min-content", "important");
  const narrowestWidths = elements.map((element) => element.scrollWidth);
  for (const [index, element] of elements.entries()) {
    element.style.removeProperty("width");
    element.style.setProperty("--fit", Math.min(1, PAPER_WIDTH / narrowestWidths[index]));
  }
}

function prepareForPrinting() {
  useLightTheme();
  for (const chapter of selectAll(".bd-article section:has(> h1):has(.question)")) {
    addAnswerKey(chapter);
  }
  openDropdowns();
  fitToPaper();
}

function restoreAfterPrinting() {
  while (undoAfterPrinting.length > 0) {
    const undo = undoAfterPrinting.pop();
    undo();
  }
}

// Starting up

async function preparePage() {
  letFiguresEnlarge();
  await window.MathJax?.startup?.promise;
  removeTabStops();
  keepPunctuationWithFormulas();
  for (const formula of selectAll(".bd-article div.math mjx-math")) {
    splitIntoRuns(formula, BREAK_POINTS);
  }
  fitFormulasAndTables();
  markBoxesThatScroll();
  await Promise.all(selectAll(".flipbook").map(addStills));
  // tools/browser.py waits for this class.
  document.body.classList.add("ready");
}

document.addEventListener("click", toggleReason);
document.addEventListener("click", closeContents);
addEventListener("beforeprint", prepareForPrinting);
addEventListener("afterprint", restoreAfterPrinting);
addEventListener("load", preparePage);
