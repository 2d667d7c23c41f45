import { randomUUID } from 'node:crypto';
import express from 'express';
import session from 'express-session';
import { iplock } from 'iplock/express';
import { checkCode, checkPassword, checkResetToken } from '../accounts.mjs';

const app = express();
const guard = iplock();
const form = express.urlencoded();
const sessions = session({ secret: randomUUID(), resave: false, saveUninitialized: false });

app.use(guard.middleware);

app.get('/', (req, res) => res.send('Welcome'));

const ordersLimit = guard.limit({ limit: Number(process.env.ORDERS_LIMIT ?? 3), window: '1m' });
app.get('/orders/:id', ordersLimit, (req, res) => res.json({ id: req.params.id }));

app.post('/login', form, sessions, async (req, res) => {
  const { username, password } = req.body ?? {};
  const login = { account: username, password, needsCode: (user) => user.hasSecondFactor };
  const user = await guard.login(req, login, () => checkPassword(username, password));
  if (user?.hasSecondFactor) {
    req.session.awaitsCode = user.name;
    return res.sendStatus(202);
  }
  res.sendStatus(user ? 200 : 401);
});

app.post('/code', form, sessions, async (req, res) => {
  const account = req.session.awaitsCode;
  const isRight = account && (await guard.code(req, { account }, () => checkCode(req.body?.code)));
  res.sendStatus(isRight ? 200 : 401);
});

app.post('/reset', form, async (req, res) => {
  if (!checkResetToken(req.body?.token)) {
    return res.sendStatus(401);
  }
  await guard.reset(req, { account: req.body.username });
  res.sendStatus(200);
});

app.use(guard.errorHandler);

app.listen(process.env.PORT ?? 3000, '127.0.0.1');
