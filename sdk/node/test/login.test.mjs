import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { test } from 'node:test';
import { InvalidCallError } from 'iplock';
import { guarded, requestFrom } from './helpers.mjs';

const login = { account: 'user1', password: 'correct horse' };
const mustNotRun = () => assert.fail('the password was checked');

test('the result of the check is returned, and decides the outcome', async () => {
  const { guard, daemon } = guarded();
  const options = { ...login, needsCode: (user) => user.hasCode };
  for (const result of [{}, { hasCode: true }, false, null]) {
    assert.equal(await guard.login(requestFrom(), options, async () => result), result);
  }
  const outcomes = daemon.attempts.map((attempt) => attempt.outcome);
  assert.deepEqual(outcomes, ['success', 'partial', 'failure', 'failure']);
});

test('a check that throws is cancelled', async () => {
  const { guard, daemon } = guarded();
  const broken = () => Promise.reject(new Error('no database'));
  await assert.rejects(guard.login(requestFrom(), login, broken), /no database/);
  assert.equal(daemon.attempts[0].outcome, 'cancel');
});

test('a refused login is not checked, until a reset', async () => {
  const { guard, daemon } = guarded();
  daemon.refuse({ account: 'user1' });
  await assert.rejects(guard.login(requestFrom(), login, mustNotRun), { name: 'RefusedError', status: 429 });
  assert.equal(await guard.reset(requestFrom(), { account: 'user1' }), true);
  assert.equal(await guard.login(requestFrom(), login, () => true), true);
});

test('a reset says when the daemon has not heard of it', async () => {
  const { guard, daemon } = guarded();
  daemon.down = true;
  assert.equal(await guard.reset(requestFrom(), { account: 'user1' }), false);
});

test('a verdict that is not known refuses', async () => {
  const { guard, daemon } = guarded();
  daemon.intercept = () => ({ verdict: 'later' });
  await assert.rejects(guard.login(requestFrom(), login, mustNotRun), { status: 429 });
});

test('a password is sent as its fingerprint, and a code is not sent', async () => {
  const { guard, daemon } = guarded();
  await guard.login(requestFrom(), login, () => true);
  await guard.code(requestFrom(), { account: 'user1' }, () => true);
  const [password, code] = daemon.bodiesOf('/v1/attempts');
  assert.equal(password.password_fingerprint, createHmac('sha256', 'secret').update('correct horse').digest('hex'));
  assert.deepEqual([password.scene, code.scene, code.password_fingerprint], ['login', 'code', undefined]);
  assert.notEqual(password.id, code.id);
  assert.doesNotMatch(JSON.stringify(daemon.sent), /correct horse/);
});

test('without a secret, each guard makes its own and says so once', async () => {
  const fingerprints = new Set();
  for (const { guard, daemon } of [guarded({ secret: '' }), guarded({ secret: '' })]) {
    await guard.login(requestFrom(), login, () => true);
    await guard.login(requestFrom(), login, () => true);
    daemon.bodiesOf('/v1/attempts').forEach((call) => fingerprints.add(call.password_fingerprint));
    assert.equal(daemon.log.length, 1);
    assert.match(daemon.log[0], /IPLOCK_SECRET/);
  }
  assert.equal(fingerprints.size, 2);
});

test('odd input buys no guess', async () => {
  const { guard } = guarded();
  const accounts = [undefined, ['user1'], { $ne: '' }, 'x'.repeat(8193)].map((account) => ({ account }));
  for (const odd of [...accounts, { password: ['a', 'b'] }]) {
    await assert.rejects(guard.login(requestFrom(), { ...login, ...odd }, mustNotRun), { status: 400 });
  }
});

test('a call that the daemon finds invalid is refused and logged, and is no outage', async () => {
  const { guard, daemon } = guarded();
  daemon.fail('/v1/attempts', new InvalidCallError('path: too long'));
  for (let i = 0; i < 4; i++) {
    await assert.rejects(guard.login(requestFrom(), login, mustNotRun), { status: 400 });
  }
  assert.equal(daemon.log[0], 'iplock: path: too long');
  assert.equal(guard.metrics.breakerOpen, false);
});

test('only a unix socket is sent as one', async () => {
  const { guard, daemon } = guarded();
  for (const socket of [{}, { destroyed: true }, { localAddress: '127.0.0.1' }]) {
    await guard.login({ ...requestFrom(), socket }, login, () => true);
  }
  const peers = daemon.bodiesOf('/v1/attempts').map((call) => call.peer);
  assert.deepEqual(peers, ['@', undefined, undefined]);
});
