// The data, laid out in rows and indexed by time.

const data = JSON.parse(document.getElementById("data").textContent);
const AXIS = 24, GUTTER = 170, MARGIN = 14, HEADING = 26, LANE = 24, MEMORY = 24, CORE_GAP = 5;

// The first position at which `isPast` holds, given that it holds from there on.
function firstWhere(length, isPast, low = 0) {
  let high = length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Intervals in order of their start. `reach` is the latest end so far, which makes them searchable when they overlap.
class Intervals {
  constructor(table) {
    Object.assign(this, { table, ids: [], reach: [] });
  }

  seal() {
    const { start, end } = this.table;
    this.ids.sort((a, b) => start[a] - start[b]);
    let latest = -Infinity;
    this.reach = this.ids.map((id) => (latest = Math.max(latest, end[id])));
  }

  // Visits those between two times, skipping any that end within `grain` of the one before. So the work is bounded by
  // the pixels, however many intervals there are.
  visit(from, to, grain, act) {
    const { ids, reach, table } = this;
    let at = firstWhere(ids.length, (index) => reach[index] >= from);
    while (at < ids.length && table.start[ids[at]] <= to) {
      if (table.end[ids[at]] >= from) act(ids[at]);
      const covered = table.start[ids[at]] + grain;
      at = grain ? firstWhere(ids.length, (index) => reach[index] >= covered, at + 1) : at + 1;
    }
  }
}

function group(map, key, id) {
  if (map.has(key)) map.get(key).push(id);
  else map.set(key, [id]);
}

function indexPanel(panel) {
  const { slices, stalls, arrows } = panel;
  const ticks = { start: slices.end, end: slices.end };
  panel.faultLines = new Set(panel.findings.flatMap((finding) => finding.lines));
  panel.rows = panel.lanes.map(([core, unit, tracks]) => ({
    panel, core, unit,
    tracks: Array.from({ length: tracks }, () => ({ all: new Intervals(slices), critical: new Intervals(slices) })),
    syncs: new Intervals(ticks), faults: new Intervals(slices), stalls: new Intervals(stalls), every: new Intervals(slices),
  }));
  panel.byLine = new Map();
  panel.criticalLines = new Set();
  slices.lane.forEach((lane, id) => {
    const row = panel.rows[lane], track = row.tracks[slices.track[id]];
    (track ? track.all : row.syncs).ids.push(id);
    row.every.ids.push(id);
    if (track && slices.critical[id]) track.critical.ids.push(id);
    if (slices.critical[id]) panel.criticalLines.add(slices.line[id]);
    if (panel.faultLines.has(slices.line[id])) row.faults.ids.push(id);
    group(panel.byLine, slices.line[id], id);
  });
  stalls.lane.forEach((lane, id) => panel.rows[lane].stalls.ids.push(id));
  for (const row of panel.rows) {
    [row.syncs, row.faults, row.stalls, row.every, ...row.tracks.flatMap(Object.values)].forEach((set) => set.seal());
  }

  const arrives = (id) => (slices.track[id] < 0 ? slices.end[id] : slices.start[id]);
  arrows.start = arrows.from.map((id) => slices.end[id]);
  arrows.end = arrows.to.map((id, arrow) => Math.max(arrives(id), arrows.start[arrow]));
  panel.arrowIndex = new Intervals(arrows);
  panel.arrowIndex.ids = arrows.from.map((_, arrow) => arrow);
  panel.arrowIndex.seal();
  panel.arrowsOf = new Map();
  arrows.from.forEach((id, arrow) => [id, arrows.to[arrow]].forEach((end) => group(panel.arrowsOf, end, arrow)));
}

// Every row from top to bottom: each panel's heading, then each core's pipes and memories.
function layOut() {
  const rows = [];
  let top = AXIS;
  const add = (row, height) => {
    rows.push(Object.assign(row, { top, height }));
    top += height;
  };
  for (const panel of data.panels) {
    indexPanel(panel);
    add({ panel, heading: panel.heading }, HEADING);
    const cores = [...new Set(panel.rows.map((row) => row.core))];
    const owner = (memory) => cores.find((core) => memory.name.startsWith(core + " ")) ?? cores.at(-1);
    for (const core of cores) {
      const lanes = panel.rows.filter((row) => row.core === core && row.every.ids.length);
      lanes.forEach((row, index) => add(Object.assign(row, { opensCore: index === 0 }), LANE + 4 * (row.tracks.length - 1)));
      for (const memory of panel.memories.filter((memory) => owner(memory) === core)) {
        add({ panel, memory, unit: memory.name.replace(core + " ", "") }, MEMORY);
      }
      top += CORE_GAP;
    }
  }
  return { rows, height: top };
}

const layout = layOut();

// What the reader is looking at. `chosen` is {panel, id}; `marked` is {panel, line, rows: Map(row, Intervals)}.
const view = { from: data.range[0], to: data.range[1], width: 1, height: 1, scroll: 0, chosen: null, marked: null };
const cyclesPerPixel = () => (view.to - view.from) / Math.max(1, view.width - GUTTER - MARGIN);
const xOf = (time) => GUTTER + (time - view.from) / cyclesPerPixel();
const timeOf = (x) => view.from + (x - GUTTER) * cyclesPerPixel();
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

// The top and the height of a slice's bar.
function barOf(panel, id) {
  const row = panel.rows[panel.slices.lane[id]], track = panel.slices.track[id];
  const height = (row.height - 4) / Math.max(panel.slices.depth[id], 1);
  return [row.top + 2 + height * Math.max(track, 0), height];
}

// The slice, stall or memory level at a point of the canvas.
function hit(x, y) {
  const row = layout.rows.find((row) => y + view.scroll >= row.top && y + view.scroll < row.top + row.height);
  if (!row || row.heading || x < GUTTER || y < AXIS) return null;
  const { panel, memory } = row, time = timeOf(x);
  if (memory) return { memory, amount: memory.amount[firstWhere(memory.start.length, (step) => memory.start[step] > time) - 1] ?? 0 };
  const near = (set, pixels) => {
    const found = [], reach = pixels * cyclesPerPixel();
    set.visit(time - reach, time + reach, cyclesPerPixel() / 4, (id) => found.push(id));
    return found;
  };
  const distance = (id) => Math.abs(barOf(panel, id)[0] + barOf(panel, id)[1] / 2 - y - view.scroll);
  const bar = (pixels) => row.tracks.flatMap((track) => near(track.all, pixels)).sort((a, b) => distance(a) - distance(b))[0];
  const id = bar(0) ?? near(row.syncs, 3)[0] ?? bar(2);
  if (id !== undefined) return { panel, id };
  const [stall] = near(row.stalls, 0);
  return stall === undefined ? null : { panel, stall };
}
