// Places a graph's nodes in columns, from left to right.

export const WIDTH = 188;
export const HEIGHT = 82;
const COLUMN_GAP = 44;
const ROW_GAP = 16;
const LOOP_ROOM = 36;

/**
 * A node, or the lane in which an edge crosses a column.
 * @typedef {{column: number, y: number, height: number, before: Item[], after: Item[]}} Item
 */

/**
 * @param {string[]} ids Each after those that feed it. An edge against that order closes a loop.
 * @param {import('./api.js').Edge[]} edges
 * @returns {{width: number, height: number, places: Map<string, {x: number, y: number}>, paths: string[]}}
 */
export function layOut(ids, edges) {
  /** @type {Map<string, Item>} */
  const nodes = new Map(ids.map((id) => [id, { column: 0, y: 0, height: HEIGHT, before: [], after: [] }]));
  const isLoop = (/** @type {import('./api.js').Edge} */ edge) => ids.indexOf(edge.to) <= ids.indexOf(edge.from);
  for (const [id, node] of nodes) {
    for (const edge of edges) {
      if (edge.to === id && !isLoop(edge)) node.column = Math.max(node.column, nodes.get(edge.from).column + 1);
    }
  }
  /** @type {Item[][]} */
  const columns = [];
  for (const node of nodes.values()) (columns[node.column] ??= []).push(node);
  const routes = edges.map((edge) => (isLoop(edge) ? null : route(nodes.get(edge.from), nodes.get(edge.to), columns)));

  for (const column of columns) stack(column);
  for (let round = 0; round < 3; round++) {
    for (const column of columns) follow(column, 'before');
    for (const column of [...columns].reverse()) follow(column, 'after');
  }
  for (const column of columns) follow(column, 'before');

  const items = columns.flat();
  const top = Math.min(...items.map((item) => item.y - item.height / 2));
  for (const item of items) item.y -= top;
  const bottom = Math.max(0, ...items.map((item) => item.y + item.height / 2));
  return {
    width: columns.length * (WIDTH + COLUMN_GAP) - COLUMN_GAP,
    height: bottom + (routes.includes(null) ? LOOP_ROOM : 0),
    places: new Map([...nodes].map(([id, node]) => [id, { x: left(node), y: node.y - HEIGHT / 2 }])),
    paths: routes.map((steps, i) => (steps ? pathThrough(steps) : pathBack(nodes.get(edges[i].from), nodes.get(edges[i].to), bottom))),
  };
}

const left = (/** @type {Item} */ item) => item.column * (WIDTH + COLUMN_GAP);

/**
 * Gives an edge a lane in each column that it crosses, so that it runs behind no node.
 * @param {Item} from @param {Item} to @param {Item[][]} columns
 */
function route(from, to, columns) {
  const steps = [from];
  for (let column = from.column + 1; column < to.column; column++) {
    const lane = { column, y: 0, height: 0, before: [], after: [] };
    columns[column].push(lane);
    steps.push(lane);
  }
  steps.push(to);
  for (let i = 1; i < steps.length; i++) {
    steps[i - 1].after.push(steps[i]);
    steps[i].before.push(steps[i - 1]);
  }
  return steps;
}

/** Moves each item level with its neighbours on one side. @param {Item[]} column @param {'before'|'after'} side */
function follow(column, side) {
  for (const item of column) {
    if (item[side].length > 0) item.y = item[side].reduce((sum, other) => sum + other.y, 0) / item[side].length;
  }
  stack(column.sort((a, b) => a.y - b.y));
}

/** Parts the items that overlap, moving them as little as possible. @param {Item[]} column */
function stack(column) {
  /** @type {{items: Item[], top: number, height: number}[]} */
  const piles = [];
  for (const item of column) {
    let pile = { items: [item], top: item.y - item.height / 2, height: item.height + ROW_GAP };
    for (let above = piles.at(-1); above && above.top + above.height > pile.top; above = piles.at(-1)) {
      piles.pop();
      const items = [...above.items, ...pile.items];
      const top = (above.top * above.items.length + (pile.top - above.height) * pile.items.length) / items.length;
      pile = { items, top, height: above.height + pile.height };
    }
    piles.push(pile);
  }
  for (let { items, top } of piles) {
    for (const item of items) {
      item.y = top + item.height / 2;
      top += item.height + ROW_GAP;
    }
  }
}

/** @param {Item[]} steps */
function pathThrough(steps) {
  let path = `M${left(steps[0]) + WIDTH} ${steps[0].y}`;
  for (let i = 1; i < steps.length; i++) {
    const x = left(steps[i]), middle = x - COLUMN_GAP / 2;
    path += `C${middle} ${steps[i - 1].y} ${middle} ${steps[i].y} ${x} ${steps[i].y}`;
    if (i < steps.length - 1) path += `h${WIDTH}`;
  }
  return path;
}

/** A loop runs back below all the nodes. @param {Item} from @param {Item} to @param {number} bottom */
function pathBack(from, to, bottom) {
  const floor = bottom + LOOP_ROOM / 2;
  return `M${left(from) + WIDTH} ${from.y}q14 0 14 14V${floor - 14}q0 14 -14 14H${left(to)}q-14 0 -14 -14V${to.y + 14}q0 -14 14 -14`;
}
