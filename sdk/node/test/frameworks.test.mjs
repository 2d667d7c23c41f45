import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import express5 from 'express';
import express4 from 'express4';
import Fastify from 'fastify';
import { InvalidCallError } from 'iplock';
import * as forExpress from 'iplock/express';
import * as forFastify from 'iplock/fastify';
import { listen, TestDaemon } from './helpers.mjs';

const limit = { limit: 3, window: '1m' };
const limits = {
  '/orders/:id': [limit],
  '/twice': [limit, { limit: 9, window: '1h' }],
  '/mine': [{ ...limit, by: 'user' }],
  '/keyed': [{ ...limit, scene: 'keyed', by: async (request) => request.headers['x-key'] }],
};
const skip = (request) => request.url === '/healthz';
const userOf = ({ headers }) => headers['x-user'] && { id: Number(headers['x-user']) };
const login = { account: 'user1', password: 'guess' };
const page = {
  status: 429,
  headers: { 'Content-Type': 'text/html; charset=utf-8', 'Retry-After': '7' },
  body: '<p>Wait',
};

const startExpress = (express) => (t, options) => {
  const app = express();
  const guard = forExpress.iplock({ ...options, skip });
  app.use(guard.middleware);
  app.use((req, res, next) => {
    req.user = userOf(req);
    next();
  });
  for (const [path, list] of Object.entries(limits)) {
    app.get(path, ...list.map((one) => guard.limit(one)), (req, res) => res.send('ok'));
  }
  app.post('/login', (req, res, next) => {
    res.set('Set-Cookie', 'session=1');
    guard.login(req, login, () => req.headers['x-right']).then((user) => res.sendStatus(user ? 200 : 401), next);
  });
  app.use(guard.errorHandler);
  return listen(t, createServer(app));
};

async function startFastify(t, options) {
  const app = Fastify({ forceCloseConnections: true });
  t.after(() => app.close());
  await app.register(forFastify.iplock, { ...options, skip });
  app.setErrorHandler((error, request, reply) => reply.code(500).send({ own: 'handler' }));
  app.addHook('onRequest', async (request) => void (request.user = userOf(request)));
  for (const [path, list] of Object.entries(limits)) {
    app.get(path, { preHandler: list.map((one) => app.iplock.limit(one)) }, () => 'ok');
  }
  app.post('/login', async (request, reply) => {
    reply.header('Set-Cookie', 'session=1');
    const user = await app.iplock.login(request, login, () => request.headers['x-right']);
    return reply.code(user ? 200 : 401).send();
  });
  return app.listen({ host: '127.0.0.1', port: 0 });
}

const frameworks = { 'Express 5': startExpress(express5), 'Express 4': startExpress(express4), Fastify: startFastify };

