// Selection, dialogs and shortcuts for the alert queue and an alert's page. A control names its own key in data-key.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rows = all(".queue-row");
const boxes = all("input[name=alerts]");
const shortcutsOn = document.querySelector("#shortcuts-on");
const address = location.pathname + location.search;
let cursor = -1;

/** The ticked alerts or, with none ticked, the one under the cursor. */
function chosen() {
  const ticked = boxes.filter((box) => box.checked);
  return ticked.length || cursor < 0 ? ticked : [boxes[cursor]];
}

function refresh() {
  const count = chosen().length;
  const ticked = boxes.filter((box) => box.checked).length;
  rows.forEach((row, index) => (row.ariaCurrent = index === cursor ? "true" : null));
  for (const button of all("[data-acts]")) button.disabled = !count;
  for (const label of all("[data-count]")) label.textContent = count === 1 ? "this alert" : `${count} alerts`;
  for (const label of all("[data-selected]")) label.textContent = ticked ? `${ticked} selected` : label.dataset.otherwise;
  for (const master of all("[data-selects]")) {
    const members = membersOf(master);
    master.checked = members.every((box) => box.checked);
    master.indeterminate = !master.checked && members.some((box) => box.checked);
  }
}

const membersOf = (master) => all("input[name=alerts]", master.closest(master.dataset.selects));
const moveTo = (index) => rows[Math.max(0, Math.min(index, rows.length - 1))].querySelector("a").focus();

const ROW_KEYS = {
  j: () => moveTo(cursor + 1),
  k: () => moveTo(cursor - 1),
  x: () => boxes[cursor]?.click(),
  g: () => rows[cursor]?.closest(".queue-group").querySelector("[data-selects]").click(),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const dialog = document.querySelector("dialog[open]");
  const commanded = event.ctrlKey || event.metaKey;
  if (dialog && key === "Enter" && (commanded || target.matches("input[type=radio]"))) {
    event.preventDefault();
    return dialog.querySelector(".primary")?.click();
  }
  const typing = target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (commanded || event.altKey || typing || !shortcutsOn.checked) return;
  const control = all("[data-key]", dialog ?? document).find((it) => it.dataset.key === key && it.closest("dialog") === dialog);
  const act = control ? () => control.click() : !dialog && rows.length && ROW_KEYS[key];
  if (typeof act !== "function") return;
  event.preventDefault();
  if (dialog) control.focus();
  act();
});

document.addEventListener("click", ({ target }) => {
  document.getElementById(target.closest("[data-opens]")?.dataset.opens)?.showModal();
  target.closest("[data-close]")?.closest("dialog").close();
});

document.addEventListener("focusin", ({ target }) => {
  const row = target.closest(".queue-row");
  if (!row) return;
  cursor = rows.indexOf(row);
  sessionStorage.cursor = cursor;
  refresh();
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.selects) for (const box of membersOf(target)) box.checked = target.checked;
  if (target === shortcutsOn) localStorage.shortcuts = target.checked ? "on" : "off";
  if (target.name === "decision") {
    const field = target.form.querySelector("[data-version]");
    const input = field.querySelector("input");
    input.required = "needsVersion" in target.dataset;
    field.hidden = !input.required;
    // Arrow keys walk through the decisions, so only a digit or a click moves on to the version.
    if (input.required && !arrowed) input.focus();
  }
  refresh();
});

let arrowed = false;
document.addEventListener("keydown", ({ key }) => (arrowed = key.startsWith("Arrow")), true);
document.addEventListener("pointerdown", () => (arrowed = false));

for (const form of all("form[data-triage]")) {
  form.addEventListener("formdata", ({ formData }) => {
    const selection = chosen();
    for (const box of selection) formData.append("alerts", box.value);
    if (rows.length) sessionStorage.cursor = boxes.indexOf(selection[0]);
  });
}

shortcutsOn.checked = localStorage.shortcuts !== "off";
if (rows.length) {
  // Coming back to the same queue, carry on where the work stopped.
  if (sessionStorage.queue !== address) sessionStorage.removeItem("cursor");
  sessionStorage.queue = address;
  if (sessionStorage.cursor) moveTo(Number(sessionStorage.cursor));
} else if (sessionStorage.queue) {
  for (const link of all("[data-queue]")) link.href = sessionStorage.queue;
}
refresh();
