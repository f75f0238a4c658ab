// From what the user does to a request, and from its answer to the page.

import * as address from "./address.js";
import { files, input, job } from "./address.js";
import { ask, cancel } from "./answers.js";
import { all, announce, byId, clearProblem, copy, markStale, mirror, one, replace, saveFile, tell } from "./view.js";

const { lang, limit } = document.documentElement.dataset;
const form = one("form");
const PAUSE = { formula: 250, notes: 700 }; // milliseconds without typing, after which the page asks
const OF_THE_TABLE = /^(role\..*|sample|target|positive|weights|offset|header|decimal|separator|encoding|sheet)$/;
// A file may be dropped anywhere. Unless its ending says what it is for, it is notes, or on Fit a table.
const ENDINGS = { fit: /\.(csv|tsv|xlsx?|ods|arff|dta|parquet|gz)$/i, notes: /\.(md|tex|ipynb)$/i };
const MAIN = { derive: "objective", claim: "objective", notes: "notes", fit: "sample" };
const unfolded = new Map(); // the folds that the user has opened or closed, by id
let timer;

const hasInput = () => files().length > 0 || Boolean(input.fields.get(MAIN[job()])?.trim());

function layOut() {
  const value = (name) => (name === "job" ? job() : input.fields.get(name));
  for (const element of all("[data-when]")) {
    const [name, ...values] = element.dataset.when.split(" ");
    element.hidden = values.length ? !values.includes(value(name)) : !value(name);
  }
  for (const link of all("[data-jobs]")) link.ariaCurrent = link.dataset.jobs.split(" ").includes(job()) ? "page" : null;
  if (document.body.classList.contains("empty") === hasInput()) byId("notation").open = !hasInput();
  document.body.classList.toggle("empty", !hasInput());
  document.body.dataset.job = job();
  const sample = job() === "fit" && input.fields.get("sample");
  const chosen = files().map((file) => file.name).join(", ") || (sample ? `${sample}.csv` : "");
  for (const element of all(".chosen")) [element.hidden, element.firstElementChild.textContent] = [!chosen, chosen];
  const subject = chosen || (MAIN[job()] === "objective" && input.fields.get("objective")?.slice(0, 60));
  document.title = [subject, "Derivant"].filter(Boolean).join(" · ");
}

// Shows the input afresh, as after an example or a step back.
function show() {
  for (const region of all(".region")) region.replaceChildren();
  for (const control of all("form [name]")) {
    const value = input.fields.get(control.name) ?? "";
    if (["checkbox", "radio"].includes(control.type)) control.checked = control.value === value;
    else control.value = value;
    if (value && control.closest("details")) control.closest("details").open = true;
  }
  for (const box of all("textarea")) mirror(box);
  layOut();
  run();
}

function stop() {
  clearTimeout(timer);
  cancel();
  byId("busy").hidden = true;
}

function outdate() {
  stop();
  byId("downloads").hidden = true;
  for (const region of all(".region")) markStale(region, true);
}

// Resolves to whether the answer came to its end.
async function request(fields, take) {
  if (files().reduce((sum, file) => sum + file.size, 0) > limit) return tell("too-large");
  byId("busy").hidden = false;
  try {
    if (!(await ask(lang, fields, files(), take))) return false;
  } catch {
    const readable = await Promise.all(files().map((file) => file.slice(0, 1).arrayBuffer())).catch(() => false);
    tell(readable ? "no-server" : "file-changed");
    stop();
    return false;
  }
  byId("busy").hidden = true;
  return true;
}

function showProblem(part, below) {
  if (below) return byId("results").insertAdjacentHTML("beforeend", part.problem);
  byId("problem").innerHTML = part.problem;
  if (part.field) mirror(byId(part.field), part.start, part.end);
}

async function run() {
  outdate();
  if (!hasInput()) {
    clearProblem();
    for (const region of all(".region")) region.replaceChildren();
    if (input.fields.has(`files-${job()}`)) tell("choose-again", "warning");
    return;
  }
  const filled = new Set();
  let failed = false;
  const ended = await request(input.fields, (part) => {
    if (!filled.size) clearProblem();
    if (part.problem) {
      failed = true;
      if (job() === "fit") byId("reading-options").open = true;
      return showProblem(part, filled.has("results"));
    }
    const region = byId(part.region);
    if (filled.has(part.region)) region.insertAdjacentHTML("beforeend", part.html);
    else replace(region, part.html);
    for (const [id, open] of unfolded) if (region.contains(byId(id))) byId(id).open = open;
    filled.add(part.region);
    markStale(region, false);
  });
  if (!ended || failed) return;
  for (const region of all(".region.stale")) region.replaceChildren();
  byId("downloads").hidden = !filled.has("results");
  announce("done");
}

