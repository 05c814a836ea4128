// Draws the replay report from the JSON blocks in the page. Data is inserted as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 20; // dialogs drawn at a time, so that filtering costs the same however many there are
const PLOTTED_SCORES = ["passed", "wrong", "entity_f1", "bleu"];
const MAX_AXIS_LABELS = 12;

const getElement = (id) => document.getElementById(id);
const getDataBlocks = (kind) => [...document.querySelectorAll(`script.${kind}`)];
const parseBlock = (block) => JSON.parse(block.textContent);
const formatPercent = (share) => `${Math.round(100 * share)}%`;

function populateNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const createHtml = (tag, attributes, ...children) => populateNode(document.createElement(tag), attributes, children);
const createSvg = (tag, attributes, ...children) =>
  populateNode(document.createElementNS(getElement("plot").namespaceURI, tag), attributes, children);
const createBadge = (color, text) => createHtml("span", { class: `badge ${color}` }, text);

const run = parseBlock(getDataBlocks("run")[0]);
const dialogs = getDataBlocks("dialog").map((block) => ({
  ...parseBlock(block),
  attentionBlock: block.nextElementSibling,
}));

// ---- Scores

function drawHeader() {
  const successBadge = run.hasChecks ? createBadge("success", "passed") : createBadge("muted", "no checks");
  getElement("outcome").append(run.failures.length ? createBadge("error", "failed") : successBadge);
  for (const [label, text] of Object.entries(run.metadata))
    getElement("metadata").append(createHtml("dt", {}, label), createHtml("dd", {}, text));
  for (const text of [...run.failures, ...getDataBlocks("line-error").map(parseBlock)])
    getElement("failures").append(createHtml("li", {}, text));
}

function drawScores() {
  const names = Object.keys(run.titles).filter((name) => run.scores.all[name] !== null);
  const drawRow = (label, totals) =>
    createHtml(
      "tr",
      {},
      createHtml("td", {}, label),
      createHtml("td", {}, String(totals.turns)),
      names.map((name) => createHtml("td", {}, totals[name]?.toFixed(name === "wrong_writes" ? 0 : 1) ?? "–")),
    );
  const groups = ["domain", "kind"].flatMap((attribute) =>
    Object.entries(run.scores[attribute]).map(([name, totals]) =>
      drawRow([createHtml("span", { class: "muted" }, `${attribute} `), name], totals),
    ),
  );
  const headings = names.map((name) => createHtml("th", {}, run.titles[name]));
  const head = createHtml("tr", {}, createHtml("th", {}), createHtml("th", {}, "Turns"), headings);
  getElement("scores").append(createHtml("table", {}, head, drawRow("All", run.scores.all), groups));
}

function drawPlot() {
  const plot = getElement("plot");
  const turns = Object.entries(run.scores.turn);
  const x = (index) => 44 + (380 * (index + 0.5)) / turns.length;
  const y = (score) => 156 - 1.46 * score;
  for (const score of [0, 25, 50, 75, 100]) {
    plot.append(createSvg("line", { x1: 40, x2: 430, y1: y(score), y2: y(score) }));
    plot.append(createSvg("text", { x: 34, y: y(score) + 3, "text-anchor": "end" }, String(score)));
  }
  const createLabels = (left, anchor, number, count) => [
    createSvg("text", { x: left, y: 171, "text-anchor": anchor }, number),
    createSvg("text", { x: left, y: 184, "text-anchor": anchor }, count),
  ];
  plot.append(...createLabels(34, "end", "turn", "count"));
  turns.forEach(([number, totals], index) => {
    if (index % Math.ceil(turns.length / MAX_AXIS_LABELS)) return;
    plot.append(...createLabels(x(index), "middle", number, String(totals.turns)));
  });
  for (const name of PLOTTED_SCORES.filter((name) => run.scores.all[name] !== null)) {
    const points = turns
      .map(([number, totals], index) => ({ number, score: totals[name], left: x(index) }))
      .filter((point) => point.score !== null);
    const dots = points.map(({ number, score, left }) =>
      createSvg(
        "circle",
        { cx: left, cy: y(score), r: 3 },
        createSvg("title", {}, `Turn ${number}: ${score.toFixed(1)}`),
      ),
    );
    const line = createSvg("polyline", { points: points.map((point) => `${point.left},${y(point.score)}`).join(" ") });
    plot.append(createSvg("g", { class: `series-${name}` }, line, dots));
    getElement("legend").append(createHtml("span", { class: `series-${name}` }, `● ${run.titles[name]}`));
  }
}

// ---- Dialogs

const hasEntityErrors = (turn) => turn.missedEntities + turn.extraEntities > 0;
const TURN_FILTERS = {
  failures: ["Failures", (turn) => (turn.grade ? turn.grade !== "right" : hasEntityErrors(turn))],
  declined: ["Declined", (turn) => turn.grade === "declined"],
  wrong: ["Wrong", (turn) => turn.grade === "wrong"],
  wrongWrites: ["Wrong writes", (turn) => turn.isWrongWrite],
  changed: ["Changed since the baseline", (turn) => turn.change !== null],
  worse: ["Worse than the baseline", (turn) => ["worse", "regressed"].includes(turn.change?.kind)],
  regressed: ["Regressions", (turn) => turn.change?.kind === "regressed"],
};
const GRADE_COLORS = { declined: "warning", wrong: "error" };
const CHANGE_COLORS = { regressed: "error", better: "success", worse: "error", changed: "warning", new: "muted" };

