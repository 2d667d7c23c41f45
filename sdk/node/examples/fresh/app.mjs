import express from 'express';
import { iplock } from 'iplock/express'; // added

const app = express();
const guard = iplock(); // added
app.use(guard.middleware); // added

function checkPassword(username, password) {
  return /^user\d+$/.test(username) && password === 'correct horse';
}

app.post('/login', express.urlencoded(), async (req, res) => {
  const { username, password } = req.body ?? {};
  const user = await guard.login(req, { account: username, password }, () => checkPassword(username, password)); // wrapped
  res.sendStatus(user ? 200 : 401);
});

app.use(guard.errorHandler); // added

app.listen(process.env.PORT ?? 3000, '127.0.0.1');
