// Paints the visible rows.

const canvas = document.getElementById("canvas");
const context = canvas.getContext("2d");
const MOST_ARROWS = 250;
const STALL_ANGLES = [45, -45, 90, 0, 20];
const palette = {};
const isOn = (name) => document.getElementById("show-" + name).checked;

function hatch(color, angle) {
  const tile = Object.assign(document.createElement("canvas"), { width: 5, height: 5 });
  Object.assign(tile.getContext("2d"), { fillStyle: color, globalAlpha: 0.7 }).fillRect(0, 0, 2.5, 5);
  const pattern = context.createPattern(tile, "repeat");
  pattern.setTransform(new DOMMatrix().rotate(angle));
  return pattern;
}

function readPalette() {
  const probe = document.body.appendChild(document.createElement("i"));
  const color = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  for (const name of ["back", "band", "rule", "text", "faint", "work", "critical", "fault", "memory"]) palette[name] = color(name);
  palette.stalls = STALL_ANGLES.map((angle, cause) => hatch(color("stall" + cause), angle));
  probe.remove();
}

function drawLegend() {
  const stalls = data.causes.map((meaning, cause) => [palette.stalls[cause], meaning]);
  const happened = stalls.filter((_, cause) => data.panels.some((panel) => panel.stalls.cause.includes(cause)));
  const entries = [[palette.work, "work"], [palette.critical, "critical path"], ...happened, [palette.memory, "memory in use"]];
  const items = entries.map(([fillStyle, meaning]) => {
    const item = document.createElement("span");
    const swatch = Object.assign(document.createElement("canvas"), { width: 20, height: 11 });
    Object.assign(swatch.getContext("2d"), { fillStyle }).fillRect(0, 0, 20, 11);
    item.append(swatch, meaning);
    return item;
  });
  document.getElementById("legend").replaceChildren(...items);
}

function write(text, x, y, color, align = "left", font = "12px") {
  Object.assign(context, { fillStyle: color, textAlign: align, font: font + " system-ui, sans-serif" });
  context.fillText(text, x, y);
}

// The left edge and the width of an interval, kept near the canvas and at least a pixel wide.
function extent(table, id) {
  const left = Math.max(xOf(table.start[id]), GUTTER - 2);
  return [left, Math.max(Math.min(xOf(table.end[id]), view.width + 2) - left, 1)];
}

const eachVisible = (set, act, pixels = 1) => set.visit(view.from, timeOf(view.width), pixels * cyclesPerPixel(), act);

function drawBars(panel, set, color) {
  const labels = [];
  context.fillStyle = color;
  eachVisible(set, (id) => {
    const [left, width] = extent(panel.slices, id), [top, height] = barOf(panel, id);
    context.fillRect(left, top, width > 3 ? width - 1 : width, height - 0.5);
    if (width > 22 && height > 10) labels.push([panel.names[panel.slices.name[id]], left, width, top + height / 2]);
  });
  for (const [name, left, width, middle] of labels) {
    const fitting = [name, name.split(" ")[0]].find((text) => text.length * 6.2 < width - 4);
    if (fitting) write(fitting, left + width / 2, middle, "#fff", "center", "11px");
  }
}

function drawLane(row) {
  const { panel, top, height } = row;
  if (isOn("stalls")) {
    eachVisible(row.stalls, (id) => {
      const [left, width] = extent(panel.stalls, id);
      context.fillStyle = palette.stalls[panel.stalls.cause[id]];
      context.fillRect(left, top + height / 2 - 3, width, 6);
    });
  }
  for (const track of row.tracks) {
    drawBars(panel, track.all, palette.work);
    if (isOn("critical")) drawBars(panel, track.critical, palette.critical);
  }
  context.fillStyle = palette.text;
  eachVisible(row.syncs, (id) => context.fillRect(xOf(panel.slices.end[id]) - 0.5, top + height - 5, 1, 5), 4);
  eachVisible(row.faults, (id) => write("\u25b2", xOf(panel.slices.start[id]), top + 5, palette.fault, "center", "11px"), 12);
  const marked = view.marked?.rows.get(row);
  if (marked) eachVisible(marked, (id) => outline(panel, id, 1.5), 3);
}

function outline(panel, id, lineWidth) {
  const isSync = panel.slices.track[id] < 0;
  const [left, width] = isSync ? [xOf(panel.slices.end[id]) - 1, 2] : extent(panel.slices, id);
  const [top, height] = barOf(panel, id);
  Object.assign(context, { strokeStyle: palette.text, lineWidth }).strokeRect(left, top, width, height);
}

