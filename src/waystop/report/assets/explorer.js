// One vehicle's day as a timeline, a map and a table of halts, each linked to the others.

const EVIDENCE = { gap: "inferred from silence", signal: "timed by a signal", label: "no halt was found here" };

class Explorer {
  constructor(data) {
    const { choices, names, colours } = data.setup;
    this.data = data;
    this.setup = { ...data.setup, choices: new Map(choices), names: new Map(names), colours: new Map(colours) };
    this.labels = new Labels(rowsOf(data.labels));
    this.daysOf = new Map();
    let [firstEpisode, firstHalt] = [0, 0];
    for (const day of rowsOf(data.days)) {
      if (!this.daysOf.has(day.vehicle)) this.daysOf.set(day.vehicle, []);
      this.daysOf.get(day.vehicle).push({ ...day, firstEpisode, firstHalt });
      firstEpisode += day.episodes;
      firstHalt += day.halts;
    }
  }

  async start() {
    const { data: [roads], layout } = this.data.charts.map;
    const bare = { ...layout, showlegend: false, margin: { ...layout.margin, r: 2 } };
    this.map = await new PaintedMap(byId("day-map"), { data: [roads], layout: bare }).start();
    for (const vehicle of this.daysOf.keys()) byId("vehicle").add(new Option(vehicle, vehicle));
    await this.show(byId("vehicle").value);
    this.countCorrections();

    const onClick = (plot, act) => plot.on("plotly_click", ({ points }) => act(points[0].customdata));
    onClick(byId("calendar"), (span) => this.show(byId("vehicle").value, span.date));
    // A click on the diary chooses the first halt from there on.
    const haltAt = (span) => this.halts[span.index] ?? this.halts.find((halt) => halt.to > span.from);
    onClick(byId("timeline"), (span) => this.choose(haltAt(span)));
    onClick(this.map.plot, (index) => this.choose(this.halts[index]));
    for (const id of ["vehicle", "day"]) byId(id).onchange = () => this.show(byId("vehicle").value, byId("day").value);
    for (const link of document.querySelectorAll("a[data-date]")) {
      link.onclick = () => this.show(link.dataset.vehicle, link.dataset.date);
    }
    byId("download").onclick = () => this.labels.download();
    addEventListener("beforeunload", (event) => this.labels.saved || event.preventDefault());
  }

  episodesOf = (day) =>
    rowsOf(this.data.episodes, day.firstEpisode, day.episodes).map((row) => ({ ...row, to: row.from + row.length }));

  haltsOf(day) {
    const inDay = (seconds) => Math.min(Math.max(seconds - Date.parse(day.date) / 1000, 0), DAY_S);
    return rowsOf(this.data.halts, day.firstHalt, day.halts).map((halt, index) => ({
      ...halt,
      index,
      vehicle: day.vehicle,
      from: inDay(halt.start + halt.start_offset),
      to: inDay(halt.start + halt.duration + halt.end_offset),
    }));
  }

  // If the vehicle has no such date, shows its first day with driving.
  async show(vehicle, date) {
    const days = this.daysOf.get(vehicle);
    const day = days.find((day) => day.date === date) ?? days.find((day) => day.driving_s) ?? days[0];
    byId("vehicle").value = vehicle;
    byId("day").replaceChildren(...days.map(({ date }) => new Option(dateName(date), date, false, date === day.date)));
    byId("day-title").textContent = `${vehicle}, ${dateName(day.date)}`;
    byId("day-totals").textContent = [
      `${(day.distance_m / 1000).toFixed(1)} km`,
      counted(day.stops, "stop"),
      `${lasting(day.driving_s)} driving`,
      `${lasting(day.traffic_s)} in traffic`,
      day.idling_s === null ? "idling not known" : `${lasting(day.idling_s)} idling`,
    ].join(" · ");
    this.halts = this.haltsOf(day);
    byId("halts").replaceChildren(...this.halts.map((halt) => this.tableRow(halt, day)));
    byId("no-halts").hidden = day.halts > 0;
    byId("calendar").hidden = this.data.days.date.length === this.daysOf.size;
    await drawCalendar(days, day, this.episodesOf, this.setup);
    await drawTimeline(this.episodesOf(day), this.halts, this.setup);
    await this.drawMap();
  }

