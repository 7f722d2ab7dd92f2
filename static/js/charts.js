// Draws every figure that {% chart %} put on the page, in the colours of the current theme.

const plots = [...document.querySelectorAll(".chart-plot")];
const CONFIG = { displayModeBar: false, responsive: true, showSendToCloud: false, plotlyServerURL: "" };
const AXIS = {
  automargin: true,
  fixedrange: true,
  zeroline: false,
  gridcolor: "var(--line)",
  linecolor: "var(--line-strong)",
  ticklabelstandoff: 8,
  title: { standoff: 12 },
};
const TEMPLATE = JSON.stringify({
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "var(--muted)" },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    colorway: ["var(--accent)", "var(--muted)", "var(--warn)", "var(--good)", "var(--bad)"],
    margin: { t: 8, r: 8, b: 8, l: 8 },
    dragmode: false,
    showlegend: false,
    barcornerradius: 2,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { bgcolor: "var(--surface)", bordercolor: "var(--line-strong)", font: { color: "var(--ink)" } },
    xaxis: { ...AXIS, showgrid: false, spikecolor: "var(--line-strong)", spikethickness: -2, spikedash: "solid" },
    yaxis: AXIS,
  },
});

// Figures name their colours as CSS variables, which Plotly cannot read.
function themed(json) {
  const probe = document.body.appendChild(document.createElement("span"));
  const parsed = JSON.parse(json, (key, value) => {
    if (!/color|^\d+$/.test(key) || !/^var\(--[a-z-]+\)$/.test(value)) return value;
    probe.style.color = value;
    return getComputedStyle(probe).color;
  });
  probe.remove();
  return parsed;
}

function draw() {
  for (const plot of plots) {
    const { data, layout } = themed(plot.nextElementSibling.textContent);
    Plotly.react(plot, data, { ...layout, template: themed(TEMPLATE) }, CONFIG);
  }
}

const library = document.createElement("script");
library.src = plots[0].dataset.library;
library.onload = () => {
  draw();
  document.addEventListener("themechange", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
};
document.head.append(library);
