// Reads a chapter's page for tools/course/slides.py, which loads this script into the page.
//
// A text is a list of runs. A run is {text, bold, italic, script}, where script is "super", "sub"
// or "". An item is what one slide shows; its `kind` selects the function that lays it out.
"use strict";

window.chapterReader = (() => {
  const NORMAL = { bold: false, italic: false, script: "" };
  const THIN_SPACE = "\u2009";
  const NO_BREAK_SPACE = "\u00a0";

  // Conversion of HTML to runs of text

  function runs(text, style = NORMAL) {
    return [{ ...style, text }];
  }

  function textOf(node, style = NORMAL) {
    if (node.nodeType === Node.TEXT_NODE) return runs(node.data.replace(/\s+/g, " "), style);
    if (node.nodeType !== Node.ELEMENT_NODE) return [];
    if (node.matches(".headerlink, .caption-number, .eqno")) return [];
    if (node.matches("mjx-container")) return mathText(node.querySelector("math"), style);
    if (node.matches("math")) return mathText(node, style);
    if (node.matches("br")) return runs(" ", style);

    const childStyle = {
      ...style,
      bold: style.bold || node.matches("strong"),
      italic: style.italic || node.matches("em"),
    };
    return [...node.childNodes].flatMap((child) => textOf(child, childStyle));
  }

  // Conversion of inline mathematics, from MathML to one line of text that a teacher can edit

  // Each accent is written as the Unicode character that combines with the letter before it.
  const COMBINING_ACCENTS = {
    "^": "\u0302",
    "~": "\u0303",
    "¯": "\u0305",
    "―": "\u0305",
    "˙": "\u0307",
    "¨": "\u0308",
    "→": "\u20d7",
  };
  const BINARY_OPERATOR = /^[=<>≤≥≪≫≈≃≠≡∝∼∈→⇒×⋅±+−]$/;
  const ARITHMETIC_OPERATOR = /^[×⋅±+−]$/;
  const CLOSING_SIGN = /^[)\]}⟩|!′]$/;

  function mathText(node, style) {
    const [first, second, third] = node.children;
    switch (node.localName) {
      case "mi":
        return identifierText(node, style);
      case "mo":
        return operatorText(node, style);
      case "mn":
      case "mtext":
        return runs(node.textContent, style);
      case "mspace":
        return runs(parseFloat(node.getAttribute("width")) > 0 ? THIN_SPACE : "", style);
      case "msup":
        return [...mathText(first, style), ...scriptText(second, "super", style)];
      case "msub":
      case "munder":
        return [...mathText(first, style), ...scriptText(second, "sub", style)];
      case "msubsup":
      case "munderover":
        return [
          ...mathText(first, style),
          ...scriptText(second, "sub", style),
          ...scriptText(third, "super", style),
        ];
      case "mover":
        return accentedText(first, second, style);
      case "mfrac":
        return fractionText(node, style);
      case "msqrt":
        return [...runs("√(", style), ...childrenText(node, style), ...runs(")", style)];
      case "mroot":
        return [
          ...scriptText(second, "super", style),
          ...runs("√", style),
          ...bracketed(mathText(first, style), style),
        ];
      default:
        return childrenText(node, style);
    }
  }

  function childrenText(node, style) {
    return [...node.children].flatMap((child) => mathText(child, style));
  }

  // A single letter is a variable, in italics. A longer name, such as "sin" or "MSD", is upright.
  function identifierText(node, style) {
    const name = node.textContent;
    if (name.length > 1) {
      const space = node.previousElementSibling?.matches(":not(mo)") ? THIN_SPACE : "";
      return runs(space + name, style);
    }
    const variant = node.getAttribute("mathvariant") ?? "italic";
    const bold = style.bold || variant.includes("bold");
    return runs(name, { ...style, bold, italic: variant.includes("italic") });
  }

  function operatorText(node, style) {
    // MathML has invisible operators, such as the one between a function and its argument.
    const sign = node.textContent.replace(/[\u2061-\u2064]/, THIN_SPACE);
    if (style.script) return runs(sign, style);
    if (sign === ",") return runs(`,${NO_BREAK_SPACE}`, style);

    const previous = node.previousElementSibling;
    const followsOperator = previous?.matches("mo") && !CLOSING_SIGN.test(previous.textContent);
    if (BINARY_OPERATOR.test(sign) && previous && !followsOperator) {
      // A line may break after a relation such as "=", but not after "+".
      const spaceAfter = ARITHMETIC_OPERATOR.test(sign) ? NO_BREAK_SPACE : " ";
      return runs(NO_BREAK_SPACE + sign + spaceAfter, style);
    }
    return runs(sign, style);
  }

  // PowerPoint has only one level of scripts, so a script within a script is marked by ^ or _.
  function scriptText(node, script, style) {
    const symbols = node.textContent.trim();
    if (/^[′″]+$/.test(symbols)) return runs(symbols, style); // A prime is already raised.
    if (!style.script) return mathText(node, { ...style, script });
    const mark = script === "super" ? "^" : "_";
    return [...runs(mark, style), ...bracketed(mathText(node, style), style)];
  }

  function accentedText(base, accent, style) {
    const text = mathText(base, style);
    const combining = COMBINING_ACCENTS[accent.textContent.trim()];
    if (!combining) return [...text, ...scriptText(accent, "super", style)];
    // The accent goes on the last symbol of the base itself, and not on its script.
    text.findLast((run) => run.script === style.script).text += combining;
    return text;
  }

  function fractionText(node, style) {
    const [numerator, denominator] = node.children;
    const text = [
      ...bracketed(mathText(numerator, style), style),
      ...runs("/", style),
      ...bracketed(mathText(denominator, style), style),
    ];
    // Half of x must read "(1/2)x", because "1/2x" could mean the reciprocal of 2x.
    let outermost = node;
    while (outermost.parentElement.matches("mstyle, mrow") && !outermost.nextElementSibling) {
      outermost = outermost.parentElement;
    }
    const next = outermost.nextElementSibling?.textContent.trim();
    const endsHere = next === undefined || BINARY_OPERATOR.test(next) || /^[,.)\]⟩]$/.test(next);
    return endsHere ? text : bracketed(text, style);
  }

  // Puts a text in brackets, unless it is one symbol or one number, with or without scripts.
  function bracketed(text, style) {
    const onTheLine = text.filter((run) => run.script === style.script);
    const symbols = onTheLine.map((run) => run.text).join("");
    if (/^(.\p{Mark}?|[\d.]+)$/u.test(symbols)) return text;
    return [...runs("(", style), ...text, ...runs(")", style)];
  }

  // The slide comments

  const COMMENT_START = " slide:";

  // Returns the sections from which slides are made. A dropdown or an exercise gives no slides.
  function sections() {
    return [...document.querySelectorAll("article section:not(details *, .exercise *)")];
  }

  function isSlideComment(node) {
    return node.nodeType === Node.COMMENT_NODE && node.data.startsWith(COMMENT_START);
  }

  function commentBody(node) {
    return node.data.slice(COMMENT_START.length);
  }

  // Returns the text of each slide comment, which slides.py parses.
  function slideComments() {
    const nodes = sections().flatMap((section) => [...section.childNodes]);
    return nodes.filter(isSlideComment).map(commentBody);
  }

  // Converts a point from HTML, in which each element of the class "math" holds LaTeX.
  async function pointText(html) {
    const point = document.createElement("div");
    point.innerHTML = html;
    for (const math of point.querySelectorAll(".math")) {
      const latex = math.textContent;
      math.innerHTML = await MathJax.tex2mmlPromise(latex, { display: false });
      // MathJax sets an unknown command in red, and reports other mistakes in an merror.
      if (math.querySelector('merror, [mathcolor="red"]')) {
        throw new Error(`MathJax cannot read $${latex}$ in a slide comment`);
      }
    }
    return textOf(point);
  }

  // Splits a section at its slide comments. `comments` maps a comment's text to its parsed form.
  async function passagesOf(section, comments) {
    const heading = textOf(section.querySelector("h1, h2, h3, h4"));
    const passages = [{ heading, title: null, points: [], nodes: [] }];
    for (const node of section.childNodes) {
      if (isSlideComment(node)) {
        const comment = comments[commentBody(node)];
        const points = [];
        for (const html of comment.points) points.push(await pointText(html));
        passages.push({ heading: runs(comment.title), title: comment.title, points, nodes: [] });
      } else if (node.nodeType === Node.ELEMENT_NODE && !node.matches("section")) {
        passages.at(-1).nodes.push(node);
      }
    }
    return passages;
  }

  // The items

  function findAll(node, selector) {
    return node.matches(selector) ? [node] : [...node.querySelectorAll(selector)];
  }

  // Returns the paragraphs before and after a node, for the speaker's notes.
  function notesAround(node) {
    const notes = [];
    for (const direction of ["previousElementSibling", "nextElementSibling"]) {
      let neighbour = node[direction];
      while (neighbour && !neighbour.matches("p")) neighbour = neighbour[direction];
      if (neighbour) notes.push(textOf(neighbour));
    }
    return notes;
  }

  function latexOf(formula) {
    const [item] = MathJax.startup.document.getMathItemsWithin(formula);
    return item.math.trim();
  }

  // Returns the prose of a passage and the LaTeX of its formulas, for the speaker's notes.
  function notesOf(passage) {
    const nodes = passage.nodes.filter((node) => node.matches("p, ul, ol, div.math"));
    return nodes.map((node) => (node.matches("div.math") ? runs(latexOf(node)) : textOf(node)));
  }

  // The formulas that have been read, in order. slides.py asks for each by its position.
  const formulaElements = [];

  function formulaBlock(node) {
    formulaElements.push(node.querySelector("mjx-container"));
    return {
      kind: "formula",
      position: formulaElements.length - 1,
      latex: latexOf(node),
      number: node.querySelector(".eqno")?.firstChild.data ?? "",
    };
  }

  // Leaves one formula alone on the page, so that its picture can be taken quickly.
  function showOnlyFormula(position) {
    const formula = formulaElements[position];
    formula.style.cssText += "display: block; width: max-content; padding: 6px; margin: 0";
    document.body.replaceChildren(formula);
  }

  function textBlock(text, { bullet, level = 0 }) {
    return { kind: "text", text, bullet, level };
  }

  // Converts a paragraph, a displayed formula or a list into a sequence of blocks.
  function blocksOf(node, level = 0) {
    if (node.matches("div.math")) return [formulaBlock(node)];
    if (node.matches("p")) return [textBlock(textOf(node), { bullet: false, level })];
    if (!node.matches("ul, ol")) return [];

    const blocks = [];
    for (const item of node.children) {
      for (const child of item.children) {
        if (child.matches("p:first-child")) {
          blocks.push(textBlock(textOf(child), { bullet: true, level }));
        } else {
          blocks.push(...blocksOf(child, level + 1));
        }
      }
    }
    return blocks;
  }

  function figureItem(image) {
    const caption = image.closest("figure")?.querySelector("figcaption p");
    const flipbook = image.closest(".flipbook");
    let source = image.src;
    if (flipbook) {
      const frames = JSON.parse(flipbook.dataset.frames);
      source = frames[Math.floor(frames.length / 2)];
    }
    return {
      kind: "figure",
      source,
      alt: image.alt,
      caption: caption ? textOf(caption) : runs(image.alt),
      notes: notesAround(image.closest(".cell")),
    };
  }

  // A cell that spans several rows or columns has its text in the first, and leaves the rest empty.
  function tableItem(table) {
    const rows = [...table.rows].map(() => []);
    for (const [rowIndex, row] of [...table.rows].entries()) {
      let column = 0;
      for (const cell of row.cells) {
        while (rows[rowIndex][column]) column++;
        for (const spannedRow of rows.slice(rowIndex, rowIndex + cell.rowSpan)) {
          for (let offset = 0; offset < cell.colSpan; offset++) spannedRow[column + offset] = [];
        }
        rows[rowIndex][column] = textOf(cell);
      }
    }
    const headerLength = table.tHead?.rows.length ?? 0;
    return {
      kind: "table",
      header: rows.slice(0, headerLength),
      body: rows.slice(headerLength),
      notes: notesAround(table.closest("section > *")),
    };
  }

  // A cell whose only output is a table gives just that table.
  function codeItems(cell) {
    const textIn = (selector) => findAll(cell, selector).map((pre) => pre.textContent);
    const code = textIn(":scope > .cell_input pre").join("");
    const output = textIn(".cell_output pre").join("");
    const tables = findAll(cell, ".cell_output table").map(tableItem);
    if (output || (code && tables.length === 0)) {
      return [{ kind: "code", code, output, notes: notesAround(cell) }, ...tables];
    }
    return tables;
  }

  function questionItem(question) {
    const textsOf = (selector) => findAll(question, selector).map((node) => textOf(node));
    // The question starts with one run in bold, such as "Quick question 1.".
    const [label, ...text] = textsOf(":scope > :is(p, div.math)").flat();
    return {
      kind: "question",
      heading: runs(label.text.replace(/\.$/, "")),
      question: text,
      answers: textsOf(".answer-text"),
      reasons: textsOf(".reason > div"),
    };
  }

  function figuresAndTablesIn(node) {
    if (!node.matches(".cell")) return findAll(node, "table").map(tableItem);
    return findAll(node, ".cell_output img:not(.stills *)").map(figureItem);
  }

  function isLeftOut(node) {
    return node.matches("details, .exercise");
  }

  // Returns the slides of a passage outside the Summary.
  function passageItems(passage) {
    const nodes = passage.nodes.filter((node) => !isLeftOut(node));
    const formulasIn = (node) => (node.matches(".question") ? [] : findAll(node, "div.math"));
    const firstWithFormula = nodes.find((node) => formulasIn(node).length > 0);
    const points = passage.points.map((text) => textBlock(text, { bullet: true }));

    const items = [];
    for (const node of nodes) {
      if (node.matches(".question")) {
        items.push(questionItem(node));
        continue;
      }
      if (node === firstWithFormula) {
        const formulas = nodes.flatMap(formulasIn).map(formulaBlock);
        items.push({ kind: "derivation", formulas, points, notes: notesOf(passage) });
      }
      if (passage.title && node === passage.nodes[0] && node.matches(".cell")) {
        items.push(...codeItems(node));
      }
      items.push(...figuresAndTablesIn(node));
    }

    const hasOwnSlide = items.some((item) => item.kind !== "question");
    let blocks = [];
    if (points.length > 0 && !firstWithFormula) {
      blocks = points;
    } else if (passage.title === "What you will learn" || (passage.title && !hasOwnSlide)) {
      const list = nodes.find((node) => node.matches("ul, ol"));
      const prose = list ?? nodes.find((node) => node.matches("p"));
      blocks = prose ? blocksOf(prose) : [];
    }
    if (blocks.length > 0) items.unshift({ kind: "blocks", blocks, notes: notesOf(passage) });
    return items;
  }

  // Returns the slides of a passage of the Summary, which show all that it holds, in order.
  function summaryItems(passage) {
    const items = [];
    for (const node of passage.nodes.filter((node) => !isLeftOut(node))) {
      const blocks = blocksOf(node);
      if (blocks.length === 0) {
        items.push(...figuresAndTablesIn(node));
      } else if (items.at(-1)?.kind === "blocks") {
        items.at(-1).blocks.push(...blocks);
      } else {
        items.push({ kind: "blocks", blocks, notes: [] });
      }
    }
    // A single sentence that only introduces a table would be alone on its slide.
    const introducesTable = (item, next) =>
      item.blocks?.length === 1 && item.blocks[0].bullet === false && next?.kind === "table";
    return items.filter((item, index) => !introducesTable(item, items[index + 1]));
  }

  // Returns the chapter's title, its opening paragraph and the items of its slides.
  async function read(comments) {
    const items = [];
    for (const section of sections()) {
      const isSummary = section.closest("#summary") !== null;
      for (const passage of await passagesOf(section, comments)) {
        let found;
        if (passage.title === "none") {
          found = passage.nodes.filter((node) => node.matches(".question")).map(questionItem);
        } else if (isSummary && passage.points.length === 0) {
          found = summaryItems(passage);
        } else {
          found = passageItems(passage);
        }
        items.push(...found.map((item) => ({ heading: passage.heading, ...item })));
      }
    }
    return {
      title: textOf(document.querySelector("article h1")),
      opening: textOf(document.querySelector("article p")),
      items,
    };
  }

  return { slideComments, read, showOnlyFormula };
})();
