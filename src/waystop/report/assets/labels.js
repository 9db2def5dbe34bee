// The labels file: those that the run was given, and the reader's corrections over them.

// The same rule as in core/spreadsheet.py.
const FORMULA = /^'* *[=+\-@\t\r\n]/;

const cell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
const isoClock = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19);
const isoTime = (seconds, offset) =>
  isoClock(seconds + offset) + (offset < 0 ? "-" : "+") + isoClock(Math.abs(offset)).slice(11, 16);

class Labels {
  constructor(given) {
    this.given = given.map((label) => ({ ...label, end: label.start + label.duration }));
    this.corrections = new Map();
    this.saved = true;
  }

  correctionOf(halt) {
    return this.corrections.get(`${halt.start} ${halt.vehicle}`);
  }

  // With no activity, takes the correction back.
  correct(halt, activity, purposeful) {
    const key = `${halt.start} ${halt.vehicle}`;
    if (activity) this.corrections.set(key, { ...halt, end: halt.start + halt.duration, activity, purposeful });
    else this.corrections.delete(key);
    this.saved = this.corrections.size === 0;
  }

  // Labels may not overlap, so each correction cuts its span out of those before it.
  all() {
    let labels = this.given;
    for (const { vehicle, start, end, ...rest } of this.corrections.values()) {
      const correction = { ...rest, vehicle, start, end: Math.max(end, start + 1) };
      labels = labels.flatMap((label) => {
        if (label.vehicle !== vehicle || label.end <= start || label.start >= correction.end) return [label];
        const before = { ...label, end: start, end_offset: correction.start_offset };
        const after = { ...label, start: correction.end, start_offset: correction.end_offset };
        return [before, after].filter((part) => part.start < part.end);
      });
      labels.push(correction);
    }
    return [...labels].sort((a, b) => (a.vehicle > b.vehicle) - (a.vehicle < b.vehicle) || a.start - b.start);
  }

  download() {
    const lines = this.all().map(({ vehicle, start, start_offset, end, end_offset, activity, purposeful }) =>
      [cell(vehicle), isoTime(start, start_offset), isoTime(end, end_offset), cell(activity), purposeful].join(","),
    );
    // The byte order mark tells Excel that this is UTF-8.
    const header = "\ufeffvehicle,start,end,activity,purposeful";
    const file = new Blob([[header, ...lines, ""].join("\n")], { type: "text/csv" });
    Object.assign(element("a", ""), { href: URL.createObjectURL(file), download: "labels.csv" }).click();
    this.saved = true;
  }
}
