// What the pointer and the keys do.

const chart = document.getElementById("chart");
const tip = document.getElementById("tip");
const HELP = [
  "Click an op to see its source line, or a line to see its ops.",
  "Ctrl and the wheel, or a double click, zooms. Drag to pan.",
  "Keys: + and - zoom, A and D pan, 0 fits, and the left and right arrows step through a pipe.",
];

function show(from, to) {
  const [start, end] = data.range, length = Math.min(Math.max(to - from, 1), end - start);
  view.from = Math.min(Math.max(from, start), end - length);
  view.to = view.from + length;
  redraw();
}

function zoom(factor, around = (view.from + view.to) / 2) {
  factor = Math.max(factor, 1 / (view.to - view.from));
  show(around - (around - view.from) * factor, around + (view.to - around) * factor);
}

const pan = (cycles) => show(view.from + cycles, view.to + cycles);

function describe({ panel, id, stall, memory, amount }) {
  if (memory) return [memory.name, `${number(amount)} of ${number(memory.capacity)} ${memory.unit}`];
  const [table, index] = stall === undefined ? [panel.slices, id] : [panel.stalls, stall];
  const { core, unit } = panel.rows[table.lane[index]], line = table.line[index];
  const when = `cycle ${number(table.start[index])} to ${number(table.end[index])} (${number(table.end[index] - table.start[index])})`;
  if (stall !== undefined) return [`${unit} ${data.causes[table.cause[index]]}`, when, ...(line ? [`It waits for line ${line}.`] : [])];
  const faults = panel.findings.filter((finding) => finding.lines.includes(line)).map((finding) => `${finding.kind}: ${finding.message}`);
  const place = `${core}, ${unit}` + (line ? `, line ${line}` : "");
  return [panel.names[table.name[id]], place, when, ...(table.critical[id] ? ["On the critical path."] : []), ...faults];
}

const showDetails = (lines) => document.getElementById("details").replaceChildren(...lines.map((line) => element("p", line)));

function choose(target) {
  view.chosen = target?.id === undefined ? null : target;
  showDetails(target ? describe(target) : HELP);
  if (!target?.panel) return markLine(sourcePanel, 0);
  markLine(target.panel, view.chosen ? target.panel.slices.line[target.id] : target.panel.stalls.line[target.stall]);
}

function reveal(panel, id) {
  const { start, end, lane } = panel.slices, { top, height } = panel.rows[lane[id]];
  if (end[id] < view.from || start[id] > view.to) pan(start[id] - (view.from + view.to) / 2);
  if (top < chart.scrollTop + AXIS || top + height > chart.scrollTop + view.height) chart.scrollTop = top - view.height / 2;
}

// A second click on a line goes to the next time that it ran.
function chooseLine(panel, line) {
  const ids = panel.byLine.get(line);
  if (!ids) return markLine(panel, line);
  const previous = view.chosen?.panel === panel ? ids.indexOf(view.chosen.id) : -1;
  const next = previous >= 0 ? (previous + 1) % ids.length : Math.max(0, ids.findIndex((id) => panel.slices.end[id] >= view.from));
  choose({ panel, id: ids[next] });
  document.getElementById("details").append(element("p", `Run ${number(next + 1)} of ${number(ids.length)} of this line. Click it again for the next.`));
  reveal(panel, ids[next]);
}

function stepAlongLane(by) {
  const { panel, id } = view.chosen ?? { panel: sourcePanel, id: 0 };
  const ids = panel.rows[panel.slices.lane[id]]?.every.ids ?? [];
  const next = ids[ids.indexOf(id) + (view.chosen ? by : 0)];
  if (next === undefined) return;
  choose({ panel, id: next });
  reveal(panel, next);
}

function listenToPointer() {
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    drag = { x: event.clientX, y: event.clientY, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (drag && (drag.moved || Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 3)) {
      pan((drag.x - event.clientX) * cyclesPerPixel());
      chart.scrollTop += drag.y - event.clientY;
      drag = { x: event.clientX, y: event.clientY, moved: true };
    }
    const target = drag ? null : hit(event.offsetX, event.offsetY);
    tip.hidden = !target;
    if (!target) return;
    tip.textContent = describe(target).join("\n");
    tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - 300)) + "px";
    tip.style.top = event.clientY + 16 + "px";
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) choose(hit(event.offsetX, event.offsetY));
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("dblclick", (event) => zoom(event.shiftKey ? 3 : 1 / 3, timeOf(event.offsetX)));
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

function onWheel(event) {
  const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
  if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) pan(sideways * cyclesPerPixel());
  else if (event.ctrlKey || event.metaKey || layout.height <= view.height) zoom(Math.exp(event.deltaY / 300), timeOf(event.offsetX));
  else return;
  event.preventDefault();
}

function listenToControls() {
  const actions = { "zoom-in": () => zoom(0.5), "zoom-out": () => zoom(2), fit: () => show(...data.range), theme: switchTheme };
  for (const [id, action] of Object.entries(actions)) document.getElementById(id).addEventListener("click", action);
  const keys = {
    "+": actions["zoom-in"], "=": actions["zoom-in"], w: actions["zoom-in"], "-": actions["zoom-out"], s: actions["zoom-out"], 0: actions.fit,
    a: () => pan((view.from - view.to) / 5), d: () => pan((view.to - view.from) / 5),
    ArrowLeft: () => stepAlongLane(-1), ArrowRight: () => stepAlongLane(1), Escape: () => choose(null),
  };
  document.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    keys[event.key]();
    event.preventDefault();
  });
  document.querySelector("nav").addEventListener("change", redraw);
  chart.addEventListener("scroll", () => {
    view.scroll = chart.scrollTop;
    redraw();
  });
  sourcePane.addEventListener("scroll", drawSource);
  sourcePane.addEventListener("click", (event) => event.target.dataset.line && chooseLine(sourcePanel, Number(event.target.dataset.line)));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function switchTheme() {
  const { style } = document.documentElement;
  style.colorScheme = (style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches) ? "light" : "dark";
  applyTheme();
}

function applyTheme() {
  readPalette();
  drawLegend();
  redraw();
}

function resize() {
  const ratio = window.devicePixelRatio || 1;
  Object.assign(view, { width: chart.clientWidth, height: Math.min(chart.clientHeight, layout.height) });
  Object.assign(canvas, { width: view.width * ratio, height: view.height * ratio });
  Object.assign(canvas.style, { width: view.width + "px", height: view.height + "px" });
  draw();
  drawSource();
}

function listFindings() {
  for (const panel of data.panels) {
    for (const finding of panel.findings) {
      const item = document.getElementById("findings").appendChild(document.createElement("details"));
      const summary = element("summary", `${panel.label ? panel.label + ": " : ""}${finding.kind}: ${finding.message}`);
      summary.addEventListener("click", () => chooseLine(panel, finding.lines[0]));
      item.append(summary, element("pre", finding.text));
    }
  }
  const notes = new Set(data.panels.flatMap((panel) => panel.notes));
  document.getElementById("notes").append(...[...notes].map((note) => element("p", note)));
}

document.getElementById("height").style.height = layout.height + "px";
applyTheme();
prefersDark.addEventListener("change", applyTheme);
const sizes = new ResizeObserver(() => requestAnimationFrame(resize));
[chart, sourcePane].forEach((pane) => sizes.observe(pane));
resize();
listenToPointer();
listenToControls();
listFindings();
showDetails(HELP);
scrollToFirstOp();
