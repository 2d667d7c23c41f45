import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { iplock } from 'iplock/express';
import { FakeDaemon } from 'iplock/testing';

/** Stops time. The function that it returns moves it on, and lets what was waiting run. */
export function fakeClock(t) {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  t.mock.method(performance, 'now', () => Date.now());
  return async (milliseconds, step = 50) => {
    await setImmediate();
    for (let left = milliseconds; left > 0; left -= step) {
      t.mock.timers.tick(Math.min(step, left));
      await setImmediate();
    }
  };
}

/** A fake daemon that `intercept` can answer or fail for, and that keeps the log. */
export class TestDaemon extends FakeDaemon {
  intercept = () => undefined;
  sent = [];
  log = [];
  options = {
    transport: this,
    secret: 'secret',
    logger: { info: (line) => this.log.push(line), warn: (line) => this.log.push(line) },
  };

  async send(call) {
    this.sent.push({ ...call, at: Date.now() });
    return this.intercept(call) ?? super.send(call);
  }

  sentTo(path) {
    return this.sent.filter((call) => call.path === path);
  }

  bodiesOf(path) {
    return this.sentTo(path).map((call) => call.body);
  }

  fail(path, error) {
    this.intercept = (call) => (call.path === path ? Promise.reject(error) : undefined);
  }

  mend() {
    this.intercept = () => undefined;
  }
}

/** A guard that needs no server. */
export function guarded(options) {
  const daemon = new TestDaemon();
  return { daemon, guard: iplock({ ...daemon.options, ...options }) };
}

/** As much of a request of Express as a login reads. */
export function requestFrom(ip = '203.0.113.7') {
  return { ip, socket: { remoteAddress: ip }, headers: {}, method: 'POST', originalUrl: '/login', res: {} };
}

/** Listens on loopback until the test ends, and returns the URL. */
export async function listen(t, server) {
  server.listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
