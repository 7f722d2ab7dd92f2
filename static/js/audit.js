// The audit page by keyboard. Without this script it is an ordinary form.
"use strict";

const form = document.querySelector("#audit");
const rows = [...form.querySelectorAll(".answer")];
const save = form.querySelector(".primary");
const textOf = (row) => row.querySelector('[type="text"]');
const mark = (row, verdict) => (row.querySelector(`[type="radio"][value="${verdict}"]`).checked = true);
const step = (row, by) => (rows[Math.max(rows.indexOf(row) + by, 0)] ?? save).focus();

function answer(row, verdict) {
  mark(row, verdict);
  if (verdict !== "correct") textOf(row).value = "";
  const next = rows[rows.indexOf(row) + 1];
  (next && "required" in next.dataset ? next : save).focus();
}

function edit(row) {
  const text = textOf(row);
  mark(row, "correct");
  text.value ||= row.dataset.predicted;
  text.focus();
  text.select();
}

function action({ target, key, ctrlKey, metaKey, altKey }) {
  const row = target.closest(".answer");
  if (key === "Enter" && (ctrlKey || metaKey)) return () => form.requestSubmit(save);
  if (ctrlKey || metaKey || altKey) return;
  if (target.matches('[type="text"]')) {
    return row && { Enter: () => target.value && answer(row, "correct"), Escape: () => row.focus() }[key];
  }
  if (key === "o") return () => document.querySelector("#original")?.click();
  if (!row) return { j: () => rows[0].focus(), k: () => rows.at(-1).focus() }[key];
  const chosen = row.querySelector(":checked")?.value;
  return {
    Enter: () => answer(row, chosen ?? "confirm"),
    c: () => answer(row, "confirm"),
    a: () => answer(row, "absent"),
    e: () => edit(row),
    j: () => step(row, 1),
    k: () => step(row, -1),
  }[key];
}

document.addEventListener("keydown", (event) => {
  // A key held down must not confirm fields that nobody has looked at.
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  const act = event.isComposing ? undefined : action(event);
  if (!act) return;
  event.preventDefault();
  act();
});

form.addEventListener("input", ({ target }) => {
  const row = target.closest(".answer");
  if (target.type === "text") mark(row, "correct");
  else if (target.value !== "correct") textOf(row).value = "";
});

(form.querySelector(".answer:has(.errorlist)") ?? rows[0] ?? save).focus();
