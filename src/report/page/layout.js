// Lays a graph out in ranks, in the manner of Sugiyama. `along` is the way that the work flows, and `across` the other.

const SWEEPS = 12;

// Gives each node a `rank`, and each edge a `route` through one place in every rank that it spans.
// An edge that closes a cycle is routed as if it led the other way. Returns the places of each rank, in order.
function arrange(nodes, edges) {
  for (const node of nodes) Object.assign(node, { before: [], after: [] });
  const spans = edges.map((edge) => (edge.back ? [nodes[edge.to], nodes[edge.from]] : [nodes[edge.from], nodes[edge.to]]));
  assignRanks(nodes, spans);
  const ranks = Array.from({ length: greatest(nodes.map((node) => node.rank)) + 1 }, () => []);
  for (const node of nodes) ranks[node.rank].push(node);

  // The long edges that leave one node run together until each must turn off, which keeps a shared input to one line.
  const trunks = new Map();
  spans.forEach(([start, end], index) => {
    const route = [start];
    for (let rank = start.rank + 1; rank < end.rank; rank++) {
      const key = edges[index].back ? `back ${index} ${rank}` : `${edges[index].from} ${rank}`;
      if (!trunks.has(key)) {
        trunks.set(key, { rank, before: [], after: [], isBend: true });
        ranks[rank].push(trunks.get(key));
      }
      route.push(trunks.get(key));
    }
    route.push(end);
    route.slice(1).forEach((place, at) => {
      if (route[at].after.includes(place)) return;
      route[at].after.push(place);
      place.before.push(route[at]);
    });
    edges[index].route = route;
  });
  return untangle(ranks);
}

// Each node comes as early as it can, and then as late as makes its edges shorter.
function assignRanks(nodes, spans) {
  const sources = new Map(nodes.map((node) => [node, []]));
  const targets = new Map(nodes.map((node) => [node, []]));
  for (const [start, end] of spans) {
    sources.get(end).push(start);
    targets.get(start).push(end);
  }
  const earliest = (node) => (node.rank ??= greatest(sources.get(node).map((source) => earliest(source) + 1)));
  nodes.forEach(earliest);
  for (const node of [...nodes].sort((left, right) => right.rank - left.rank)) {
    if (targets.get(node).length > sources.get(node).length) {
      node.rank = Math.min(...targets.get(node).map((target) => target.rank)) - 1;
    }
  }
}

// Sorts each rank by where its neighbours are, back and forth, and keeps the order with the fewest crossings.
function untangle(ranks) {
  const renumber = (rank) => rank.forEach((place, order) => (place.order = order));
  let best = { crossings: Infinity };
  ranks.forEach(renumber);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const side = sweep % 2 ? "after" : "before";
    for (const rank of sweep % 2 ? [...ranks].reverse() : ranks) {
      for (const place of rank) place.pull = mean(place[side].map((other) => other.order)) ?? place.order;
      renumber(rank.sort((left, right) => left.pull - right.pull));
    }
    ranks.forEach(swapNeighbours);
    const crossings = sum(ranks.map(crossingsAfter));
    if (crossings < best.crossings) best = { crossings, ranks: ranks.map((rank) => [...rank]) };
  }
  return best.ranks;
}

const mean = (values) => (values.length ? sum(values) / values.length : undefined);

// How many edges on one side of two places cross, if `first` comes first.
const crossed = (first, second, side) =>
  sum(first[side].map((one) => second[side].filter((other) => other.order < one.order).length));

const crossingsAfter = (rank) => sum(rank.map((first, at) => sum(rank.slice(at + 1).map((second) => crossed(first, second, "after")))));

function swapNeighbours(rank) {
  const cost = (first, second) => crossed(first, second, "before") + crossed(first, second, "after");
  for (let at = 0; at + 1 < rank.length; at++) {
    const [first, second] = [rank[at], rank[at + 1]];
    if (cost(second, first) < cost(first, second)) {
      [rank[at], rank[at + 1]] = [second, first];
      [first.order, second.order] = [at + 1, at];
    }
  }
}

// Gives each place its centre, and each rank its `start` and `end`. `extent(node)` is its size along and across.
function position(ranks, extent, rankGap, nodeGap) {
  const breadth = (place) => (place.isBend ? 0 : extent(place).across);
  const distance = (one, other) => (breadth(one) + breadth(other)) / 2 + (one.isBend && other.isBend ? 12 : nodeGap);
  let along = 0;
  for (const rank of ranks) {
    rank.start = along;
    rank.end = along + greatest(rank.map((place) => (place.isBend ? 0 : extent(place).along)));
    along = rank.end + rankGap;
    for (const place of rank) {
      const half = place.isBend ? 0 : extent(place).along / 2;
      place.along = place.before.length ? rank.start + half : rank.end - half;
    }
    spread(rank, rank.map(() => ({ at: 0, weight: 1 })), distance);
  }
  for (let sweep = 0; sweep < 4 * SWEEPS; sweep++) {
    for (const rank of sweep % 2 ? [...ranks].reverse() : ranks) spread(rank, rank.map(wishOf), distance);
  }
  const places = ranks.flat();
  // An edge that is nearly straight looks like a mistake.
  for (const place of places) {
    place.across = place.before.find((other) => Math.abs(other.across - place.across) < 5)?.across ?? place.across;
  }
  const least = places.reduce((low, place) => Math.min(low, place.across - breadth(place) / 2), Infinity);
  for (const place of places) place.across -= least;
  return { along: along - rankGap, across: greatest(places.map((place) => place.across + breadth(place) / 2)) };
}

// A place would like to be in line with its neighbours. A near one pulls harder, so that edges end up quite straight.
function wishOf(place) {
  let [at, weight] = [place.across * 1e-6, 1e-6];
  for (const other of [...place.before, ...place.after]) {
    const isMainLine = (place.isBend && other.isBend) || (place.kind === "step" && other.kind === "step");
    const pull = (isMainLine ? 4 : 1) / (Math.abs(other.across - place.across) + 4);
    at += pull * other.across;
    weight += pull;
  }
  return { at: at / weight, weight };
}

// Puts a rank's places as near to their wishes as their order and sizes allow: those that collide move as one block.
function spread(rank, wishes, distance) {
  const offsets = [0];
  for (let at = 1; at < rank.length; at++) offsets.push(offsets[at - 1] + distance(rank[at - 1], rank[at]));
  const blocks = [];
  wishes.forEach(({ at, weight }, index) => {
    let block = { at: at - offsets[index], weight, first: index };
    while (blocks.length && blocks.at(-1).at > block.at) {
      const last = blocks.pop();
      const both = last.weight + block.weight;
      block = { at: (last.at * last.weight + block.at * block.weight) / both, weight: both, first: last.first };
    }
    blocks.push(block);
  });
  blocks.forEach((block, index) => {
    const end = blocks[index + 1]?.first ?? rank.length;
    for (let at = block.first; at < end; at++) rank[at].across = block.at + offsets[at];
  });
}
