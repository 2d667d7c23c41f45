// A login guarded by the iplock daemon: node login.mjs ACCOUNT PASSWORD CLIENT_IP

import { setTimeout as sleep } from 'node:timers/promises';

const url = process.env.IPLOCK_URL ?? 'http://127.0.0.1:8470';
const headers = { Authorization: `Bearer ${process.env.IPLOCK_API_TOKEN ?? ''}`, 'Content-Type': 'application/json' };
const timeout = 3000; // above the scene's busy_wait

// Resolves to null if the daemon is down. A 4xx is a mistake in the call, and is thrown.
async function call(path, body) {
  const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body), signal: AbortSignal.timeout(timeout) }).catch(() => null);
  if (!response || response.status >= 500) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Settling twice is safe, and an attempt that is never settled counts as a failure.
async function settle(attempt, outcome) {
  for (const pause of [0, 200, 1000]) {
    await sleep(pause);
    if (await call('/v1/attempts/settle', { attempt, outcome })) return;
  }
}

async function logIn(account, password, ip) {
  const decision = await call('/v1/attempts', { scene: 'login', ip, account });
  // While the daemon is down, logins go on unguarded. For a PIN or a code, refuse them here instead.
  if (decision && decision.verdict !== 'allow') return `refused for ${decision.retry_after} s`;
  const right = password === 'correct horse'; // your own check goes here
  if (decision) await settle(decision.attempt, right ? 'success' : 'failure');
  return right ? 'welcome' : 'wrong';
}

console.log(await logIn(...process.argv.slice(2)));
