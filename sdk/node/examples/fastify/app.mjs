import { randomUUID } from 'node:crypto';
import cookie from '@fastify/cookie';
import formbody from '@fastify/formbody';
import session from '@fastify/session';
import Fastify from 'fastify';
import { iplock } from 'iplock/fastify';
import { checkCode, checkPassword, checkResetToken } from '../accounts.mjs';

const app = Fastify();
await app.register(iplock);
await app.register(formbody);
await app.register(cookie);
await app.register(session, { secret: randomUUID(), saveUninitialized: false, cookie: { secure: 'auto' } });

app.get('/', () => 'Welcome');

const ordersLimit = app.iplock.limit({ limit: Number(process.env.ORDERS_LIMIT ?? 3), window: '1m' });
app.get('/orders/:id', { onRequest: ordersLimit }, (request) => ({ id: request.params.id }));

app.post('/login', async (request, reply) => {
  const { username, password } = request.body ?? {};
  const login = { account: username, password, needsCode: (user) => user.hasSecondFactor };
  const user = await app.iplock.login(request, login, () => checkPassword(username, password));
  if (user?.hasSecondFactor) {
    request.session.awaitsCode = user.name;
    return reply.code(202).send();
  }
  return reply.code(user ? 200 : 401).send();
});

app.post('/code', async (request, reply) => {
  const account = request.session.awaitsCode;
  const isRight = account && (await app.iplock.code(request, { account }, () => checkCode(request.body?.code)));
  return reply.code(isRight ? 200 : 401).send();
});

app.post('/reset', async (request, reply) => {
  if (!checkResetToken(request.body?.token)) {
    return reply.code(401).send();
  }
  await app.iplock.reset(request, { account: request.body.username });
  return reply.send();
});

await app.listen({ port: Number(process.env.PORT ?? 3000), host: '127.0.0.1' });
