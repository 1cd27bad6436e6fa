// Shows the latest dead letters of each plugin, and replays them.

import { ask } from './api.js';
import { byId, counted, el, eventRow } from './dom.js';

/** @typedef {{plugin: string, events: number, latest: {tag: string, at: string, record: string, reason: string}[]}} Pile */

const state = byId('letters-state');

/** @param {string} [outcome] What to say once they are shown. */
export async function showLetters(outcome = '') {
  state.textContent = 'reading';
  try {
    /** @type {Pile[]} */
    const piles = await (await ask('dead-letters')).json();
    byId('letters').replaceChildren(...piles.map(sectionOf));
    state.textContent = outcome;
  } catch (error) {
    state.textContent = error.message;
  }
}

/** @param {Pile} pile */
function sectionOf({ plugin, events, latest }) {
  const button = el('button', 'Replay');
  button.title = 'Send them on from the step where they failed';
  button.onclick = () => replay(plugin);
  const extent = counted(events, 'event') + (events > latest.length ? `, the latest ${latest.length}` : '');
  return el('section.pile', el('h3', plugin, el('small', extent), button), ...latest.map((letter) => eventRow({ ...letter, time: letter.at })));
}

/** @param {string} plugin */
async function replay(plugin) {
  state.textContent = 'replaying';
  try {
    const result = await (await ask(`dead-letters/replay?${new URLSearchParams({ plugin })}`, { method: 'POST' })).json();
    await showLetters(`replayed ${counted(result.events, 'event')}; ${result.failed_again} failed again`);
  } catch (error) {
    state.textContent = error.message;
  }
}

byId('letters-refresh').onclick = () => showLetters();
