// Builds elements. A string only ever becomes a text node or an attribute, never markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button", {href, onclick}, "text", child)`. Null and false are left out. */
export function h(selector, ...content) {
  return build((tag) => document.createElement(tag), selector, content);
}

export function svg(selector, ...content) {
  return build((tag) => document.createElementNS(SVG, tag), selector, content);
}

function build(create, selector, content) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (isGiven(value)) node.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) node.classList.add(...classes);
  node.append(...flatten(content));
  return node;
}

const isGiven = (value) => value != null && value !== false;
const flatten = (content) => content.flat(Infinity).filter(isGiven);
const asNode = (item) => (item instanceof Node ? item : new Text(item));

/** Replace a node's content, but leave alone what is unchanged, so focus and selection stay. */
export function fill(node, ...content) {
  const fresh = flatten(content).map(asNode);
  const old = node.childNodes;
  if (fresh.length === old.length && fresh.every((each, at) => each.isEqualNode(old[at]))) return;
  keepingFocus(node, () => node.replaceChildren(...fresh));
}

/** Put existing children in this order, moving as few as it can. */
export function arrange(parent, children) {
  const wanted = new Set(children);
  keepingFocus(parent, () => {
    for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
    let next = parent.firstElementChild;
    for (const child of children) {
      if (child === next) next = next.nextElementSibling;
      else parent.insertBefore(child, next);
    }
  });
}

/** Focus returns to the same element, or to the one that took over its `data-key` or link. */
function keepingFocus(parent, change) {
  const focused = document.activeElement;
  const inside = parent.contains(focused);
  change();
  if (!inside || document.activeElement === focused) return;
  const key = (node) => node.dataset.key ?? node.getAttribute("href");
  const heirs = [...parent.querySelectorAll("[data-key], [href]")];
  const heir = focused.isConnected ? focused : heirs.find((node) => key(node) === key(focused));
  (heir ?? parent.closest("[tabindex]"))?.focus({ preventScroll: true });
}
