// Shows the figures of the whole collector, and of the chosen plugin.

import { byId, byteSize, counted, el, figure, quantity, span } from './dom.js';
import { titleOf } from './graph.js';

/** @typedef {import('./api.js').Plugin} Plugin */

const secondsBetween = (/** @type {string} */ from, /** @type {string} */ to) => (Date.parse(to) - Date.parse(from)) / 1000;

/** @param {import('./api.js').Report} report */
export function showTotals(report) {
  const sum = (/** @type {(plugin: Plugin) => number|undefined} */ of) => report.plugins.reduce((total, p) => total + (of(p) ?? 0), 0);
  const troubled = sum((p) => (p.troubles ? 1 : 0)), dead = sum((p) => p.dead_letters);
  const agent = report.agent ? `agent ${report.agent} of ` : '';
  byId('identity').textContent = `${agent}${report.config} · up ${span(secondsBetween(report.started, report.at))}`;
  byId('totals').replaceChildren(
    figure('Events/s', quantity(sum((p) => (p.kind === 'input' ? p.in_per_second : 0)))),
    figure('Unread', byteSize(sum((p) => p.unread_bytes))),
    figure('Buffered', byteSize(sum((p) => p.buffer?.bytes))),
    figure('Dead letters', quantity(dead)));
  showVerdict(troubled ? 'trouble' : 'well', troubled ? `Trouble in ${counted(troubled, 'plugin')}` : 'No trouble');
  byId('letters-badge').textContent = quantity(dead);
  byId('letters-badge').hidden = dead === 0;
}

/** @param {'well'|'trouble'} state @param {string} words */
export function showVerdict(state, words) {
  const verdict = byId('verdict');
  verdict.dataset.state = state;
  if (verdict.textContent !== words) verdict.textContent = words; // a screen reader speaks each change
}

/** @param {Plugin} plugin @param {string} now */
export function showDetails(plugin, now) {
  const { buffer } = plugin, facts = byId('facts');
  byId('flush').hidden = !buffer;
  if (!getSelection()?.isCollapsed && facts.contains(getSelection()?.anchorNode)) return; // an error is being copied
  const remarks = (/** @type {string} */ kind, /** @type {string[]} */ texts = []) => texts.map((text) => el(`p.remark.${kind}`, text));
  const lastError = plugin.last_error && !plugin.troubles && `Last error, ${span(secondsBetween(plugin.last_error_at, now))} ago: ${plugin.last_error}`;
  facts.replaceChildren(
    el('h2', titleOf(plugin), el('small', plugin.id)),
    el('p.place', [plugin.place, plugin.section, plugin.label !== '@ROOT' && plugin.label].filter(Boolean).join('  ')),
    ...remarks('trouble', plugin.troubles), ...remarks('warning', plugin.warnings), ...remarks('note', plugin.notes),
    el('dl',
      figure('In', quantity(plugin.in)), figure('Out', quantity(plugin.out)),
      figure('In/s', quantity(plugin.in_per_second)), figure('Out/s', quantity(plugin.out_per_second)),
      plugin.unread_bytes !== undefined && figure('Unread', byteSize(plugin.unread_bytes)),
      ...(buffer ? [
        figure('Buffer', byteSize(buffer.bytes)), figure('Limit', byteSize(buffer.limit_bytes)),
        figure('Age', span(buffer.age_seconds)), figure('Retries', quantity(buffer.retries))] : []),
      plugin.filtered > 0 && figure('Filtered', quantity(plugin.filtered)),
      plugin.failed > 0 && figure('Failed', quantity(plugin.failed)),
      plugin.dropped > 0 && figure('Dropped', quantity(plugin.dropped)),
      plugin.dead_letters > 0 && figure('Dead', quantity(plugin.dead_letters))),
    ...remarks('note', lastError ? [lastError] : []));
}
