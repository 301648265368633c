// Users' text only ever goes in as text, never as HTML.
export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// What should outlast a reload of this tab. Without storage, the page only forgets it.
export function remember(name, value) {
  try {
    sessionStorage.setItem(location.pathname + name, JSON.stringify(value));
  } catch {}
}

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(location.pathname + name));
  } catch {
    return null;
  }
}
