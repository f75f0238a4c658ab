// The input: its fields are in the address, after the #, and its files in the browser's entry for that address.

export const input = { fields: new URLSearchParams(), files: {} };

export const job = () => (["claim", "notes", "fit"].includes(input.fields.get("job")) ? input.fields.get("job") : "derive");
export const files = () => input.files[job()] ?? [];

// One stretch of typing is one step back.
let lastEdited = null;

export function load() {
  input.fields = new URLSearchParams(location.hash.slice(1));
  input.files = history.state?.files ?? {};
  lastEdited = null;
}

export function set(name, ...values) {
  input.fields.delete(name);
  for (const value of values.filter(Boolean)) input.fields.append(name, value);
}

export function forget(pattern) {
  for (const name of [...input.fields.keys()]) if (pattern.test(name)) input.fields.delete(name);
}

export function save(edited = null, search = location.search) {
  const address = `/${search}#${input.fields}`;
  const same = address === `/${location.search}${location.hash}`;
  try {
    history[same || (edited && edited === lastEdited) ? "replaceState" : "pushState"]({ files: input.files }, "", address);
  } catch {
    // Browsers limit an address to about a megabyte. The page works on without it.
  }
  lastEdited = edited;
}
