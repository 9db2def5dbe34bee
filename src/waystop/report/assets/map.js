// Maps. Plotly draws what has a tooltip. The large layers and the street tiles are painted on a canvas behind it,
// which is quick and needs no WebGL.

const EQUATOR_KM = 2 * Math.PI * 6371;
const MAP_CONFIG = { ...CONFIG, displayModeBar: true, modeBarButtons: [["zoomIn2d", "zoomOut2d", "resetScale2d"]] };
const tiles = new Map();

const floatsOf = (array) => new Float32Array(bytesOf(array.bdata).buffer);

class PaintedMap {
  constructor(box, chart) {
    [this.canvas, this.plot] = box.children;
    this.layout = { ...structuredClone(chart.layout), paper_bgcolor: "transparent", plot_bgcolor: "transparent" };
    this.layout.height = box.clientHeight;
    this.layout.modebar = { bgcolor: "white", color: "#5b6573", activecolor: "#1c2430" };
    this.dots = new Map();
    this.traces = chart.data.map((trace) => {
      if (trace.type !== "scattergl") return trace;
      const { color, size, opacity } = trace.marker;
      const opacities = opacity.bdata && floatsOf(opacity);
      this.dots.set(trace.name, { x: floatsOf(trace.x), y: floatsOf(trace.y), color, size, opacity, opacities });
      // What stays with Plotly is the legend's switch for the layer.
      return { ...trace, type: "scatter", x: [null], y: [null], marker: { color, size: 9 } };
    });
  }

  async start() {
    await Plotly.newPlot(this.plot, this.traces, this.layout, MAP_CONFIG);
    this.plot.on("plotly_afterplot", this.paintSoon);
    this.plot.on("plotly_relayouting", this.paintSoon);
    byId("tiles").addEventListener("change", this.paintSoon);
    this.paintSoon();
    return this;
  }

  centreOn(x, y) {
    return Plotly.relayout(this.plot, { "xaxis.range": [x - 0.5, x + 0.5], "yaxis.range": [y - 0.5, y + 0.5] });
  }

  paint(moved) {
    const { layout, data, clientWidth, clientHeight } = this.plot;
    const { l, r, t, b } = layout.margin;
    const [width, height] = [clientWidth - l - r, clientHeight - t - b];
    const edge = (axis, side) => moved[`${axis}.range[${side}]`] ?? layout[axis].range[side];
    const [west, east, north] = [edge("xaxis", 0), edge("xaxis", 1), edge("yaxis", 1)];
    const view = { west, north, width, height, scale: width / (east - west) };

    Object.assign(this.canvas.style, { left: `${l}px`, top: `${t}px`, width: `${width}px`, height: `${height}px` });
    Object.assign(this.canvas, { width: 2 * width, height: 2 * height }); // Twice the pixels, for print.
    const context = this.canvas.getContext("2d", { willReadFrequently: true }); // Keeps it off the graphics card.
    context.scale(2, 2);
    if (byId("tiles").checked) this.paintTiles(context, view);
    for (const { name, visible } of data) {
      if (this.dots.has(name) && visible !== "legendonly") this.paintDots(context, view, this.dots.get(name));
    }
    if (byId("tiles").checked) {
      Object.assign(context, { globalAlpha: 1, fillStyle: "black", font: "11px sans-serif", textAlign: "right" });
      context.fillText("© OpenStreetMap contributors", width - 6, height - 6);
    }
  }

  paintDots(context, { west, north, width, height, scale }, { x, y, color, size, opacity, opacities }) {
    // Dots grow with the road cells as the reader zooms in, and the roads fade so that the rest stands out.
    const cell = this.layout.meta.cell_km * scale;
    const radius = (opacities ? Math.max(size, Math.min(1.2 * cell, 10)) : Math.max(size, Math.min(cell, 6))) / 2;
    const fade = cell > 4 ? 0.6 : 1;
    context.fillStyle = color;
    for (let i = 0; i < x.length; i++) {
      const [left, top] = [(x[i] - west) * scale, (north - y[i]) * scale];
      if (!(left > -radius && left < width + radius && top > -radius && top < height + radius)) continue;
      context.globalAlpha = opacities ? fade * opacities[i] : opacity;
      if (radius < 1.5) {
        context.fillRect(left - radius, top - radius, 2 * radius, 2 * radius);
      } else {
        context.beginPath();
        context.arc(left, top, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
  }

  paintTiles(context, { west, north, width, height, scale }) {
    const { lat, lon } = this.layout.meta;
    const radians = (lat * Math.PI) / 180;
    const world = EQUATOR_KM * Math.cos(radians) * scale;
    const zoom = Math.min(Math.max(Math.round(Math.log2(world / 256)), 0), 18);
    const [count, side] = [2 ** zoom, world / 2 ** zoom];
    if (side < 64) return;
    const left = (lon / 360 + 0.5) * world + west * scale;
    const top = (0.5 - Math.asinh(Math.tan(radians)) / (2 * Math.PI)) * world - north * scale;
    context.globalAlpha = 0.55;
    for (let row = Math.max(Math.floor(top / side), 0); row < count && row * side < top + height; row++) {
      for (let column = Math.floor(left / side); column * side < left + width; column++) {
        const image = this.tile(`${zoom}/${((column % count) + count) % count}/${row}`);
        if (image.naturalWidth) context.drawImage(image, column * side - left, row * side - top, side, side);
      }
    }
  }

  tile(name) {
    const src = `${byId("tiles").dataset.server}/${name}.png`;
    if (!tiles.has(name)) tiles.set(name, Object.assign(new Image(), { src }));
    const image = tiles.get(name);
    if (!image.complete) image.addEventListener("load", this.paintSoon);
    return image;
  }

  // While the reader drags, the ranges are in the event and not yet in the layout.
  paintSoon = (event) => {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint(event ?? {}));
  };
}

features.push(async ({ charts }) => {
  const map = await new PaintedMap(byId("fleet-map"), charts.map).start();
  for (const link of document.querySelectorAll("a[data-x]")) {
    link.addEventListener("click", () => map.centreOn(Number(link.dataset.x), Number(link.dataset.y)));
  }
});
