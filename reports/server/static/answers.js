// Asking the server. There is one request at a time, so a late answer never replaces a newer one.

let current = null;

export function cancel() {
  current?.abort();
  current = null;
}

// Calls `take` with each part as it comes. Resolves to false if the request was cancelled or replaced.
export async function ask(lang, fields, files, take) {
  cancel();
  const { signal } = (current = new AbortController());
  const listed = JSON.stringify(files.map((file) => [file.name, file.size]));
  const body = new Blob([`${fields}\n${listed}\n`, ...files]);
  try {
    const response = await fetch(`/run?lang=${lang}`, { method: "POST", body, signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines) take(JSON.parse(line));
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return !signal.aborted;
}
