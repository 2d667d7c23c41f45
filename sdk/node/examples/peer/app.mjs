// The Express example with rate-limiter-flexible in place of iplock, for the benchmark.
import { randomUUID } from 'node:crypto';
import express from 'express';
import session from 'express-session';
import { Redis } from 'ioredis';
import { RateLimiterRedis, RateLimiterRes } from 'rate-limiter-flexible';
import { checkCode, checkPassword, checkResetToken } from '../accounts.mjs';

const app = express();
const form = express.urlencoded();
const sessions = session({ secret: randomUUID(), resave: false, saveUninitialized: false });
const storeClient = new Redis(process.env.REDIS_URL);
const ordersPerMinute = Number(process.env.ORDERS_LIMIT ?? 3);
const orders = new RateLimiterRedis({ storeClient, keyPrefix: 'orders', points: ordersPerMinute, duration: 60 });
const logins = new RateLimiterRedis({ storeClient, keyPrefix: 'logins', points: 5, duration: 900 });
const codes = new RateLimiterRedis({ storeClient, keyPrefix: 'codes', points: 5, duration: 900 });

async function limitOrders(req, res, next) {
  const quota = await orders.consume(req.ip);
  res.set({
    'X-RateLimit-Limit': ordersPerMinute,
    'X-RateLimit-Remaining': quota.remainingPoints,
    'X-RateLimit-Reset': Math.ceil(quota.msBeforeNext / 1000),
  });
  next();
}

async function attempt(limiter, account, check) {
  await limiter.consume(account);
  const result = await check();
  if (result) {
    await limiter.delete(account);
  }
  return result;
}

app.get('/', (req, res) => res.send('Welcome'));

app.get('/orders/:id', limitOrders, (req, res) => res.json({ id: req.params.id }));

app.post('/login', form, sessions, async (req, res) => {
  const { username, password } = req.body ?? {};
  const user = await attempt(logins, username, () => checkPassword(username, password));
  if (user?.hasSecondFactor) {
    req.session.awaitsCode = user.name;
    return res.sendStatus(202);
  }
  res.sendStatus(user ? 200 : 401);
});

app.post('/code', form, sessions, async (req, res) => {
  const account = req.session.awaitsCode;
  const isRight = account && (await attempt(codes, account, () => checkCode(req.body?.code)));
  res.sendStatus(isRight ? 200 : 401);
});

app.post('/reset', form, async (req, res) => {
  if (!checkResetToken(req.body?.token)) {
    return res.sendStatus(401);
  }
  await logins.delete(req.body.username);
  res.sendStatus(200);
});

app.use((error, req, res, next) => {
  if (!(error instanceof RateLimiterRes)) {
    return next(error);
  }
  res.set('Retry-After', Math.ceil(error.msBeforeNext / 1000));
  res.sendStatus(429);
});

app.listen(process.env.PORT ?? 3000, '127.0.0.1');
