import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { test } from 'node:test';
import express from 'express';
import passport from 'passport';
import { Strategy as LocalStrategy } from 'passport-local';
import { checkPassword } from '../examples/accounts.mjs';
import { guarded, listen } from './helpers.mjs';

test("Passport's local strategy is guarded as the README shows", async (t) => {
  const { guard, daemon } = guarded();
  passport.use(
    new LocalStrategy({ passReqToCallback: true }, (req, username, password, done) => {
      guard
        .login(req, { account: username, password }, () => checkPassword(username, password))
        .then((user) => done(null, user), done);
    }),
  );
  const app = express().set('env', 'test'); // or else Express prints the broken check's error
  app.post('/login', express.urlencoded(), passport.authenticate('local', { session: false }), (req, res) => res.end());
  app.use(guard.errorHandler);
  const url = await listen(t, createServer(app));
  daemon.refuse({ account: 'user2' });

  for (const [username, password, status, outcome] of [
    ['user1', 'correct horse', 200, 'success'],
    ['user1', 'wrong', 401, 'failure'],
    ['user2', 'correct horse', 429, 'refused'],
    ['broken', 'wrong', 500, 'cancel'],
  ]) {
    const response = await fetch(`${url}/login`, { method: 'POST', body: new URLSearchParams({ username, password }) });
    assert.equal(response.status, status);
    assert.deepEqual(daemon.attempts.at(-1), { scene: 'login', account: username, outcome });
  }
});
