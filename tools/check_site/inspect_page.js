// The measurements that the site check makes inside a page. pages.py loads this script and calls
// the functions that are returned at its end. Most of them return a list of faults, as text.
"use strict";

window.inspect = (() => {
  // A difference of this many pixels or fewer is only an effect of rounding.
  const ROUNDING_PIXELS = 2;
  // This is the least ratio of contrast that the WCAG guidelines allow for any text.
  const MIN_CONTRAST = 3;
  // One mistake in a style sheet can affect a whole page, so only this many examples are reported.
  const MAX_EXAMPLES = 3;
  // A background with at least this luminance counts as white paper.
  const MIN_PAPER_LUMINANCE = 0.8;
  // book.js needs this many frames to notice a change of size, respond to it, and mark the result.
  const FRAMES_TO_SETTLE = 3;

  function selectAll(selector, root = document) {
    return [...root.querySelectorAll(selector)];
  }

  function selectVisible(selector) {
    return selectAll(selector).filter((node) => node.checkVisibility());
  }

  // Returns the first words of a node, by which a person can find it on the page.
  function describe(node) {
    return node.textContent.trim().replace(/\s+/g, " ").slice(0, 50);
  }

  async function waitForLayout() {
    for (let frame = 0; frame < FRAMES_TO_SETTLE; frame++) await new Promise(requestAnimationFrame);
  }

  async function setDropdownsOpen(open) {
    for (const details of selectAll("article details")) details.open = open;
    await waitForLayout();
  }

  // Colours

  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminances = new Map();

  // Returns the relative luminance of a CSS colour, or null if the colour is mostly transparent.
  function luminance(colour) {
    if (!luminances.has(colour)) {
      // Painting a pixel converts a colour in any notation to red, green, blue and opacity.
      canvas.clearRect(0, 0, 1, 1);
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
      const channels = [...canvas.getImageData(0, 0, 1, 1).data];
      const [red, green, blue, opacity] = channels.map((value) => value / 255);
      // These are the weights of the sRGB standard, with its curve approximated by a power.
      const value = 0.2126 * red ** 2.2 + 0.7152 * green ** 2.2 + 0.0722 * blue ** 2.2;
      luminances.set(colour, opacity < 0.5 ? null : value);
    }
    return luminances.get(colour);
  }

  function backgroundLuminance(node) {
    for (let ancestor = node; ancestor; ancestor = ancestor.parentElement) {
      const value = luminance(getComputedStyle(ancestor).backgroundColor);
      if (value !== null) return value;
    }
    return 1; // A page with no background is white.
  }

  function hasOwnText(node) {
    return [...node.childNodes].some(
      (child) => child.nodeType === Node.TEXT_NODE && child.data.trim(),
    );
  }

  function isFaint(node) {
    const text = luminance(getComputedStyle(node).color);
    if (text === null) return false;
    const background = backgroundLuminance(node);
    // This is the WCAG's definition of the ratio of contrast.
    const contrast = (Math.max(text, background) + 0.05) / (Math.min(text, background) + 0.05);
    return contrast < MIN_CONTRAST;
  }

  function faintText() {
    const nodes = selectVisible("article *:not(mjx-container *, svg *, .headerlink, :disabled)");
    const faint = nodes.filter(hasOwnText).filter(isFaint);
    return faint.slice(0, MAX_EXAMPLES).map((node) => `faint text: ${describe(node)}`);
  }

  // Layout

  // Returns the boxes that hide some of their contents, whether or not they can be scrolled.
  function clippedBoxes() {
    const boxes = selectVisible("article :is(pre, div, table, dt, span.math, mjx-container)");
    return boxes.filter((box) => {
      const overflows = box.scrollWidth - box.clientWidth > ROUNDING_PIXELS;
      return overflows && getComputedStyle(box).overflowX !== "visible";
    });
  }

  function fontSize(node) {
    return parseFloat(getComputedStyle(node).fontSize);
  }

  function oversizedHeadings() {
    const faults = [];
    for (const level of [2, 3, 4]) {
      const [heading] = selectVisible(`article h${level}`);
      const [parent] = selectVisible(`article h${level - 1}`);
      if (heading && parent && fontSize(heading) >= fontSize(parent)) {
        faults.push(`a heading is no smaller than its parent's: ${describe(heading)}`);
      }
    }
    return faults;
  }

  // Returns the text node that comes next after an element, in the same paragraph or cell.
  function textAfter(element) {
    const block = element.closest("p, li, td, th, dt, button") ?? element.parentElement;
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    walker.currentNode = element;
    while (walker.nextNode()) {
      const text = walker.currentNode;
      if (text.data && !element.contains(text)) return text;
    }
    return null;
  }

  // Finds punctuation that follows an inline formula, but has gone on to the next line.
  function strandedPunctuation() {
    const faults = [];
    for (const formula of selectVisible("article span.math")) {
      const text = textAfter(formula);
      if (!text || !/^[.,;:!?)]/.test(text.data)) continue;
      const punctuation = new Range();
      punctuation.setStart(text, 0);
      punctuation.setEnd(text, 1);
      const gap = punctuation.getBoundingClientRect().left - formula.getBoundingClientRect().right;
      if (gap < -ROUNDING_PIXELS) {
        faults.push(`punctuation starts a line after the formula ${describe(formula)}`);
      }
    }
    return faults.slice(0, MAX_EXAMPLES);
  }

  function typography() {
    return [...oversizedHeadings(), ...strandedPunctuation()];
  }

  // Says whether the theme's floating button covers a control that is scrolled up behind it.
  async function canBeCovered(control) {
    const topOf = () => control.getBoundingClientRect().top;
    // The theme shows its button at 90 % of the window's height, while the reader scrolls up.
    for (const fractionOfWindow of [0.5, 0.9]) {
      scrollBy({ top: topOf() - fractionOfWindow * innerHeight, behavior: "instant" });
      await waitForLayout();
    }
    const { left, top, width, height } = control.getBoundingClientRect();
    return !control.contains(document.elementFromPoint(left + width / 2, top + height / 2));
  }

  // Content

  function imageFaults() {
    const faults = [];
    for (const image of document.images) {
      if (!image.complete || !image.naturalWidth) faults.push(`broken image ${image.alt}`);
      // Sphinx uses the file's name if the author gives no alt text.
      if (!image.alt.trim() || /\.(png|svg)$/.test(image.alt)) faults.push("no alt text");
    }
    return faults;
  }

  function markupFaults() {
    const faults = [];
    for (const formula of selectAll(".math")) {
      const isTypeset = formula.querySelector("mjx-container");
      // MathJax sets an unknown command in red, and reports other mistakes in an mjx-merror.
      const hasError = formula.querySelector('mjx-merror, [style*="red"]');
      if (!isTypeset || hasError) faults.push(`unrendered mathematics ${describe(formula)}`);
    }

    const prose = document.querySelector("article")?.cloneNode(true);
    if (prose) {
      for (const node of selectAll("pre, code, .math, script, style", prose)) node.remove();
      const markup = prose.textContent.match(/\$[^$]+\$|\\[a-z]{2,}|:::|<!--|-->/);
      if (markup) faults.push(`unrendered markup ${markup[0].slice(0, 60)}`);
    }
    return faults;
  }

  // Finds the faults that do not depend on the size or the colours of the screen.
  function content() {
    const exists = (selector) => document.querySelector(selector) !== null;
    const faults = [...imageFaults(), ...markupFaults()];
    for (const row of selectAll("article thead tr:first-child")) {
      const isOnlyNumbers = /^\d[\d\s]*$/.test(row.textContent.trim());
      if (isOnlyNumbers) faults.push(`a table is headed only "${describe(row)}"`);
    }
    for (const check of selectAll("article .tag_check:not(.solution *)")) {
      faults.push(`a check gives its answer away: ${describe(check)}`);
    }
    if (exists("article :is(h2, h3) .section-number")) faults.push("a section has a number");
    if (exists("article button [tabindex]")) faults.push("a button holds a second Tab stop");
    if (exists("article span.math [tabindex]")) faults.push("an inline formula is a Tab stop");
    if (exists(".exercise") && !exists(".glossary-link")) faults.push("no link to the glossary");
    if (!exists("link[rel~=icon]")) faults.push("no favicon");
    return faults;
  }

  // The three layouts

  async function onPhone() {
    await setDropdownsOpen(true);
    const faults = [];
    for (const box of clippedBoxes()) {
      if (!box.matches(".cut")) faults.push(`cut with no sign: ${describe(box)}`);
      // Code may scroll. Outputs, tables and displayed formulas must fit.
      if (box.matches(".cell_output *, :has(> table), table, div.math, div.math *")) {
        faults.push(`too wide for a phone: ${describe(box.querySelector("math") ?? box)}`);
      }
    }
    if (document.documentElement.scrollWidth > innerWidth) faults.push("scrolls sideways");
    faults.push(...faintText());
    faults.push(...typography().map((fault) => `on a phone, ${fault}`));
    await setDropdownsOpen(false);
    return faults;
  }

  async function onDesktop() {
    await setDropdownsOpen(true);
    const clippedCode = clippedBoxes().filter((box) => box.matches("pre"));
    const faults = clippedCode.map((box) => `code overflows: ${describe(box)}`);
    faults.push(...typography());
    await setDropdownsOpen(false);
    return faults;
  }

  function onPaper() {
    const faults = [];
    const rightEdge = document.documentElement.clientWidth + ROUNDING_PIXELS;
    const beyondEdge = selectVisible("article :is(table, pre, img, mjx-math)").filter(
      (node) => node.getBoundingClientRect().right > rightEdge,
    );
    for (const node of [...clippedBoxes(), ...beyondEdge]) faults.push(`cut: ${describe(node)}`);
    for (const node of selectAll("article details:not([open], .hide)")) {
      faults.push(`folded: ${describe(node)}`);
    }
    const numbered = selectVisible("article div.math:has(.eqno)");
    if (numbered.some((equation) => getComputedStyle(equation).breakInside !== "avoid")) {
      faults.push("a page can break between an equation and its number");
    }
    if (backgroundLuminance(document.querySelector("article")) < MIN_PAPER_LUMINANCE) {
      faults.push("the background is dark");
    }
    faults.push(...faintText(), ...typography());
    return faults.map((fault) => `in print, ${fault}`);
  }

  // Facts for comparing pages

  function numbersIn(node) {
    return node.textContent.match(/\d+(\.\d+)?/g) ?? [];
  }

  function linksIn(node) {
    return selectAll("a[href]", node).map((link) => link.href);
  }

  // Returns the fields of pages.py's PageReport, other than the faults.
  function facts() {
    const printedNumbers = {};
    for (const section of selectAll("article section")) {
      const numbers = selectAll(".cell_output :is(pre, td, th)", section).flatMap(numbersIn);
      // Sphinx writes each further label of a section as an empty span.
      for (const labelled of [section, ...selectAll(":scope > span[id]", section)]) {
        printedNumbers[labelled.id] = numbers;
      }
    }
    const quotations = selectAll("article .pasted-text").map((value) => ({
      numbers: numbersIn(value),
      links: linksIn(value.closest("dd, li, td") ?? value.closest("p")),
    }));
    return {
      links: linksIn(document),
      identifiers: selectAll("[id]").map((node) => node.id),
      printed_numbers: printedNumbers,
      quotations,
    };
  }

  return { content, onPhone, onDesktop, onPaper, canBeCovered, facts };
})();