function drawMemory({ memory, top, height }) {
  const { start, amount } = memory;
  context.fillStyle = palette.memory;
  let step = firstWhere(start.length, (index) => start[index] > view.from) - 1;
  for (let x = GUTTER; x < view.width - MARGIN; x++) {
    let most = amount[step] ?? 0;
    for (const until = timeOf(x + 1); step + 1 < start.length && start[step + 1] < until; ) most = Math.max(most, amount[++step]);
    const level = most && Math.max(1, Math.min(1, most / memory.capacity) * (height - 4));
    context.fillRect(x, top + height - 2 - level, 1, level);
  }
}

function drawArrows(panel, arrows, alpha) {
  Object.assign(context, { strokeStyle: palette.text, fillStyle: palette.text, lineWidth: 1 });
  const point = (time, id) => [xOf(time), barOf(panel, id)[0] + barOf(panel, id)[1] / 2];
  for (const arrow of arrows) {
    const [x1, y1] = point(panel.arrows.start[arrow], panel.arrows.from[arrow]);
    const [x2, y2] = point(panel.arrows.end[arrow], panel.arrows.to[arrow]);
    const angle = Math.atan2(y2 - y1, x2 - x1);
    // A long arrow is a flag that nobody was waiting for.
    context.globalAlpha = alpha < 1 && x2 - x1 > 150 ? alpha / 3 : alpha;
    context.beginPath();
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
    context.stroke();
    context.beginPath();
    context.moveTo(x2, y2);
    for (const side of [-0.4, 0.4]) context.lineTo(x2 - 7 * Math.cos(angle + side), y2 - 7 * Math.sin(angle + side));
    context.fill();
  }
  context.globalAlpha = 1;
}

// The arrows that lie in view and start on a visible row, or none when they would hide everything.
function visibleArrows(panel, rows) {
  const { ids } = panel.arrowIndex, { start, from } = panel.arrows, found = [];
  const first = firstWhere(ids.length, (at) => start[ids[at]] >= view.from);
  for (let at = first; at < ids.length && start[ids[at]] <= view.to; at++) {
    const isInView = panel.arrows.end[ids[at]] <= view.to && rows.has(panel.rows[panel.slices.lane[from[ids[at]]]]);
    if (isInView && found.push(ids[at]) > MOST_ARROWS) return null;
  }
  return found;
}

function axisTicks() {
  const rough = Math.max(1, 110 * cyclesPerPixel()), power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
  const first = Math.ceil(view.from / step);
  return Array.from({ length: Math.max(0, Math.floor(view.to / step) - first + 1) }, (_, index) => (first + index) * step);
}

function drawRowNames(rows, crowded) {
  for (const row of rows) {
    const middle = row.top + row.height / 2;
    if (row.heading) {
      Object.assign(context, { fillStyle: palette.band }).fillRect(0, row.top, view.width, row.height - 2);
      write(row.heading, 12, middle, palette.text, "left", "600 13px");
      if (crowded.has(row.panel)) write("zoom in to see arrows", view.width - MARGIN, middle, palette.faint, "right");
    } else {
      if (row.opensCore) write(row.core, 12, middle, palette.faint);
      write(row.unit, GUTTER - 10, middle, row.memory ? palette.faint : palette.text, "right");
      Object.assign(context, { fillStyle: palette.rule }).fillRect(0, row.top - 2, row.opensCore ? view.width : 0, 1);
    }
  }
}

function draw() {
  const ratio = window.devicePixelRatio || 1, ticks = axisTicks(), crowded = new Set();
  const rows = layout.rows.filter((row) => row.top + row.height > view.scroll && row.top < view.scroll + view.height);
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  Object.assign(context, { fillStyle: palette.back, textBaseline: "middle" }).fillRect(0, 0, view.width, view.height);
  context.fillStyle = palette.band;
  for (const tick of ticks) context.fillRect(xOf(tick), 0, 1, view.height);

  context.translate(0, -view.scroll);
  rows.forEach((row) => (row.memory ? drawMemory(row) : row.tracks && drawLane(row)));
  for (const panel of isOn("arrows") ? data.panels : []) {
    const arrows = visibleArrows(panel, new Set(rows));
    if (arrows) drawArrows(panel, arrows, 0.5);
    else crowded.add(panel);
  }
  if (view.chosen) {
    outline(view.chosen.panel, view.chosen.id, 3);
    drawArrows(view.chosen.panel, view.chosen.panel.arrowsOf.get(view.chosen.id) ?? [], 1);
  }
  Object.assign(context, { fillStyle: palette.back }).fillRect(0, view.scroll, GUTTER - 2, view.height);
  drawRowNames(rows, crowded);

  context.translate(0, view.scroll);
  Object.assign(context, { fillStyle: palette.back }).fillRect(0, 0, view.width, AXIS);
  write("cycle", 12, AXIS / 2, palette.faint);
  for (const tick of ticks) write(number(tick), xOf(tick), AXIS / 2, palette.faint, "center");
}

let frame = 0;

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    draw();
  });
}
