// @ts-check
// Counts a refusal's wait down, and then offers a way on.

/**
 * @typedef {object} Countdown
 * @property {number} seconds
 * @property {string} lang
 * @property {string} phrase
 * @property {Record<string, Record<string, string>>} units each by its plural forms
 */

/** @type {Countdown} */
const countdown = JSON.parse(document.getElementById('iplock-countdown')?.textContent ?? '');
// By the clock, since a browser slows the timers of a tab that nobody looks at.
const end = Date.now() + countdown.seconds * 1000;

/**
 * The twin of unitOf in words.go.
 * @param {number} seconds
 * @returns {[name: string, seconds: number]}
 */
function unitOf(seconds) {
  if (seconds > 48 * 3600) return ['day', 24 * 3600];
  if (seconds > 2 * 3600) return ['hour', 3600];
  if (seconds > 90) return ['minute', 60];
  return ['second', 1];
}

/** @param {number} seconds */
function inWords(seconds) {
  const [unit, length] = unitOf(seconds);
  const count = Math.ceil(seconds / length);
  const form = new Intl.PluralRules(countdown.lang).select(count);
  return countdown.units[unit][form].replace('{n}', String(count));
}

/** @param {HTMLElement} message */
function tick(message) {
  const seconds = (end - Date.now()) / 1000;
  if (seconds <= 0) {
    message.remove();
    document.getElementById('iplock-over')?.removeAttribute('hidden');
    return;
  }
  const text = countdown.phrase.replace('{wait}', inWords(seconds));
  // Writing the same text again would clear the visitor's selection.
  if (message.textContent !== text) message.textContent = text;
  setTimeout(tick, 250, message);
}

const message = document.getElementById('iplock-wait');
if (message) tick(message);
document.getElementById('iplock-back')?.addEventListener('click', () => history.back());
