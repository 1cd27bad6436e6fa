// Shows the events that pass one plugin, newest first.

import { ask } from './api.js';
import { byId, eventRow, quantity } from './dom.js';

const KEPT = 200;
const PAINT_PERIOD = 250;

const list = byId('tap'), state = byId('tap-state');
const toggle = /** @type {HTMLButtonElement} */ (byId('tap-toggle'));
const pattern = /** @type {HTMLInputElement} */ (byId('tap-pattern'));

let tapped = '';
/** @type {AbortController|null} */
let running = null;
/** @type {Parameters<typeof eventRow>[0][]} */
let fresh = [];

/** @param {string} id */
export function startTap(id) {
  tapped = id;
  toggle.disabled = false;
  list.replaceChildren();
  list.dataset.empty = 'No event has passed yet.';
  resume();
}

/** @param {string} [why] */
export function stopTap(why = 'paused') {
  if (!running) return;
  running.abort();
  running = null;
  toggle.textContent = 'Resume';
  state.textContent = why;
}

async function resume() {
  stopTap();
  const own = (running = new AbortController());
  fresh = [];
  toggle.textContent = 'Pause';
  state.textContent = 'connecting';
  let why = 'the collector has stopped';
  try {
    const query = new URLSearchParams({ at: tapped, pattern: pattern.value.trim() || '**' });
    const response = await ask(`tap?${query}`, { signal: own.signal });
    state.textContent = 'live';
    await readLines(response);
  } catch (error) {
    why = error.message;
  }
  if (running === own) stopTap(why);
}

/** @param {Response} response */
async function readLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', missed = 0; ;) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split('\n');
    rest = lines.pop();
    for (const seen of lines.map((line) => JSON.parse(line))) {
      if (seen.missed) state.textContent = `live, ${quantity((missed += seen.missed))} skipped`;
      else fresh.push(seen);
    }
    fresh = fresh.slice(-KEPT);
  }
}

setInterval(() => {
  list.prepend(...fresh.splice(0).reverse().map(eventRow));
  while (list.childElementCount > KEPT) list.lastElementChild.remove();
}, PAINT_PERIOD);

toggle.onclick = () => (running ? stopTap() : resume());
pattern.onchange = () => tapped && startTap(tapped);
// A tap that nobody looks at should cost the collector nothing.
document.addEventListener('visibilitychange', () => document.hidden && stopTap());
