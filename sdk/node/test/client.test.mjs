import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Client } from 'iplock';
import { fakeClock, listen } from './helpers.mjs';

async function echo(request, response) {
  const { url, headers, socket } = request;
  const body = await json(request);
  response.end(JSON.stringify({ url, body, token: headers.authorization, port: socket.remotePort }));
}

test('each call goes to its route, with the token, on one connection', async (t) => {
  const url = await listen(t, createServer(echo));
  const client = new Client({ url: `${url}/iplock/`, token: 'token' });
  const routes = {
    check: 'check',
    usage: 'usage',
    begin: 'attempts',
    settle: 'attempts/settle',
    reset: 'reset',
    trust: 'trust',
  };
  const body = { account: 'é' };
  const { port } = await client.responses([]);
  for (const [method, route] of Object.entries(routes)) {
    assert.deepEqual(await client[method](body), { url: `/iplock/v1/${route}`, body, token: 'Bearer token', port });
  }
});

test('the daemon can be on a unix socket', async (t) => {
  const folder = await mkdtemp(join(tmpdir(), 'iplock-'));
  const server = createServer(echo).listen(join(folder, 'api.sock'));
  t.after(() => server.close().closeAllConnections());
  t.after(() => rm(folder, { recursive: true }));
  await once(server, 'listening');
  const answer = await new Client({ url: `unix:${server.address()}` }).check({});
  assert.equal(answer.url, '/v1/check');
});

test('a URL without a scheme is an error at the start', () => {
  assert.throws(() => new Client({ url: 'localhost:8470' }), /must start with/);
});

for (const [status, body, name] of [
  [400, '{"detail":"why"}', 'InvalidCallError'],
  [413, '<html>', 'InvalidCallError'],
  [422, '{"detail":"why"}', 'InvalidCallError'],
  [401, '{"detail":"why"}', 'UnavailableError'],
  [404, '', 'UnavailableError'],
  [503, '{}', 'UnavailableError'],
  [200, 'null', 'UnavailableError'],
]) {
  test(`${status} ${body} is an ${name}`, async (t) => {
    const server = createServer((request, response) => response.writeHead(status).end(body));
    const client = new Client({ url: await listen(t, server) });
    await assert.rejects(client.check({}), { name, message: body.includes('why') ? /why/ : /answered/ });
  });
}

test('a broken connection may have carried the call, and a refused one has not', async (t) => {
  const server = createServer((request, response) => response.write('{', () => request.socket.destroy()));
  const client = new Client({ url: await listen(t, server) });
  await assert.rejects(client.check({}), { name: 'UnavailableError', mayHaveArrived: true });
  await once(server.close(), 'close');
  await assert.rejects(client.check({}), { name: 'UnavailableError', mayHaveArrived: false });
});

for (const [method, timeout] of Object.entries({ check: 1000, begin: 3000 })) {
  test(`${method} times out after ${timeout} ms`, async (t) => {
    const server = createServer();
    const client = new Client({ url: await listen(t, server) });
    const advance = fakeClock(t);
    const failed = client[method]({}).catch((error) => error);
    await once(server, 'request');
    await advance(timeout - 1);
    assert.equal(await Promise.race([failed, 'waiting']), 'waiting');
    await advance(1);
    assert.equal((await failed).mayHaveArrived, true);
  });
}

test('background work does not keep the process alive', async (t) => {
  const url = await listen(t, createServer());
  const script = `
    const { Client } = require('iplock');
    const { sleep } = require('./dist/sleep.js');
    const fail = () => process.exit(1);
    new Client({ url: '${url}', timeout: 60_000 }, { background: true }).check({}).catch(fail);
    sleep(60_000).then(fail);`;
  const cwd = new URL('..', import.meta.url);
  await assert.doesNotReject(promisify(execFile)(process.execPath, ['-e', script], { cwd }));
});
