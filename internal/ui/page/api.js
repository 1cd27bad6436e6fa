// The collector's answers, and the way to ask for them.

/**
 * @typedef {object} Plugin
 * @property {string} id
 * @property {'input'|'filter'|'output'|'router'} kind
 * @property {string} type
 * @property {string} [label]
 * @property {string} [section]
 * @property {string} [place]
 * @property {number} in
 * @property {number} out
 * @property {number} in_per_second
 * @property {number} out_per_second
 * @property {number} filtered
 * @property {number} failed
 * @property {number} dropped
 * @property {number} dead_letters
 * @property {number} [unread_bytes]
 * @property {{events: number, bytes: number, limit_bytes: number, age_seconds: number, retries: number}} [buffer]
 * @property {string[]} [troubles]
 * @property {string[]} [warnings]
 * @property {string[]} [notes]
 * @property {string} [last_error]
 * @property {string} [last_error_at]
 * @property {number[]} trend Its recent rates, which the page adds.
 */

/** @typedef {{from: string, to: string, secondary?: boolean}} Edge */

/**
 * @typedef {object} Report
 * @property {number} pid
 * @property {string} started
 * @property {string} at
 * @property {string} config
 * @property {string} [agent]
 * @property {Plugin[]} plugins In the order in which events reach them.
 * @property {Edge[]} edges
 */

// The token leaves the address bar, so that it is not shown or shared by accident.
function takeToken() {
  if (location.hash.length > 1) {
    sessionStorage.setItem('token', location.hash.slice(1));
    history.replaceState(null, '', '/');
  }
}
takeToken();
addEventListener('hashchange', takeToken);

/**
 * A refusal is thrown, with the server's words.
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export async function ask(path, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem('token')}` };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error('runnel ui does not answer');
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}
