// Elements and figures. Text reaches the page only through append, so it stays text.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} selector A tag with classes, as in "p.note".
 * @param {...(Node|string|false|undefined)} children Those that are false are left out.
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string|number>} attributes
 * @param {...Node} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} name @param {string} value */
export const figure = (name, value) => el('div', el('dt', name), el('dd', value));

/** @param {number[]} values The newest last. */
export function sparkline(values) {
  const top = 1.15 * Math.max(1, ...values);
  const line = values.map((value, i) => `${((100 * i) / (values.length - 1 || 1)).toFixed(1)},${(20 * (1 - value / top)).toFixed(1)}`).join(' ');
  return svg('svg', { class: 'spark', viewBox: '0 0 100 20', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    svg('polygon', { points: `0,20 ${line} 100,20` }), svg('polyline', { points: line }));
}

/** @param {number} n @param {number} step @param {string[]} units */
function scaled(n, step, units) {
  let unit = 0;
  for (; n >= 999.5 && unit < units.length - 1; unit++) n /= step;
  return (n < 100 && (unit > 0 || (n < 10 && n % 1 > 0)) ? n.toFixed(1) : n.toFixed(0)) + units[unit];
}

export const quantity = (/** @type {number} */ n) => scaled(n, 1000, ['', 'k', 'M', 'G', 'T']);
export const byteSize = (/** @type {number} */ n) => scaled(n, 1024, [' B', ' KB', ' MB', ' GB', ' TB']);
export const counted = (/** @type {number} */ n, /** @type {string} */ noun) => `${quantity(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} seconds */
export function span(seconds) {
  const s = Math.max(0, Math.round(seconds));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor(s / 3600) % 24}h`;
}

/**
 * @param {{time: string, tag: string, record: string, step?: string, reason?: string}} event
 */
export function eventRow({ time, tag, record, step, reason }) {
  const row = el('div.event',
    el('time', new Date(time).toLocaleTimeString('en-GB')), step && el('span.step', step), el('span.tag', tag),
    el('span.body', reason && el('span.reason', reason), el('code', record)));
  row.dataset.step = step ?? '';
  row.onclick = () => getSelection()?.isCollapsed && row.classList.toggle('open');
  return row;
}
