// The flame graph of a profile's page. Only boxes that are wide enough to see are ever made, so
// the cost of a drawing does not grow with the number of stacks.
"use strict";

/**
 * A call tree in arrays by node, and the functions that it indexes. Node 0 is the root.
 * @typedef {object} Stacks
 * @property {number[]} stepsUp How many nodes before it a node's parent is.
 * @property {number[]} functions
 * @property {number[]} self
 * @property {string[]} names
 * @property {string[]} libraries
 * @property {string} unit
 * @property {number} scale
 */

/**
 * @typedef {object} Box
 * @property {number} fn The function, or -1 for the root.
 * @property {number} amount
 * @property {Box | null} parent
 * @property {number[]} nodes The nodes that it stands for.
 * @property {number[]} amounts In the inverted view, what each of them adds.
 * @property {Box[]} [children]
 */

(() => {
  const ROW_PX = 20;
  const NARROWEST_PX = 1.5;
  const NARROWEST_LABEL_PX = 24;
  const BOX_LIMIT = 30000;

  /** @param {string} id */
  const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
  const [flame, search, inverted, reset] = ["flame", "search", "inverted", "reset"].map(element);
  /** @type {Stacks} */
  const stacks = JSON.parse(element("stacks").textContent || "");
  const count = stacks.self.length;
  /** @param {number} node */
  const parentOf = (node) => node - stacks.stepsUp[node];

  const totals = Float64Array.from(stacks.self);
  const firstChild = new Int32Array(count);
  const nextSibling = new Int32Array(count);
  for (let node = count - 1; node > 0; node--) {
    totals[parentOf(node)] += totals[node];
    nextSibling[node] = firstChild[parentOf(node)];
    firstChild[parentOf(node)] = node;
  }

  /** @returns {Box} */
  function makeRoot() {
    return {fn: -1, amount: totals[0], parent: null, nodes: [0], amounts: []};
  }

  /**
   * Its callees. In the inverted view its callers, and for the root the functions that ran.
   * @param {Box} box
   * @returns {Box[]}
   */
  function childrenOf(box) {
    if (box.children) return box.children;
    /** @type {Map<number, Box>} */
    const byFunction = new Map();
    /** @type {(node: number, amount: number) => void} */
    const add = (node, amount) => {
      if (node === 0 || amount === 0) return;
      const fn = stacks.functions[node];
      const child = byFunction.get(fn) || {fn, amount: 0, parent: box, nodes: [], amounts: []};
      byFunction.set(fn, child);
      child.amount += amount;
      child.nodes.push(node);
      child.amounts.push(amount);
    };
    if (!inverted.checked) {
      for (let node = firstChild[box.nodes[0]]; node; node = nextSibling[node]) add(node, totals[node]);
    } else if (box.parent) {
      box.nodes.forEach((node, i) => add(parentOf(node), box.amounts[i]));
    } else {
      stacks.self.forEach((amount, node) => add(node, amount));
    }
    box.children = [...byFunction.values()].sort((a, b) => b.amount - a.amount);
    return box.children;
  }

  /** @param {number} amount */
  function amountText(amount) {
    const value = (amount * stacks.scale).toLocaleString("en", {maximumSignificantDigits: 4});
    return `${(100 * amount / (totals[0] || 1)).toFixed(1)} %, ${value} ${stacks.unit || "events"}`;
  }

  /** @param {Box} box */
  function describe(box) {
    if (box.fn < 0) return `all: ${amountText(box.amount)}`;
    return `${stacks.names[box.fn]} in ${stacks.libraries[box.fn]}: ${amountText(box.amount)}`;
  }

  // Libraries get their hues in the order in which the first drawing meets them.
  const HUES = [212, 150, 275, 185, 330, 95, 240, 355];
  const hues = new Map([["[kernel]", 28], ["[wait]", 50], ["[unknown]", 0]]);
  const fixedHues = hues.size;
  /** @param {Box} box */
  function hueOf(box) {
    if (box.fn < 0) return HUES[0];
    const library = stacks.libraries[box.fn];
    if (!hues.has(library)) hues.set(library, HUES[(hues.size - fixedHues) % HUES.length]);
    return hues.get(library);
  }

  let root = makeRoot();
  let focus = root;
  /** @type {boolean[]} */
  let found = [];
  /** @type {WeakMap<EventTarget, Box>} */
  const boxes = new WeakMap();

  function draw() {
    const widthPx = flame.clientWidth;
    const drawing = document.createElement("div");
    /** @type {(box: Box, depth: number, left: number, width: number, above: boolean) => void} */
    const place = (box, depth, left, width, above) => {
      const frame = drawing.appendChild(document.createElement("div"));
      frame.className = `frame${above ? " above" : ""}${found[box.fn] ? " found" : ""}`;
      frame.style.cssText =
        `top:${depth * ROW_PX}px;left:${100 * left}%;width:${100 * width}%;--hue:${hueOf(box)}`;
      if (width * widthPx >= NARROWEST_LABEL_PX) {
        frame.textContent = box.fn < 0 ? "all" : stacks.names[box.fn];
        frame.tabIndex = 0;
      }
      boxes.set(frame, box);
    };
    /** @type {Box[]} */
    const path = [];
    for (let box = focus.parent; box; box = box.parent) path.push(box);
    path.reverse().forEach((box, depth) => place(box, depth, 0, 1, true));

    const queue = [{box: focus, depth: path.length, left: 0}];
    let rows = 0;
    for (let i = 0; i < Math.min(queue.length, BOX_LIMIT); i++) {
      const {box, depth} = queue[i];
      let left = queue[i].left;
      place(box, depth, left, box.amount / focus.amount || 1, false);
      rows = depth + 1;
      for (const child of childrenOf(box)) {
        const width = child.amount / focus.amount;
        if (width * widthPx < NARROWEST_PX) break;
        queue.push({box: child, depth: depth + 1, left});
        left += width;
      }
    }
    drawing.style.height = `${rows * ROW_PX}px`;
    flame.replaceChildren(drawing);
    reset.disabled = focus === root;
    element("detail").textContent = focus === root ?
      `${inverted.checked ? "The top row is where the samples fell, and its callers are below it." :
        "Each function is below its caller."} A box is as wide as its share. Click one to zoom in.` :
      describe(focus);
  }

  function find() {
    const text = search.value.trim().toLowerCase();
    found = text ? stacks.names.map((name) => name.toLowerCase().includes(text)) : [];
    const within = new Uint8Array(count);
    let amount = 0;
    for (let node = 1; node < count; node++) {
      within[node] = within[parentOf(node)] || (found[stacks.functions[node]] ? 1 : 0);
      if (within[node]) amount += stacks.self[node];
    }
    element("matched").textContent = text ? `Found in ${amountText(amount)}` : "";
    flame.classList.toggle("searching", text !== "");
    draw();
  }

  /** @param {Box | undefined} box */
  function zoom(box) {
    if (!box) return;
    focus = box;
    draw();
  }

  /** @param {Event} event */
  const boxAt = (event) => boxes.get(event.target || flame);
  flame.addEventListener("click", (event) => zoom(boxAt(event)));
  flame.addEventListener("keydown", (event) => event.key === "Enter" && zoom(boxAt(event)));
  for (const kind of ["mouseover", "focusin"]) {
    flame.addEventListener(kind, (event) => {
      const box = boxAt(event);
      if (!box) return;
      element("detail").textContent = describe(box);
      /** @type {HTMLElement} */ (event.target).title = describe(box);
    });
  }
  reset.addEventListener("click", () => zoom(root));
  search.addEventListener("input", find);
  inverted.addEventListener("change", () => zoom(root = makeRoot()));
  element("functions").addEventListener("click", (event) => {
    const cell = /** @type {HTMLElement} */ (event.target);
    if (!cell.matches("td.name")) return;
    search.value = cell.textContent || "";
    find();
    element("flame-graph").scrollIntoView();
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && zoom(root));
  window.addEventListener("resize", draw);
  find();
})();