function drawReply(dialog, turn, turnIndex) {
  const segments = turn.segments.map((text, index) => {
    if (index % 2 === 0) return text;
    const button = createHtml("button", { class: "copy", type: "button", "aria-pressed": "false" }, text);
    button.addEventListener("click", () => drawAttention(button, dialog, turnIndex, (index - 1) / 2));
    return button;
  });
  return [
    ...segments,
    turn.status !== "ok" && createBadge("warning", turn.status),
    turn.failures.length > 0 && createBadge(GRADE_COLORS[turn.grade], turn.isWrongWrite ? "wrong write" : turn.grade),
    turn.change && createBadge(CHANGE_COLORS[turn.change.kind], turn.change.kind),
  ];
}

function drawResult({ table, sql }) {
  const drawRow = (tag, cells) =>
    createHtml(
      "tr",
      {},
      cells.map((cell) => createHtml(tag, {}, cell)),
    );
  const shown = table.rows.length < table.row_count ? `, first ${table.rows.length} shown` : "";
  return createHtml(
    "details",
    {},
    createHtml("summary", { class: "small" }, `${table.row_count} ${table.row_count === 1 ? "row" : "rows"}${shown}`),
    createHtml(
      "div",
      { class: "grid result" },
      createHtml(
        "table",
        {},
        drawRow("th", table.columns),
        table.rows.map((row) => drawRow("td", row)),
      ),
    ),
    sql && createHtml("code", {}, sql),
  );
}

function drawTurn(dialog, turn, turnIndex) {
  const createField = (label, style, content) => [
    createHtml("dt", {}, label),
    createHtml("dd", { class: style }, content),
  ];
  const createListField = (label, style, items) => (items.length ? createField(label, style, items.join("\n")) : []);
  const toList = (text) => (text === null || text === undefined ? [] : [text]);
  const describeAction = ({ name, values }) =>
    `${name}: ${Object.entries(values)
      .map((pair) => pair.join(" = "))
      .join(", ")}`;
  const describeSource = (cell) => `${cell.table}[${cell.rowid}].${cell.column} = ${cell.value}`;
  const entities = `${turn.missedEntities} missed, ${turn.extraEntities} not in the reference`;
  return createHtml(
    "dl",
    { class: `turn grade-${turn.grade}` },
    createField(`User ${turnIndex + 1}`, "user", turn.user),
    turn.commands.flatMap((command) => createField("Query", "", createHtml("code", {}, command))),
    createField("Reply", "reply", drawReply(dialog, turn, turnIndex)),
    turn.table?.rows.length > 0 ? createField("Result", "", drawResult(turn)) : [],
    createListField("Reference", "muted", toList(turn.reference)),
    createListField("Before", "muted", toList(turn.change?.previousText)),
    createListField("Action", "", turn.actions.map(describeAction)),
    createListField("Sources", "small", turn.sources.length ? [turn.sources.map(describeSource).join("; ")] : []),
    createListField("Entities", "warning", hasEntityErrors(turn) ? [entities] : []),
    createListField("Failed", "error", turn.failures),
  );
}

function drawDialog(dialog) {
  const details = [dialog.domain, dialog.kind, dialog.location].filter(Boolean).join(" · ");
  const turns = dialog.turns.map((turn, index) => drawTurn(dialog, turn, index));
  return createHtml(
    "article",
    { class: "card" },
    createHtml("h2", {}, dialog.id, createHtml("span", { class: "muted" }, details)),
    turns,
  );
}

let filteredDialogs = [];

function drawMore() {
  const list = getElement("dialogs");
  list.append(...filteredDialogs.slice(list.childElementCount, list.childElementCount + PAGE_SIZE).map(drawDialog));
  getElement("more").hidden = list.childElementCount >= filteredDialogs.length;
}

function getSearchText(dialog) {
  const texts = () =>
    dialog.turns.flatMap((turn) => [turn.user, turn.segments.join(""), turn.reference, ...turn.commands]);
  return (dialog.searchText ??= [dialog.id, ...texts()].join("\n").toLowerCase());
}

function applyFilters() {
  const [show, domain, kind] = ["show", "domain", "kind"].map((id) => getElement(id).value);
  const search = getElement("search").value.trim().toLowerCase();
  filteredDialogs = dialogs.filter(
    (dialog) =>
      (!show || dialog.turns.some(TURN_FILTERS[show][1])) &&
      (!domain || dialog.domain === domain) &&
      (!kind || dialog.kind === kind) &&
      (!search || getSearchText(dialog).includes(search)),
  );
  getElement("count").textContent = `${filteredDialogs.length} of ${dialogs.length} dialogs`;
  getElement("dialogs").replaceChildren();
  drawMore();
}

