// Changes to Sphinx's search: each page is listed once, the chapters come first, and each excerpt
// is taken from the prose. `Search` and `Scorer` are defined by Sphinx's searchtools.js.
"use strict";

// An excerpt has at most this many characters, which is two or three lines on a wide screen.
const EXCERPT_LENGTH = 240;

// An excerpt starts about this many characters before the first match, to give it some context.
const EXCERPT_LEAD = 100;

// Sphinx's scores are whole numbers, so a penalty below 1 only decides between equal scores.
const TIE_PENALTY = 0.5;

// The pages in these folders come after a chapter that matches equally well.
const SECONDARY_FOLDERS = ["/reference/", "/how-to/", "/tutorials/"];

const LATEX_SYMBOLS = {
  alpha: "α",
  gamma: "γ",
  Delta: "Δ",
  sigma: "σ",
  tau: "τ",
  xi: "ξ",
  pi: "π",
  rho: "ρ",
  omega: "ω",
  approx: "≈",
  propto: "∝",
  le: "≤",
  ge: "≥",
  ne: "≠",
  pm: "±",
  mathrm: "",
  ",": " ",
};

// The search page does not load MathJax. So a simple formula is written as ordinary text, and any
// other is replaced by an ellipsis.
function formulaAsText(delimitedLatex) {
  const latex = delimitedLatex.slice(2, -2); // This removes the delimiters \( and \).
  const withSymbols = latex.replace(
    /\\([a-zA-Z]+|,)/g,
    (command, name) => LATEX_SYMBOLS[name] ?? command,
  );
  const withoutBraces = withSymbols.replace(/(?<![_^]){(\w+)}/g, "$1");
  const stillHasMarkup = /[\\{}]/.test(withoutBraces);
  return stillHasMarkup ? "…" : withoutBraces;
}

function withoutCaseOrAccents(text) {
  const decomposed = text.normalize("NFD");
  return decomposed.replace(/\p{Mark}/gu, "").toLowerCase();
}

// Returns the text of each paragraph in the part of a page to which a result leads.
function paragraphsAt(html, anchor) {
  const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
  for (const link of article.querySelectorAll(".headerlink")) link.remove();
  for (const formula of article.querySelectorAll(".math")) {
    formula.textContent = formulaAsText(formula.textContent);
  }

  let target = article;
  if (anchor) target = article.querySelector(`[id="${anchor.slice(1)}"]`) ?? article;
  // A term of the glossary is followed by its definition.
  if (target.matches("dt")) target = target.nextElementSibling;
  const paragraphs = target.matches("p") ? [target] : [...target.querySelectorAll("p")];
  return paragraphs.map((paragraph) => paragraph.textContent.replace(/\s+/g, " "));
}

// Returns the first text that has the most of the stems, and the positions of the stems in it.
function bestMatch(texts, stems) {
  // The stem of "identify" is "identifi", so a final "i" is not looked for.
  const prefixes = [...stems].map((stem) => withoutCaseOrAccents(stem).replace(/(?<=...)i$/, ""));
  let best = { text: texts[0] ?? "", positions: [] };
  for (const text of texts) {
    const searched = withoutCaseOrAccents(text);
    const positions = prefixes.map((prefix) => searched.indexOf(prefix)).filter((at) => at >= 0);
    if (positions.length > best.positions.length) best = { text, positions };
  }
  return best;
}

// Returns the whole words around a position in a text, with an ellipsis where words are left out.
function wordsAround(text, position) {
  const start = text.lastIndexOf(" ", position - EXCERPT_LEAD) + 1;
  let end = text.length;
  if (end - start > EXCERPT_LENGTH) end = text.lastIndexOf(" ", start + EXCERPT_LENGTH);

  let words = text.slice(start, end);
  if (start > 0) words = `… ${words}`;
  if (end < text.length) words = `${words} …`;
  return words;
}

function makeExcerpt(html, stems, anchor) {
  const { text, positions } = bestMatch(paragraphsAt(html, anchor), stems);
  const excerpt = document.createElement("p");
  excerpt.className = "context";
  excerpt.textContent = wordsAround(text, positions[0] ?? 0);
  return excerpt;
}

// Sphinx gives each result as the array [page, title, anchor, description, score, file].
function scoreOf(result) {
  const [page, , , , score] = result;
  const isSecondary = SECONDARY_FOLDERS.some((folder) => page.includes(folder));
  return isSecondary ? score - TIE_PENALTY : score;
}

// Sphinx can find one page by its text, by a heading and by the index. This keeps only the best
// of those results. A result with a description is a function or a term of the glossary, and
// several of them can be on one page. Sphinx lists its results from the worst to the best.
function oneResultPerPage(results) {
  const listedPages = new Set();
  const kept = [];
  for (const result of [...results].reverse()) {
    const [page, , , description] = result;
    if (description || !listedPages.has(page)) kept.push(result);
    listedPages.add(page);
  }
  return kept.reverse();
}

// Sphinx starts its search on the same event of the document. This script is loaded before
// Sphinx's, so this listener runs first. A listener on the window would run too late.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return; // Only the search page loads searchtools.js.
  Search.makeSearchSummary = makeExcerpt;
  Scorer.score = scoreOf;
  const findResults = Search._performSearch;
  Search._performSearch = (...query) => oneResultPerPage(findResults(...query));
});
