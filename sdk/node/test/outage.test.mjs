import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { InvalidCallError, UnavailableError } from 'iplock';
import { fakeClock, guarded, listen, requestFrom } from './helpers.mjs';

const BEGIN = '/v1/attempts';
const SETTLE = '/v1/attempts/settle';
const lost = new UnavailableError('no answer', true);
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));

/** Returns the status that an application would answer. */
function logIn(guard, { account = 'user1', ip, isRight = false } = {}) {
  return guard
    .login(requestFrom(ip), { account, password: 'guess' }, () => isRight)
    .then((result) => (result ? 200 : 401))
    .catch((error) => error.status ?? Promise.reject(error));
}

function inOutage() {
  const { guard, daemon } = guarded();
  daemon.down = true;
  return { guard, daemon };
}

test('the breaker opens after three failures, probes every 5 s, and logs each change once', async (t) => {
  const advance = fakeClock(t);
  const { guard, daemon } = inOutage();
  const call = () => guard.client.check({}).catch(() => {});
  for (let i = 0; i < 10; i++) {
    await call();
  }
  await advance(4999);
  await call();
  assert.equal(daemon.sent.length, 3);
  assert.deepEqual([guard.metrics.breakerOpen, guard.metrics.failedCalls], [true, 11]);

  await advance(1);
  await times(5, call);
  assert.equal(daemon.sent.length, 4);

  daemon.down = false;
  await advance(5000);
  await call();
  await call();
  assert.equal(daemon.sent.length, 6);
  assert.equal(guard.metrics.breakerOpen, false);
  assert.match(daemon.log.join('\n'), /^iplock: .*unavailable.*\niplock: .*answers again$/);
});

test('failures that are not in a row leave the breaker closed', async () => {
  const { guard, daemon } = guarded();
  for (const down of [true, true, false, true, true]) {
    daemon.down = down;
    await guard.client.check({}).catch(() => {});
  }
  assert.equal(guard.metrics.breakerOpen, false);
});

for (const status of [401, 403, 404]) {
  test(`${status} is logged once for each kind of call, though the breaker stays closed`, async (t) => {
    const server = createServer(({ url }, response) =>
      response.writeHead(url === '/v1/check' ? 200 : status).end('{}'),
    );
    const { guard, daemon } = guarded({ transport: undefined, url: await listen(t, server), timeout: 60_000 });
    for (let i = 0; i < 3; i++) {
      await guard.client.check({});
      await logIn(guard);
      await guard.reset(requestFrom(), { account: 'user1' });
    }
    const logged = daemon.log.map((line) => line.match(/\/v1\/\w+ answered \d+/)[0]);
    assert.deepEqual(logged, [`${BEGIN} answered ${status}`, `/v1/reset answered ${status}`]);
  });
}

test('an account gets 10 guesses in 15 minutes, however parallel and in any case', async (t) => {
  const advance = fakeClock(t);
  const { guard } = inOutage();
  const statuses = await times(30, (i) => logIn(guard, { account: i % 2 ? 'USER1' : 'user1', ip: `192.0.2.${i}` }));
  assert.equal(statuses.filter((status) => status === 401).length, 10);
  assert.equal(guard.metrics.localDecisions, 30);

  await advance(14 * 60_000, 60_000);
  const refused = guard.login(requestFrom(), { account: 'user1', password: 'guess' }, () => true);
  await assert.rejects(refused, { status: 429, headers: { 'Retry-After': '60' } });
  await advance(60_000, 60_000);
  assert.equal(await logIn(guard), 401);
});

test('an outage does not outlast the clearing of the fake', async () => {
  const { guard, daemon } = inOutage();
  await times(10, () => logIn(guard));
  daemon.clear();
  assert.equal(await logIn(guard), 401);
  assert.equal(daemon.attempts.length, 1, 'the breaker is closed');
  daemon.down = true;
  assert.equal(await logIn(guard), 401, 'the local limiter is empty');
});

test('an address gets 20 guesses, and IPv6 is counted by /64', async () => {
  const { guard } = inOutage();
  const statuses = await times(30, (i) => logIn(guard, { account: `user${i}`, ip: `2001:db8::${i}:0:0:1` }));
  assert.equal(statuses.filter((status) => status === 401).length, 20);
});

test('a guess that does not fail is taken back', async () => {
  const { guard } = inOutage();
  for (let i = 0; i < 25; i++) {
    assert.equal(await logIn(guard, { isRight: true }), 200);
  }
});

test('an attempt whose answer was lost is asked for again and settled, past the open breaker', async (t) => {
  const advance = fakeClock(t);
  const { guard, daemon } = guarded();
  daemon.fail(BEGIN, lost);
  await times(12, () => logIn(guard));
  const first = daemon.bodiesOf(BEGIN);
  assert.equal(guard.metrics.breakerOpen, true);

  daemon.mend();
  await advance(1000);
  assert.deepEqual(new Set(daemon.bodiesOf(BEGIN).slice(12)), new Set(first));
  const outcomes = daemon.attempts.map((attempt) => attempt.outcome).sort();
  assert.deepEqual(outcomes, ['cancel', 'cancel', ...Array(10).fill('failure')]);
});

test('a call that never reached the daemon is not sent again', async (t) => {
  const advance = fakeClock(t);
  const { guard, daemon } = inOutage();
  await logIn(guard);
  await advance(30_000);
  assert.equal(daemon.sent.length, 1);
});

for (const path of [BEGIN, SETTLE]) {
  test(`${path} is sent again four times within 25 s, in the background`, async (t) => {
    const advance = fakeClock(t);
    const { guard, daemon } = guarded();
    daemon.fail(path, lost);
    assert.equal(await logIn(guard, { isRight: true }), 200);
    await advance(60_000);
    const repeats = daemon.sentTo(path).slice(1);
    assert.equal(repeats.length, 4);
    assert.ok(repeats.every((call) => call.background && call.at < 25_000));
    assert.equal(guard.metrics.droppedAttempts, 1);
  });
}

test('a settle is sent until it is answered', async (t) => {
  const advance = fakeClock(t);
  const { guard, daemon } = guarded();
  daemon.fail(SETTLE, lost);
  await logIn(guard, { isRight: true });
  await advance(2000);
  daemon.mend();
  await advance(30_000);
  assert.equal(daemon.attempts[0].outcome, 'success');
  assert.equal(daemon.sentTo(SETTLE).length, 3);
});

test('an invalid settle is not sent again', async (t) => {
  const advance = fakeClock(t);
  const { guard, daemon } = guarded();
  daemon.fail(SETTLE, new InvalidCallError('attempt: unknown'));
  assert.equal(await logIn(guard, { isRight: true }), 200);
  await advance(30_000);
  assert.equal(daemon.sentTo(SETTLE).length, 1);
});

test('at most 1,000 jobs wait', async (t) => {
  const advance = fakeClock(t);
  const { guard, daemon } = guarded();
  daemon.fail(BEGIN, lost);
  await times(1005, () => logIn(guard));
  assert.equal(guard.metrics.droppedAttempts, 5);
  daemon.mend();
  await advance(1000);
  assert.equal(daemon.attempts.length, 1000);

  daemon.fail(BEGIN, lost);
  await logIn(guard);
  assert.equal(guard.metrics.droppedAttempts, 5, 'a job that has ended makes room');
});