function download(format) {
  clearProblem();
  request(`${input.fields}&download=${format}`, (part) => (part.file ? saveFile(part.file, part.base64) : showProblem(part, false)));
}

function edited(control) {
  const ticked = ["checkbox", "radio"].includes(control.type);
  const values = ticked ? all("input:checked").filter((each) => each.name === control.name) : [control];
  address.set(control.name, ...values.map((each) => each.value));
  if (control.name === "objective" && !control.value.trim()) address.forget(/^(wrt|shape\..*|assume\..*)$/);
  if (control.name === "notes") setFiles([]);
  if (control.name === "target") address.forget(/^positive$/);
  if (control.name === "sheet") address.forget(/^(role\..*|target|positive|weights|offset)$/);
  if (control.type === "textarea") mirror(control);
  outdate();
  layOut();
  const typed = ["text", "textarea"].includes(control.type);
  const finish = () => {
    address.save(typed ? control.name : null);
    run();
  };
  if (typed) timer = setTimeout(finish, PAUSE[control.name] ?? PAUSE.formula);
  else finish();
}

// The address names the files, so that a bookmark can ask for them again and keep its choices.
function setFiles(chosen) {
  const names = chosen.map((file) => file.name).join(", ");
  const another = input.fields.get(`files-${job()}`) !== names;
  if (job() === "fit" && another) address.forget(OF_THE_TABLE);
  address.set(`files-${job()}`, names);
  input.files = { ...input.files, [job()]: chosen };
}

function takeFiles(chosen) {
  const meant = Object.keys(ENDINGS).find((name) => chosen.some((file) => ENDINGS[name].test(file.name)));
  address.set("job", meant ?? (job() === "fit" ? "fit" : "notes"));
  if (job() === "notes" && chosen.length) address.set("notes");
  setFiles(chosen);
  address.save();
  show();
}

function submit() {
  if (!hasInput()) return job() === "fit" ? byId("files-fit").click() : byId(MAIN[job()]).focus();
  address.save(document.activeElement.name);
  run();
}

form.addEventListener("input", ({ target, isComposing }) => {
  if (isComposing) outdate();
  if (target.type === "file") {
    takeFiles([...target.files]);
    target.value = ""; // so that the same file can be chosen again, once it is edited
  } else if (!isComposing) edited(target);
  else if (target.type === "textarea") mirror(target);
});
form.addEventListener("compositionend", ({ target }) => edited(target));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});

function cancelled() {
  stop();
  tell("cancelled", "warning");
  if (document.activeElement === byId("cancel") || document.activeElement === document.body) one(".primary").focus();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape" && !byId("busy").hidden) cancelled();
  const oneLine = event.target.closest(".editor.large") && !event.shiftKey;
  if (event.key === "Enter" && (oneLine || event.ctrlKey || event.metaKey) && !event.target.closest("a")) {
    event.preventDefault();
    submit();
  }
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button, summary");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { dataset } = target;
  if (target.tagName === "SUMMARY") unfolded.set(target.parentElement.id, !target.parentElement.open);
  else if (target.id === "cancel") cancelled();
  else if ("copy" in dataset) copy(target);
  else if ("download" in dataset) download(dataset.download);
  else if ("remove" in dataset) {
    takeFiles([]);
    byId(`files-${job()}`).focus();
  } else if (dataset.lang) {
    event.preventDefault();
    address.save(null, `?lang=${dataset.lang}`);
    location.reload();
  } else if (target.closest("nav, .examples")) {
    event.preventDefault();
    const fields = new URLSearchParams(target.hash.slice(1));
    if (dataset.jobs) address.set("job", fields.get("job"));
    else Object.assign(input, { fields, files: {} });
    address.save();
    show();
  }
});

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!carriesFiles(event)) return;
  event.preventDefault();
  takeFiles([...event.dataTransfer.files]);
});

const firstSearch = location.search;
window.addEventListener("popstate", () => {
  if (location.search !== firstSearch) return location.reload(); // another language
  address.load();
  show();
});

address.load();
form.hidden = false;
byId("posing").open = getComputedStyle(byId("side")).display !== "contents"; // in one column, the answer comes first
show();
if (!hasInput()) byId(MAIN[job()])?.focus();
