// Names come from the cluster, so everything is built from text nodes, and never from markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

// Leaves the page alone, and with it any selection, unless something has changed.
export function fill(parent, ...children) {
  const fresh = parent.cloneNode(false);
  fresh.append(...children);
  if (!fresh.isEqualNode(parent)) parent.replaceChildren(...fresh.childNodes);
}

// Keeps the elements of keys that remain, so that what the reader has opened stays open.
export function keep(parent, keys, create) {
  const known = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const children = keys.map((key) => known.get(key) || create(key));
  children.forEach((child, i) => (child.dataset.key = keys[i]));
  if (children.length !== known.size || children.some((child, i) => child !== parent.children[i])) {
    parent.replaceChildren(...children);
  }
  return children;
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(10000) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}
