// Build elements and bring the page in line with them. A string only ever becomes a text node.

const SVG = new Set(["svg", "path", "circle", "line", "text", "g"]);
const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit", "onkeydown"];

/** h("a.big", { href }, "text", [more]): attributes are optional, and false or missing values are left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const [key, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(key)) node[key] = value;
    else if (given(value)) node.setAttribute(key, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (given(child)) node.append(child);
  if (node.matches("textarea, select")) node.value = attributes.value ?? "";
  return node;
}

const given = (value) => value !== null && value !== undefined && value !== false;

/** Change only what differs, so that an update disturbs no focus, selection, scrolling or half-typed text. */
function patch(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((next, index) => {
    const node = present[index];
    if (!node) parent.append(next);
    else if (node.nodeName !== next.nodeName || node.id !== next.id) node.replaceWith(next);
    else if (node.nodeType === Node.TEXT_NODE) node.data === next.data || (node.data = next.data);
    else update(node, next);
  });
  present.slice(wanted.length).forEach((node) => node.remove());
}

function update(node, next) {
  if (node.hasAttribute("data-fixed")) return;
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !next.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  for (const name of HANDLERS) node[name] = next[name];
  const { value, checked } = next;
  patch(node, [...next.childNodes]);
  if (!node.matches("input, textarea, select")) return;
  if (node.value !== value) node.value = value; // a control shows its draft, which every key has already reached
  node.checked = checked;
}

/** For a long or stateful part: `render` builds it once for each `id`, and then leaves it alone. */
export const fixed = (id, build) => Object.assign(h("div", { id, "data-fixed": true }), { build });

export function render(parent, wanted) {
  const focused = document.activeElement;
  patch(parent, wanted);
  if (focused.id && !focused.isConnected) document.getElementById(focused.id)?.focus(); // what is above it has changed
  for (const node of parent.querySelectorAll("[data-fixed]:empty")) node.append(h("div", node.build()));
}