  drawMap() {
    const halts = this.halts.filter((halt) => halt.x_m !== null);
    const [x, y] = ["x_m", "y_m"].map((side) => halts.map((halt) => halt[side] / 1000));
    const trace = {
      mode: "lines+markers",
      x,
      y,
      line: { color: "#1c2430", width: 1, dash: "dot" },
      marker: {
        color: halts.map((halt) => this.setup.colours.get(halt.activity)),
        size: halts.map((halt) => (halt.purposeful ? 15 : 8)),
        line: { color: "#1c2430", width: 0.7 },
        opacity: 1,
      },
      customdata: halts.map((halt) => halt.index),
      hovertext: halts.map((halt) => `${clock(halt.from)} ${literal(this.describe(halt))}`),
      hoverinfo: "text",
    };
    const ring = { mode: "markers", x: [], y: [], hoverinfo: "skip", marker: { symbol: "circle-open", size: 26 } };
    Object.assign(ring.marker, { color: "#1c2430", line: { width: 3 } });
    const layout = structuredClone(this.map.layout);
    for (const [axis, values] of Object.entries({ xaxis: x, yaxis: y })) {
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const margin = 0.08 * (high - low) + 0.4;
      layout[axis].range = halts.length ? [low - margin, high + margin] : [...this.data.charts.map.layout[axis].range];
    }
    return Plotly.react(this.map.plot, [...this.map.traces, trace, ring], layout, MAP_CONFIG);
  }

  describe(halt) {
    return this.setup.names.get(halt.activity) + (halt.place ? ` at ${halt.place}` : "");
  }

  tableRow(halt, day) {
    const start = isoClock(halt.start + halt.start_offset);
    const cut = halt.truncated && "cut by the start or end of the log";
    const why = [this.data.reasons[halt.reason], EVIDENCE[halt.evidence], cut].filter(Boolean).join("; ");
    const swatch = element("i", "");
    swatch.style.background = this.setup.colours.get(halt.activity);
    const verdict = element("div", "quiet", `${halt.purposeful ? "Kept" : "Filtered"}: ${why}`);
    const earlier = start.startsWith(day.date) ? "" : dateName(start.slice(0, 10)).slice(0, -5);
    const row = element(
      "tr",
      this.labels.correctionOf(halt) ? "corrected" : "",
      element("td", "", start.slice(11), element("div", "quiet", earlier)),
      element("td", "n", lasting(halt.duration)),
      element("td", "", swatch, element("b", "", this.describe(halt)), verdict),
      element("td", "n", halt.confidence === null ? "–" : `${halt.confidence}%`),
      element("td", "screen", this.correctionMenu(halt)),
    );
    row.onclick = () => this.choose(halt);
    return row;
  }

  correctionMenu(halt) {
    const { choices, names } = this.setup;
    const menu = element("select", "", new Option("no change", ""));
    menu.setAttribute("aria-label", `Correct the halt at ${clock(halt.from)}`);
    for (const [label, wanted] of Object.entries({ "A stop": true, "Not a stop": false })) {
      const options = [...choices].filter(([, purposeful]) => purposeful === wanted);
      const group = element("optgroup", "", ...options.map(([activity]) => new Option(names.get(activity), activity)));
      menu.append(Object.assign(group, { label }));
    }
    menu.value = this.labels.correctionOf(halt)?.activity ?? "";
    menu.onchange = () => {
      this.labels.correct(halt, menu.value, choices.get(menu.value));
      menu.closest("tr").classList.toggle("corrected", menu.value !== "");
      this.countCorrections();
    };
    return menu;
  }

  countCorrections() {
    const [made, given] = [this.labels.corrections.size, this.labels.given.length];
    byId("download").disabled = made + given === 0;
    const earlier = given ? `, and ${counted(given, "label")} that this run was given` : "";
    byId("corrections").textContent = counted(made, "new correction") + earlier;
  }

  async choose(halt) {
    if (!halt) return;
    const [rows, list, { plot }] = [[...byId("halts").rows], byId("halt-list"), this.map];
    rows.forEach((row, index) => row.classList.toggle("chosen", index === halt.index));
    const top = rows[halt.index].offsetTop;
    if (top < list.scrollTop + 30 || top > list.scrollTop + list.clientHeight - 30) list.scrollTop = top - 120;
    await outlineInTimeline(halt);
    const [x, y] = [halt.x_m, halt.y_m].map((metres) => (metres === null ? null : metres / 1000));
    await Plotly.restyle(plot, { x: [[x]], y: [[y]] }, plot.data.length - 1);
    const inView = (value, { range }) => value === null || (value > range[0] && value < range[1]);
    if (!inView(x, plot.layout.xaxis) || !inView(y, plot.layout.yaxis)) await this.map.centreOn(x, y);
  }
}

features.push((data) => byId("timelines") && new Explorer(data).start());
