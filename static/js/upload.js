// Sends the chosen file again whenever a choice changes, so that what is imported is what was previewed.
"use strict";

const form = document.getElementById("upload");
const [result, working, failure] = ["result", "working", "failure"].map((id) => document.getElementById(id));
const fileInput = form.elements.file;
let running = null;

function show(words, share) {
  working.hidden = !words;
  working.firstChild.textContent = words;
  if (share === undefined) working.lastChild.removeAttribute("value");
  else working.lastChild.value = share;
  if (words) result.setAttribute("aria-busy", "true");
  else result.removeAttribute("aria-busy");
}

function fail(words) {
  show("");
  form.inert = false;
  failure.textContent = words;
  failure.hidden = false;
}

function receive(request) {
  const next = request.getResponseHeader("X-Next");
  if (next) return location.assign(next);
  if (request.responseURL !== location.href.split("#")[0]) return fail("You have been signed out. Reload the page.");
  if (request.status !== 200) return fail(`The server answered ${request.status}. Reload the page and try again.`);
  const focused = document.activeElement.id;
  const opened = document.getElementById("more-options").open;
  result.innerHTML = request.responseText;
  form.inert = false;
  show("");
  document.getElementById("more-options").open = opened;
  if (focused) document.getElementById(focused)?.focus();
  document.dispatchEvent(new Event("contentchange"));
}

function send(step) {
  const [file] = fileInput.files;
  running?.abort();
  failure.hidden = true;
  result.querySelector("[value=import]")?.setAttribute("disabled", "");
  if (!file) return;
  if (file.size > form.dataset.limit) return fail("The file is over the limit for this page. Use assay import.");
  const body = new FormData(form);
  body.set("step", step);
  form.inert = step === "import";
  const request = (running = new XMLHttpRequest());
  request.upload.onprogress = ({ loaded, total }) => show(`Sending ${file.name}`, loaded / total);
  request.upload.onload = () => show(step === "import" ? "Checking and storing" : "Reading and checking");
  request.onload = () => receive(request);
  request.onerror = () => fail("The file could not be sent. If it has changed, choose it again. Sending twice is safe.");
  request.open("POST", location.href);
  request.setRequestHeader("X-Fragment", "result");
  show(`Sending ${file.name}`, 0);
  request.send(body);
}

// Choices made for one file must not be applied to the next unseen.
const untouched = result.innerHTML;

function startOver() {
  document.getElementById("file-name").textContent = fileInput.files[0]?.name ?? "Drop a file here, or choose one";
  result.innerHTML = untouched;
  send("preview");
}

form.addEventListener("change", ({ target }) => (["file", "kind"].includes(target.name) ? startOver() : send("preview")));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.submitter?.value ?? "preview");
});
result.addEventListener("click", ({ target }) => target.id === "figures" && send("figures"));
// Without this, choosing the same file again after mending it would change nothing.
fileInput.addEventListener("click", () => (fileInput.value = ""));
fileInput.addEventListener("cancel", startOver);

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    form.classList.toggle("dragging", name === "dragover");
    if (name !== "drop" || !event.dataTransfer.files.length || form.inert) return;
    if (event.dataTransfer.files.length > 1) return fail("Drop one file at a time. assay import takes a folder.");
    fileInput.files = event.dataTransfer.files;
    startOver();
  });
}
