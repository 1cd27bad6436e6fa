// Draws the pipeline. The elements last until its shape changes, so that focus and animations do.

import { byId, byteSize, counted, el, quantity, sparkline, svg } from './dom.js';
import { HEIGHT, WIDTH, layOut } from './layout.js';

/** @typedef {import('./api.js').Plugin} Plugin */

const MARGIN = 24;
const SMALLEST_SCALE = 0.7;

let shape = '';
let size = { width: 1, height: 1 };
/** @type {Map<string, HTMLElement>} */
let cards = new Map();
/** @type {SVGElement[]} */
let wires = [];

/** @param {Plugin} plugin */
export const stateOf = (plugin) => (plugin.troubles ? 'trouble' : plugin.warnings ? 'warning' : 'well');

/** @param {Plugin} plugin */
export const titleOf = (plugin) => (plugin.kind === 'router' ? 'no match' : plugin.type);

/**
 * @param {import('./api.js').Report} report
 * @param {string} chosen The id of a plugin.
 * @param {(id: string) => void} choose
 */
export function drawGraph(report, chosen, choose) {
  const plugins = new Map(report.plugins.filter((p) => p.kind !== 'router' || p.in > 0 || p.warnings).map((p) => [p.id, p]));
  const edges = report.edges.filter((edge) => plugins.has(edge.from) && plugins.has(edge.to));
  const newShape = JSON.stringify([[...plugins.keys()], edges]);
  if (newShape !== shape) {
    shape = newShape;
    build([...plugins.keys()], edges, choose);
  }
  for (const plugin of plugins.values()) fill(cards.get(plugin.id), plugin, plugin.id === chosen);
  edges.forEach((edge, i) => {
    const from = plugins.get(edge.from), to = plugins.get(edge.to);
    wires[i].classList.toggle('flowing', from.in_per_second > 0 && to.in_per_second > 0);
    wires[i].classList.toggle('trouble', Boolean(to.troubles));
  });
}

/** @param {string[]} ids @param {import('./api.js').Edge[]} edges @param {(id: string) => void} choose */
function build(ids, edges, choose) {
  const { width, height, places, paths } = layOut(ids, edges);
  wires = paths.map((d, i) => svg('g', { class: edges[i].secondary ? 'wire secondary' : 'wire' }, svg('path', { d }), svg('path', { d, class: 'drops' })));
  cards = new Map(ids.map((id) => {
    const card = el('button.node'), { x, y } = places.get(id);
    Object.assign(card.style, { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
    card.dataset.id = id;
    card.onclick = () => choose(id);
    return [id, card];
  }));
  size = { width: Math.max(width, 1), height: Math.max(height, 1) };
  byId('graph').replaceChildren(svg('svg', size, ...wires), ...cards.values());
  fit();
}

function fit() {
  const { offsetWidth, offsetHeight } = byId('canvas');
  const scale = Math.max(SMALLEST_SCALE, Math.min(1, (offsetWidth - 2 * MARGIN) / size.width, (offsetHeight - 2 * MARGIN) / size.height));
  byId('graph').style.transform = `scale(${scale})`;
  Object.assign(byId('frame').style, { width: `${Math.floor(scale * size.width)}px`, height: `${Math.floor(scale * size.height)}px` });
}
addEventListener('resize', fit);

/** @param {HTMLElement} card @param {Plugin} plugin @param {boolean} isChosen */
function fill(card, plugin, isChosen) {
  card.dataset.kind = plugin.kind;
  card.dataset.state = stateOf(plugin);
  card.setAttribute('aria-pressed', String(isChosen));
  card.title = [plugin.id, ...(plugin.troubles ?? plugin.warnings ?? [])].join('\n');
  card.replaceChildren(
    sparkline(plugin.trend),
    el('b.type', titleOf(plugin)),
    el('span.line', el('span.name', nameOf(plugin)), el('span.kind', plugin.troubles ? 'trouble' : roleOf(plugin))),
    el('span.line', el('span.rate', quantity(plugin.in_per_second), el('small', '/s')), el('span.aside', asideOf(plugin))));
}

/** Flume's components have ids such as channel-c1. */
const FLUME_ID = /^(source|interceptor|selector|channel|sink)-(.+)$/;

/** @param {Plugin} plugin */
const roleOf = (plugin) => FLUME_ID.exec(plugin.id)?.[1] ?? (plugin.kind === 'input' ? 'source' : plugin.kind);

/** A generated id says less than the section does. @param {Plugin} plugin */
function nameOf({ id, kind, label, section, place }) {
  if (kind === 'router') return 'tags that nothing takes';
  if (!/-[0-9a-f]{8}(~\d+)?$/.test(id)) return FLUME_ID.exec(id)?.[2] ?? id;
  const where = /^<(?:match|filter) (.+)>$/.exec(section)?.[1] ?? place.split('/').at(-1);
  return label === '@ROOT' ? where : `${label} ${where}`;
}

/** The one further figure that matters most. @param {Plugin} plugin */
function asideOf({ buffer, unread_bytes, dead_letters, filtered, in: events }) {
  if (dead_letters > 0) return counted(dead_letters, 'dead letter');
  if (buffer?.bytes > 0) return `${byteSize(buffer.bytes)} buffered`;
  if (unread_bytes > 0) return `${byteSize(unread_bytes)} unread`;
  if (filtered > 0) return `${Math.round((100 * filtered) / events)}% filtered`;
  return '';
}
