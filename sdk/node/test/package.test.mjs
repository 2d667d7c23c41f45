import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { Client } from 'iplock';
import { FakeDaemon } from 'iplock/testing';

const require = createRequire(import.meta.url);

test('import and require give the same things', async () => {
  for (const entry of ['iplock', 'iplock/express', 'iplock/fastify', 'iplock/testing']) {
    const imported = await import(entry);
    for (const [name, required] of Object.entries(require(entry))) {
      assert.equal(imported[name], required, `${name} of ${entry}`);
    }
  }
});

test('the fake refuses what has all the given values, until it is cleared', async () => {
  const daemon = new FakeDaemon();
  const client = new Client({ transport: daemon });
  const call = { scene: 'login', account: 'user1' };
  daemon.refuse(call);
  assert.equal((await client.usage(call)).locked, true);
  assert.equal((await client.usage({ ...call, scene: 'code' })).locked, false);
  daemon.clear();
  assert.equal((await client.usage(call)).locked, false);
  assert.deepEqual(daemon.calls, [{ path: '/v1/usage', body: call }]);
});