function drawFilters() {
  const addOptions = (id, defaultLabel, choices) => {
    for (const [value, label] of [["", defaultLabel], ...choices])
      getElement(id).append(createHtml("option", { value }, label));
    getElement(id).hidden = choices.length === 0;
  };
  const matchesAnyTurn = (predicate) => dialogs.some((dialog) => dialog.turns.some(predicate));
  const filters = Object.entries(TURN_FILTERS).filter(
    ([name, [, predicate]]) => name === "failures" || matchesAnyTurn(predicate),
  );
  addOptions(
    "show",
    "All dialogs",
    filters.map(([name, [label]]) => [name, label]),
  );
  for (const attribute of ["domain", "kind"]) {
    addOptions(
      attribute,
      `Any ${attribute}`,
      Object.keys(run.scores[attribute]).map((name) => [name, name]),
    );
  }
  getElement("filters").addEventListener("input", applyFilters);
  getElement("filters").addEventListener("submit", (event) => event.preventDefault());
  getElement("more").addEventListener("click", drawMore);
  new IntersectionObserver(([entry]) => entry.isIntersecting && drawMore(), { rootMargin: "600px" }).observe(
    getElement("more"),
  );
}

// ---- Attention

// The square root keeps a small share visible beside a large one.
function createHeatElement(tag, weight, text, ...content) {
  const style = `background: rgb(var(--heat) / ${0.9 * Math.sqrt(weight)})`;
  return createHtml(tag, { style, title: `${text}: ${formatPercent(weight)}`, "data-weight": weight }, ...content);
}

function drawQuery(query, storedRows, source) {
  const rows = query.rows.map(([rowIndex, weight, cellWeights]) => ({ ...storedRows[rowIndex], weight, cellWeights }));
  const columns = [...new Set(rows.flatMap((row) => row.cells.filter(([, value]) => value).map(([column]) => column)))];
  const drawCell = (row, column) => {
    const index = row.cells.findIndex(([name]) => name === column);
    const value = row.cells[index]?.[1] ?? "";
    const cell = createHeatElement("td", row.cellWeights[index] ?? 0, value, value);
    const isSource = source && source.table === row.table && source.rowid === row.rowid && source.column === column;
    cell.classList.toggle("source", Boolean(isSource) && source.value === value);
    return cell;
  };
  const drawRow = (row) =>
    createHtml(
      "tr",
      {},
      createHeatElement("td", row.weight, "Row", formatPercent(row.weight)),
      columns.map((column) => drawCell(row, column)),
    );
  const head = createHtml(
    "tr",
    {},
    ["row", ...columns].map((column) => createHtml("th", {}, column)),
  );
  const title = createHeatElement(
    "div",
    query.weight,
    "Query",
    createHtml("b", {}, formatPercent(query.weight)),
    createHtml("code", {}, query.query),
  );
  title.className = "query";
  return [
    title,
    rows.length > 0 && createHtml("div", { class: "grid" }, createHtml("table", {}, head, rows.map(drawRow))),
  ];
}

function drawAttention(button, dialog, turnIndex, copyIndex) {
  document.querySelector('.copy[aria-pressed="true"]')?.setAttribute("aria-pressed", "false");
  button.setAttribute("aria-pressed", "true");
  const { copies, heatMaps, rows } = (dialog.attention ??= parseBlock(dialog.attentionBlock));
  const { source, heatMap } = copies[turnIndex][copyIndex];
  const { queries = [], history = [], gates = [] } = heatMaps[heatMap] ?? {};
  const origin = source
    ? `${source.table}, row ${source.rowid}, ${source.column}`
    : "a computed value or the utterance";
  const createSection = (title, items, content) => (items.length ? [createHtml("h3", {}, title), content] : []);
  const words = history.flatMap(([word, weight]) => [createHeatElement("span", weight, word, word), " "]);
  const meters = gates.flatMap(([name, value]) => [
    createHtml("span", {}, name),
    createHtml("progress", { value }),
    createHtml("span", {}, value.toFixed(2)),
  ]);
  const panel = getElement("attention");
  panel.replaceChildren(
    createHtml("h2", {}, button.textContent),
    createHtml("p", { class: "muted" }, `Copied from ${origin} · ${dialog.id}, turn ${turnIndex + 1}`),
    ...createSection(
      "Queries, rows and cells",
      queries,
      createHtml(
        "div",
        {},
        queries.flatMap((query) => drawQuery(query, rows, source)),
      ),
    ),
    ...createSection("History", history, createHtml("p", { class: "history" }, words)),
    ...createSection("Gates", gates, createHtml("div", { class: "gates" }, meters)),
  );
  for (const grid of panel.querySelectorAll(".grid")) {
    const selectHeavier = (one, other) => (Number(other.dataset.weight) > Number(one.dataset.weight) ? other : one);
    const cell = grid.querySelector(".source") ?? [...grid.querySelectorAll("td")].reduce(selectHeavier);
    grid.scrollTo(cell.offsetLeft + cell.offsetWidth - grid.clientWidth, cell.offsetTop - grid.clientHeight / 2);
  }
}

drawHeader();
drawScores();
drawPlot();
drawFilters();
applyFilters();
