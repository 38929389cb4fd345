// Draws the graph of steps.

const MOST_NODES = 300;
const MOST_EDGES = 1500;
const WIDEST_TEXT = 190;
const PADDING = 12;
const MARGIN = 22;
const GAP = 44;
const SMALLEST_SCALE = 0.72;

// The fonts of the style sheet's classes, with which text is measured.
const FONTS = { title: "600 14px", detail: "400 11.5px", file: "500 12px" };
const ruler = document.createElement("canvas").getContext("2d");

// A line of a node, shortened in the middle if it is too wide.
function measured(kind, whole) {
  ruler.font = `${FONTS[kind]} ${getComputedStyle(document.body).fontFamily}`;
  const letters = [...whole];
  let text = whole;
  for (let kept = Math.min(letters.length >> 1, 24); kept && ruler.measureText(text).width > WIDEST_TEXT; kept--) {
    text = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  }
  return { kind, text, width: ruler.measureText(text).width };
}

function boxOf(node, repeats) {
  const isStep = node.kind === "step";
  const lines = node.lines.map((line, row) => measured(isStep ? (row ? "detail" : "title") : "file", line));
  if (repeats) lines[0].width += 20;
  const width = Math.max(greatest(lines.map((line) => line.width)) + 2 * PADDING, isStep ? 104 : 48);
  return { ...node, repeats, lines, description: describe(node), width: Math.ceil(width), height: isStep ? 76 : 14 + 17 * lines.length };
}

function drawStep({ lines, width, counts, repeats }) {
  const total = sum(Object.values(counts));
  const states = STATES.filter((state) => counts[state]);
  // One failure among thousands must still show.
  const room = width - 2 * PADDING - 6 * states.length + 2;
  let x = PADDING;
  const segment = (state) => {
    const length = 4 + (room * counts[state]) / total;
    x += length + 2;
    return svg("rect", { class: `mark ${state}`, x: x - length - 2, y: 62, width: length, height: 4, rx: 2 });
  };
  const loop = "M9.6 3.2A4.6 4.6 0 1 0 10.2 7M10 0v3.6H6.4";
  return [
    ...lines.map(({ kind, text }, row) => svg("text", { class: kind, x: PADDING, y: [22, 38, 54][row] }, text)),
    ...states.map(segment),
    repeats && svg("path", { class: "loop", d: loop, transform: `translate(${width - PADDING - 10} 11)` }),
  ];
}

const drawFiles = ({ lines }) => lines.map(({ text }, row) => svg("text", { class: "file", x: PADDING, y: 20 + 17 * row }, text));

// Edges arrive side by side, in the order in which they come, so that each can be followed to its end.
function assignPorts(nodes, edges, extent) {
  for (const node of nodes) {
    const arriving = edges.filter((edge) => edge.route.at(-1) === node);
    arriving.sort((left, right) => left.route.at(-2).across - right.route.at(-2).across || left.back - right.back);
    const pitch = Math.min(16, (extent(node).across - 14) / arriving.length);
    arriving.forEach((edge, place) => (edge.port = (place - (arriving.length - 1) / 2) * pitch));
  }
}

function pathOf(edge, ranks, extent, point) {
  const [start, end] = [edge.route[0], edge.route.at(-1)];
  // An edge that leads back has its arrow at the start of its route, beside the edges that leave there.
  const across = (place) => place.across + (place === end ? edge.port : place === start && edge.back ? 18 : 0);
  let path = `M${point(start.along + extent(start).along / 2 + (edge.back ? 2 : 0), across(start))}`;
  edge.route.slice(1).forEach((to, at) => {
    const from = edge.route[at];
    const leaves = ranks[from.rank].end + (at === 0 && edge.back ? 8 : 0);
    const arrives = ranks[to.rank].start - (to === end ? 8 : 0);
    const middle = (leaves + arrives) / 2;
    path += `L${point(leaves, across(from))}C${point(middle, across(from))} ${point(middle, across(to))} ${point(arrives, across(to))}`;
  });
  return `${path}L${point(end.along - extent(end).along / 2 - (edge.back ? 0 : 2), across(end))}`;
}

