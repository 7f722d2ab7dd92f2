// Small enhancements that every page shares. Loaded before the first paint, so that a chosen theme never flashes.
"use strict";

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  localStorage.theme = dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  document.dispatchEvent(new Event("themechange"));
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(text);
  // Browsers offer the clipboard only over HTTPS or on loopback.
  await navigator.clipboard?.writeText(text.textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".theme-toggle")) toggleTheme();
  if (target.matches(".copyable button")) copy(target);
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// What scrolls must be within the keyboard's reach.
const scrolling = new ResizeObserver((changes) => {
  for (const { target } of changes) if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
});

function enhanceTables() {
  for (const table of document.querySelectorAll(".stacked table:has(thead)")) {
    const headings = [...table.tHead.rows[0].cells];
    for (const cell of table.querySelectorAll("tbody td")) {
      const heading = headings[cell.cellIndex];
      if (heading && !heading.querySelector(".visually-hidden")) cell.dataset.label ??= heading.textContent;
    }
  }
  for (const box of document.querySelectorAll(".table")) scrolling.observe(box);
}

document.addEventListener("contentchange", enhanceTables);
document.addEventListener("DOMContentLoaded", () => {
  enhanceTables();
  for (const tab of document.querySelectorAll(".tabs [aria-current]")) {
    tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.clientWidth / 2;
  }
});