for (const [name, start] of Object.entries(frameworks)) {
  describe(name, () => {
    async function site(t) {
      const daemon = new TestDaemon();
      const url = await start(t, daemon.options);
      const send = (method, path, headers) => fetch(url + path, { method, headers });
      const routeCalls = () => daemon.bodiesOf('/v1/check').filter((call) => call.scene);
      return { daemon, url, send, routeCalls };
    }

    test('a request is described as it was sent, without Basic credentials', async (t) => {
      const { daemon, url, send } = await site(t);
      await send('GET', '/a%2Fb?c=d', { authorization: 'bAsic dXNlcjpwdw==', 'x-forwarded-for': '192.0.2.1' });
      const { headers, ...call } = daemon.sent[0].body;
      assert.deepEqual(call, {
        peer: '127.0.0.1',
        method: 'GET',
        path: '/a%2Fb?c=d',
        host: new URL(url).host,
        secure: false,
      });
      assert.deepEqual([headers.authorization, headers['x-forwarded-for']], ['Basic', '192.0.2.1']);
    });

    test('a skipped request is not judged', async (t) => {
      const { daemon, send } = await site(t);
      await send('GET', '/healthz');
      assert.deepEqual(daemon.sent, []);
    });

    for (const [path, verdict] of [
      ['/v1/check', 'deny'],
      ['/v1/check', 'allow'],
      ['/v1/attempts', 'challenge'],
    ]) {
      test(`the response that ${path} gives with ${verdict} is sent`, async (t) => {
        const { daemon, send } = await site(t);
        daemon.intercept = (call) => (call.path === path ? { verdict, response: page } : undefined);
        const response = await send('POST', '/login', { 'x-right': 'yes' });
        assert.deepEqual([response.status, await response.text()], [page.status, page.body]);
        Object.entries(page.headers).forEach(([header, value]) => assert.equal(response.headers.get(header), value));
      });
    }

    test("the daemon's headers and cookie join the application's", async (t) => {
      const { daemon, send } = await site(t);
      const answers = {
        '/v1/check': { verdict: 'allow', headers: { 'X-RateLimit-Remaining': '2' } },
        '/v1/attempts/settle': { set_cookie: 'iplock_device=new' },
      };
      daemon.intercept = (call) => answers[call.path];
      const forCookie = { cookie: 'iplock_device=old', 'x-forwarded-proto': 'https' };
      const response = await send('POST', '/login', { 'x-right': 'yes', ...forCookie });
      assert.deepEqual(response.headers.getSetCookie(), ['session=1', 'iplock_device=new']);
      assert.equal(response.headers.get('X-RateLimit-Remaining'), '2');
      assert.deepEqual(daemon.bodiesOf('/v1/attempts/settle')[0].headers, forCookie);
    });

    test('statuses are reported, but not those of failed or refused logins', async (t) => {
      const { daemon, send } = await site(t);
      const events = new EventEmitter();
      daemon.intercept = ({ path, body }) => {
        events.emit(path, body);
        return path === '/v1/check' ? { verdict: 'allow', observe: true } : undefined;
      };
      const reported = once(events, '/v1/responses');
      await send('POST', '/login');
      daemon.refuse({ account: 'user1' });
      await send('POST', '/login');
      await send('GET', '/missing');
      const [{ responses }] = await reported;
      assert.deepEqual(
        responses.map(({ path, status }) => [path, status]),
        [['/missing', 404]],
      );
    });

    test('a request passes in an outage, and not if its call is invalid', async (t) => {
      const { daemon, send } = await site(t);
      daemon.down = true;
      assert.equal((await send('GET', '/orders/1')).status, 200);
      daemon.fail('/v1/check', new InvalidCallError('odd'));
      assert.equal((await send('GET', '/orders/1')).status, 400);
    });

    test('a limit is named after the template, and HEAD counts as GET', async (t) => {
      const { daemon, send } = await site(t);
      daemon.refuse({ scene: 'GET_orders_id' });
      assert.equal((await send('GET', '/orders/1')).status, 429);
      assert.equal((await send('HEAD', '/orders/2')).status, 429);
    });

    test('two limits on a route have two names', async (t) => {
      const { send, routeCalls } = await site(t);
      await send('GET', '/twice');
      const defined = routeCalls().map((call) => [call.scene, call.limit, call.window, call.by]);
      assert.deepEqual(defined, [
        ['GET_twice', 3, '1m', ['ip']],
        ['GET_twice_3', 9, '1h', ['ip']],
      ]);
    });

    test('a limit counts by user or by key, and without one by address', async (t) => {
      const { send, routeCalls } = await site(t);
      await send('GET', '/mine', { 'x-user': '7' });
      await send('GET', '/mine');
      await send('GET', '/keyed', { 'x-key': 'k' });
      await send('GET', '/keyed');
      assert.deepEqual(
        routeCalls().map((call) => [call.scene, call.by, call.account ?? call.attrs]),
        [
          ['GET_mine', ['account'], '7'],
          ['GET_mine_anonymous', ['ip'], undefined],
          ['keyed', ['key'], { key: 'k' }],
          ['keyed_anonymous', ['ip'], undefined],
        ],
      );
      assert.equal((await send('GET', '/keyed', { 'x-key': 'k'.repeat(8193) })).status, 400);
    });
  });
}

test("Express: the text of a router's mount makes no new scene, and routers do not share one", async (t) => {
  const daemon = new TestDaemon();
  const guard = forExpress.iplock(daemon.options);
  const app = express5();
  for (const mount of ['/shops/:shop', '/users']) {
    app.use(
      mount,
      express5.Router().get('/:id', guard.limit(limit), (req, res) => res.end()),
    );
  }
  const url = await listen(t, createServer(app));
  for (const path of ['/shops/a/1', '/SHOPS/b/2', '/users/1']) {
    await fetch(url + path);
  }
  const scenes = daemon.bodiesOf('/v1/check').map((call) => call.scene);
  assert.deepEqual(scenes, ['GET_id_1', 'GET_id_1', 'GET_id_2']);
});

test('a limit that makes no sense is an error at the start', () => {
  const guard = forExpress.iplock(new TestDaemon().options);
  for (const odd of [{ limit: 0 }, { limit: NaN }, { window: undefined }, { by: 'users' }]) {
    assert.throws(() => guard.limit({ ...limit, ...odd }), /iplock: a limit/);
  }
});

test("Fastify: an outage goes to the application's log, or to the console if that is off", async (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  const lines = [];
  for (const logger of [{ level: 'warn', stream: { write: (line) => lines.push(line) } }, false]) {
    const transport = Object.assign(new TestDaemon(), { down: true });
    const app = Fastify({ logger }).register(forFastify.iplock, { transport });
    for (let i = 0; i < 3; i++) {
      await app.inject('/');
    }
  }
  assert.deepEqual([lines.length, warn.mock.callCount()], [1, 1]);
});
