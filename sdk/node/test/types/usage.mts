// Compiled and not run: the declarations must fit a typed application.
import express from 'express';
import Fastify from 'fastify';
import { iplock } from 'iplock/express';
import { iplock as plugin } from 'iplock/fastify';
import { FakeDaemon } from 'iplock/testing';

declare function checkPassword(): Promise<{ hasCode: boolean } | undefined>;
const login = { account: 'user1', password: 'guess' };

const app = express();
const guard = iplock({ transport: new FakeDaemon(), logger: console });
app.use(guard.middleware);
app.get('/orders/:id', guard.limit({ limit: 3, window: '1m', by: (req) => req.get('x-key') }), (req, res) => {
  res.send(req.params.id);
});
app.post('/login', async (req, res) => {
  const user = await guard.login(req, { ...login, needsCode: (found) => found.hasCode }, checkPassword);
  res.send(user?.hasCode);
});
app.use(guard.errorHandler);

// @ts-expect-error A limit needs a window.
guard.limit({ limit: 3 });

const server = Fastify();
await server.register(plugin, { skip: (request) => request.url === '/healthz' });
const preHandler = server.iplock.limit({ limit: 3, window: 60, by: 'user' });
server.post<{ Body: { name: string } }>('/login', { preHandler }, async (request) => {
  const user = await server.iplock.login(request, { ...login, account: request.body.name }, checkPassword);
  return user?.hasCode;
});
