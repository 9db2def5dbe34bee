// Spans of a day as bars and as words. `from` and `to` are seconds on the local clock since the day's midnight.

const DAY_S = 86400;
const DAYS_SHOWN = 14;

const clock = (seconds) => (seconds === DAY_S ? "24:00" : isoClock(seconds).slice(11, 16));
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function lasting(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${seconds} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${String(minutes % 60).padStart(2, "0")} min`;
}

function dateName(date) {
  const [weekday, day, month, year] = new Date(date).toUTCString().split(/,? /);
  return `${weekday} ${Number(day)} ${month} ${year}`;
}

// A trace for each activity. Each span has a `row`, and comes back as the `customdata` of a click.
function bars(spans, { colours, names }) {
  return [...colours].flatMap(([activity, color]) => {
    const own = spans.filter((span) => span.activity === activity);
    const name = literal(names.get(activity));
    const tip = ({ from, to, place }) =>
      `<b>${name}</b>${place ? ` at ${literal(place)}` : ""}<br>${clock(from)} to ${clock(to)}`;
    const trace = {
      type: "bar",
      orientation: "h",
      name,
      base: own.map((span) => span.from / 3600),
      x: own.map((span) => (span.to - span.from) / 3600),
      y: own.map((span) => span.row),
      width: 0.72,
      marker: { color, line: { color, width: 0.5 } },
      customdata: own,
      hovertext: own.map(tip),
      hoverinfo: "text",
    };
    return own.length ? [trace] : [];
  });
}

// The vehicle's days around the chosen one, which is outlined.
function drawCalendar(days, chosen, episodesOf, setup) {
  const first = Math.max(Math.min(days.indexOf(chosen) - DAYS_SHOWN / 2, days.length - DAYS_SHOWN), 0);
  const shown = days.slice(first, first + DAYS_SHOWN);
  const spans = shown.flatMap((day, row) => episodesOf(day).map((episode) => ({ ...episode, row, date: day.date })));
  const layout = structuredClone(setup.calendar);
  const row = shown.indexOf(chosen);
  layout.height = 110 + 22 * shown.length;
  layout.shapes = [{ type: "rect", xref: "paper", x0: 0, x1: 1, y0: row - 0.47, y1: row + 0.47, line: { width: 2 } }];
  Object.assign(layout.yaxis, {
    range: [shown.length - 0.4, -0.6],
    tickvals: shown.map((_, i) => i),
    ticktext: shown.map((day) => dateName(day.date).slice(0, -5)),
  });
  byId("calendar").style.height = `${layout.height}px`;
  return Plotly.react("calendar", bars(spans, setup), layout, CONFIG);
}

// One day, closed in on the hours in which the vehicle moved.
function drawTimeline(episodes, halts, setup) {
  const travel = episodes.filter((episode) => episode.activity === "travel");
  const busy = travel.length ? travel : episodes;
  const [from, to] = [busy[0].from, busy.at(-1).to];
  const step = [60, 300, 900, 1800, 3600, 7200].find((seconds) => (to - from) / seconds <= 12) ?? 7200;
  const ticks = Array.from({ length: DAY_S / step + 1 }, (_, i) => i * step);
  const layout = structuredClone(setup.timeline);
  Object.assign(layout.xaxis, {
    range: [Math.max(from - step, 0) / 3600, Math.min(to + step, DAY_S) / 3600],
    tickvals: ticks.map((seconds) => seconds / 3600),
    ticktext: ticks.map(clock),
  });
  const spans = [...episodes.map((episode) => ({ ...episode, row: 0 })), ...halts.map((halt) => ({ ...halt, row: 1 }))];
  byId("timeline").style.height = `${layout.height}px`;
  return Plotly.react("timeline", bars(spans, setup), layout, CONFIG);
}

function outlineInTimeline({ from, to }) {
  const outline = { type: "rect", x0: from / 3600, x1: to / 3600, y0: -0.46, y1: 1.46, line: { width: 2 } };
  return Plotly.relayout("timeline", { shapes: [outline] });
}
