// @ts-check
// Solves an ALTCHA proof of work, keeps the solution in a cookie, and repeats the request.
/* global pbkdf2 -- files.go puts pbkdf2.js before this file */

/**
 * @typedef {object} Puzzle
 * @property {string} nonce
 * @property {string} salt
 * @property {number} cost
 * @property {string} keyPrefix
 */

const address = location.href;
// The page's own copy of this script has no source.
const source = document.currentScript?.getAttribute('src');

/** An operator's page need not have every part. @param {string} name */
function part(name) {
  return document.getElementById('iplock-' + name);
}

/** @param {string} name */
function show(name) {
  part('working')?.remove();
  part(name)?.removeAttribute('hidden');
}

/** @param {string} hex */
function fromHex(hex) {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}

/** @param {Uint8Array} bytes */
function toHex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** @param {Puzzle} puzzle */
async function solve(puzzle) {
  const salt = fromHex(puzzle.salt);
  for (let counter = 0; ; counter++) {
    const password = fromHex(puzzle.nonce + counter.toString(16).padStart(8, '0'));
    const derivedKey = toHex(await pbkdf2(password, salt, puzzle.cost));
    if (derivedKey.startsWith(puzzle.keyPrefix)) return { counter, derivedKey };
  }
}

/** Reports whether the browser has taken the cookie. @param {object} solved */
function keep(solved) {
  const cookie = 'iplock_challenge=' + btoa(JSON.stringify(solved));
  // It has to come with a POST from another site too. Without TLS, saying nothing comes closest.
  const reach = location.protocol === 'https:' ? '; samesite=none; secure' : '';
  document.cookie = cookie + '; path=/; max-age=1800' + reach;
  return document.cookie.includes(cookie);
}

/** Makes the history's entry a GET, so that Back and Reload cannot post a password again. @param {string} url */
function forgetPost(url) {
  history.replaceState(null, '', url);
}

/** @param {HTMLElement} form */
function send(form) {
  forgetPost(address);
  // A field that is named "submit" hides the form's own method.
  HTMLFormElement.prototype.submit.call(form);
  form.replaceChildren();
}

/** @param {HTMLElement} form */
function askToSend(form) {
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    send(form);
  });
  show('form');
  part('question')?.focus();
}

/** Returns null if there is none, or if a proxy renames the host, so that iplock would not know it for its own. */
function formToSend() {
  const form = part('form');
  const host = form?.getAttribute('data-host');
  return host && host !== location.host ? null : form;
}

async function pass() {
  part('stuck')?.remove();
  const challenge = JSON.parse(part('challenge')?.textContent ?? '');
  const isGet = part('challenge')?.hasAttribute('data-reload');
  const form = formToSend();

  // From here on a reload loses the form, so it leads to a page that says so. The copy of this
  // script runs where that page cannot be had: it leaves the POST, which a reload then repeats.
  const afterReload = source ? new URL(source.replace(/[?].*/, '?dropped'), address).href : address;
  if (!isGet && source) forgetPost(afterReload);

  const solution = await solve(challenge.parameters);
  if (!isGet) forgetPost(afterReload);

  if (!keep({ challenge, solution })) show('failed');
  else if (isGet) location.reload();
  else if (!form) show('passed');
  else if (part('question')) askToSend(form);
  else send(form);
}

pass();