const SIDEWAYS = { extent: (node) => ({ along: node.width, across: node.height }), xy: (along, across) => [along, across] };
const DOWN = { extent: (node) => ({ along: node.height, across: node.width }), xy: (along, across) => [across, along] };

// The graph flows to the right if it fits that way, and otherwise down. Either way, the gaps are wider if there is room.
function chooseDirection(ranks, room) {
  const tried = (direction, rankGap, nodeGap = 18) => {
    const whole = position(ranks, direction.extent, rankGap, nodeGap);
    const [width, height] = direction.xy(whole.along, whole.across).map((length) => length + 2 * MARGIN);
    return { ...direction, width, height, scale: Math.min(room / width, 1) };
  };
  const tight = tried(SIDEWAYS, GAP);
  const spare = Math.max(room - tight.width - MARGIN, 0) / ranks.length;
  if (tight.scale >= 0.8) return tried(SIDEWAYS, GAP + Math.min(spare, GAP));
  const airy = tried(DOWN, GAP + 8, GAP);
  if (airy.scale === 1) return airy;
  const down = tried(DOWN, GAP);
  return down.scale >= tight.scale ? down : tried(SIDEWAYS, GAP);
}

function drawGraph(nodes, edges, ranks, room) {
  const { extent, xy, width, height, scale } = chooseDirection(ranks, room);
  assignPorts(nodes, edges, extent);
  const point = (along, across) => xy(along, across).map((value) => value.toFixed(1)).join(" ");
  const lines = edges.map((edge) =>
    svg("path", { class: edge.back ? "edge back" : "edge", d: pathOf(edge, ranks, extent, point) }),
  );
  const focusOn = (index) => () => {
    const isNear = (edge) => edge.from === index || edge.to === index;
    const near = new Set([index, ...edges.filter(isNear).flatMap((edge) => [edge.from, edge.to])]);
    lines.forEach((line, at) => line.classList.toggle("dim", index !== undefined && !isNear(edges[at])));
    boxes.forEach((box, at) => box.classList.toggle("dim", index !== undefined && !near.has(at)));
  };
  const boxes = nodes.map((node, index) => {
    const [x, y] = xy(node.along, node.across);
    const attributes = {
      class: `node ${node.kind} ${node.counts?.failed ? "has-failed" : ""}`,
      transform: `translate(${x - node.width / 2} ${y - node.height / 2})`,
      onpointerenter: focusOn(index),
      onpointerleave: focusOn(undefined),
    };
    const frame = svg("rect", { class: "frame", width: node.width, height: node.height, rx: node.kind === "step" ? 9 : 6 });
    return svg("g", attributes, svg("title", {}, node.description), frame, node.kind === "step" ? drawStep(node) : drawFiles(node));
  });
  const arrow = svg(
    "marker",
    { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 5.5, markerHeight: 5.5, orient: "auto-start-reverse" },
    svg("path", { d: "M0 0.5L8 4L0 7.5z" }),
  );
  const fit = Math.max(scale, SMALLEST_SCALE);
  const viewBox = `${-MARGIN} ${-MARGIN} ${width} ${height}`;
  const label = "The steps of the run, from its inputs to its results";
  return svg("svg", { viewBox, width: Math.floor(width * fit), height: height * fit, role: "img", "aria-label": label }, arrow, lines, boxes);
}

function graphView(graph) {
  if (graph.nodes.length > MOST_NODES || graph.edges.length > MOST_EDGES) {
    const parts = `${count(graph.nodes.length, "node")} and ${count(graph.edges.length, "edge")}`;
    return note(`With ${parts}, the graph is too large to draw here. `, html("code", {}, "rex graph"), " prints it for Graphviz.");
  }
  const repeating = new Set(graph.edges.filter((edge) => edge.from === edge.to).map((edge) => edge.from));
  const nodes = graph.nodes.map((node, index) => boxOf(node, repeating.has(index)));
  const edges = graph.edges.filter((edge) => edge.from !== edge.to);
  const ranks = arrange(nodes, edges);
  return responsive(html("div", { class: "card scroll graph" }), (room) => drawGraph(nodes, edges, ranks, room));
}
