// The source pane. Only the lines in view are in the document, so a long file costs nothing.

const sourcePane = document.getElementById("source");
const LINE_HEIGHT = 18;
let sourcePanel = data.panels.at(-1);

function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

function drawSource() {
  const { source, byLine, criticalLines, faultLines, label } = sourcePanel;
  const list = document.getElementById("lines"), items = [];
  list.style.height = source.lines.length * LINE_HEIGHT + "px";
  const first = Math.floor(sourcePane.scrollTop / LINE_HEIGHT);
  const last = Math.min(source.lines.length, first + Math.ceil(sourcePane.clientHeight / LINE_HEIGHT) + 1);
  for (let index = first; index < last; index++) {
    const line = source.first + index, item = element("div", source.lines[index]);
    const isChosen = view.marked?.panel === sourcePanel && view.marked.line === line;
    const states = { line: true, ran: byLine.has(line), critical: criticalLines.has(line), fault: faultLines.has(line), chosen: isChosen };
    item.className = Object.keys(states).filter((name) => states[name]).join(" ");
    item.dataset.line = line;
    item.style.top = index * LINE_HEIGHT + "px";
    items.push(item);
  }
  list.replaceChildren(...items);
  document.getElementById("source-name").textContent = label ? `${source.name} (${label})` : source.name;
}

// Shows a line, and outlines each time that it ran.
function markLine(panel, line) {
  const rows = new Map();
  for (const id of (line && panel.byLine.get(line)) || []) {
    const row = panel.rows[panel.slices.lane[id]];
    if (!rows.has(row)) rows.set(row, new Intervals(panel.slices));
    rows.get(row).ids.push(id);
  }
  rows.forEach((set) => set.seal());
  view.marked = { panel, line, rows };
  sourcePanel = panel;
  drawSource();
  const top = (line - panel.source.first) * LINE_HEIGHT;
  if (line && (top < sourcePane.scrollTop || top + 2 * LINE_HEIGHT > sourcePane.scrollTop + sourcePane.clientHeight)) {
    sourcePane.scrollTop = top - sourcePane.clientHeight / 2;
    drawSource();
  }
  redraw();
}

function scrollToFirstOp() {
  const { slices, source } = sourcePanel;
  const line = slices.line.find((line, id) => line && slices.track[id] >= 0) ?? 0;
  sourcePane.scrollTop = (line - source.first - 2) * LINE_HEIGHT;
}
