// Asks for the collector's figures every second, and keeps the page's parts in step.

import { ask } from './api.js';
import { showDetails, showTotals, showVerdict } from './details.js';
import { byId } from './dom.js';
import { drawGraph } from './graph.js';
import { showLetters } from './letters.js';
import { startTap, stopTap } from './tap.js';

/** @typedef {import('./api.js').Report} Report */

const PERIOD = 1000;
const RATE_SAMPLES = 3;
const TREND = 60;

/** @type {Report[]} The newest last. */
let reports = [];
let chosen = '';

/** Works out the rates of a new report, and keeps it. @param {Report} report */
function remember(report) {
  if (reports[0]?.started !== report.started) reports = [];
  const find = (/** @type {Report|undefined} */ earlier, /** @type {string} */ id) => earlier?.plugins.find((p) => p.id === id);
  for (const plugin of report.plugins) {
    const before = find(reports[0], plugin.id);
    plugin.trend = [];
    if (!before) continue;
    const seconds = Math.max(Date.parse(report.at) - Date.parse(reports[0].at), 1) / 1000;
    plugin.in_per_second = Math.max(plugin.in - before.in, 0) / seconds;
    plugin.out_per_second = Math.max(plugin.out - before.out, 0) / seconds;
    plugin.trend = [...(find(reports.at(-1), plugin.id)?.trend ?? []), plugin.in_per_second].slice(-TREND);
  }
  reports = [...reports, report].slice(-RATE_SAMPLES);
}

function render() {
  const report = reports.at(-1), { plugins } = report;
  const shown = plugins.find((p) => p.id === chosen) ?? plugins.find((p) => p.troubles) ?? plugins[0];
  showTotals(report);
  drawGraph(report, chosen, choose);
  showDetails(shown, report.at);
}

/** @param {string} id */
function choose(id) {
  chosen = id;
  getSelection()?.removeAllRanges();
  render();
  showTab('tap');
  startTap(id);
}

/** @param {'tap'|'letters'} shown */
function showTab(shown) {
  for (const name of ['tap', 'letters']) {
    byId(`${name}-tab`).setAttribute('aria-selected', String(name === shown));
    byId(name).hidden = byId(`${name}-tools`).hidden = name !== shown;
  }
  if (shown === 'letters') {
    stopTap();
    showLetters();
  }
}

/** @param {string} text Empty if all is well. */
function showNotice(text) {
  byId('notice').textContent = text;
  byId('notice').hidden = !text;
  document.body.classList.toggle('stale', Boolean(text));
  if (text) showVerdict('trouble', 'Not connected');
}

async function poll() {
  try {
    if (!document.hidden || reports.length === 0) {
      remember(await (await ask('status')).json());
      showNotice('');
      render();
    }
  } catch (error) {
    showNotice(error.message);
  }
  setTimeout(poll, PERIOD);
}

byId('tap-tab').onclick = () => showTab('tap');
byId('letters-tab').onclick = () => showTab('letters');
byId('flush').onclick = () => ask('flush', { method: 'POST' }).catch((error) => showNotice(error.message));
poll();
