// Putting things on the page. All HTML comes from the server's templates; the user's text is only ever set as text.

export const one = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const byId = (id) => document.getElementById(id);
export const word = (key) => byId("words").content.getElementById(key).textContent;

export function announce(key) {
  byId("announcer").textContent = word(key);
}

// Replaces a region's content, and keeps the focus, the caret and what was unfolded.
export function replace(region, html) {
  const active = region.contains(document.activeElement) ? document.activeElement : null;
  region.innerHTML = html;
  const successor = active?.id && byId(active.id);
  if (!successor) return;
  successor.focus({ preventScroll: true });
  if (active.type === "text") successor.setSelectionRange(active.selectionStart, active.selectionEnd);
}

export function markStale(region, stale) {
  region.classList.toggle("stale", stale);
  if (region.id === "results") region.inert = stale;
}

// Copies a box's text to the layer behind it. `start` and `end` count characters, as Python does.
export function mirror(box, start, end) {
  const behind = box.previousElementSibling;
  box.setAttribute("aria-invalid", start !== undefined);
  if (start === undefined) return behind.replaceChildren(`${box.value} `);
  const characters = [...`${box.value} `];
  const slice = (from, to) => characters.slice(from, to).join("");
  end = Math.max(end, start + 1);
  const mark = Object.assign(document.createElement("mark"), { textContent: slice(start, end) });
  behind.replaceChildren(slice(0, start), mark, slice(end));
}

export function clearProblem() {
  byId("problem").replaceChildren();
  for (const box of all('textarea[aria-invalid="true"]')) mirror(box);
}

export function tell(key, tone = "bad") {
  const list = Object.assign(document.createElement("ul"), { className: `notes ${tone}` });
  list.append(Object.assign(document.createElement("li"), { textContent: word(key) }));
  byId("problem").replaceChildren(list);
}

export function saveFile(name, base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
  } catch {
    return tell("not-copied");
  }
  announce("copied");
  button.dataset.copied = word("copied");
  setTimeout(() => delete button.dataset.copied, 1200);
}
