// Unpacks the page's data and draws its charts. Users' text goes in by `textContent` or `literal`, never as markup.
"use strict";

// Buttons are listed by name, since Plotly's own set has one that uploads the chart.
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  modeBarButtons: [["toImage"]],
  toImageButtonOptions: { format: "svg" },
};

// Other scripts add what they set up, as functions of the data.
const features = [];

const byId = (id) => document.getElementById(id);
const literal = (text) => text.replace(/[&<>$%]/g, (character) => `&#${character.charCodeAt(0)};`);

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

// Tables arrive as a list for each column.
function rowsOf(table, first = 0, count = Object.values(table)[0].length) {
  const columns = Object.entries(table);
  const row = (i) => Object.fromEntries(columns.map(([name, values]) => [name, values[i]]));
  return Array.from({ length: count }, (_, i) => row(first + i));
}

addEventListener("DOMContentLoaded", async () => {
  const packed = new Blob([bytesOf(byId("data").textContent)]);
  const data = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).json();
  for (const feature of features) await feature(data);
  for (const box of document.querySelectorAll("[data-chart]")) {
    await new Promise((resume) => setTimeout(resume)); // Lets the reader scroll meanwhile.
    await Plotly.newPlot(box, { ...data.charts[box.dataset.chart], config: CONFIG });
  }
  document.body.removeAttribute("aria-busy");
});
