// Calls to the admin API. Paths are relative, so the console works wherever it is mounted.

export const session = { name: '', role: '', onEnded() {} };

export const may = role => ['viewer', 'support', 'admin'].indexOf(session.role) >= ['viewer', 'support', 'admin'].indexOf(role);

let skew = 0;

// now is the daemon's time, so that countdowns are right on a machine whose clock is not.
export const now = () => Date.now() + skew;

async function call(path, options) {
  const response = await fetch('v1/' + path, { ...options, signal: AbortSignal.timeout(options && !path.startsWith('session') ? 60000 : 8000) }).catch(() => {
    throw new Error('The daemon does not answer.' + (options ? ' Whether it has acted is unknown.' : ''));
  });
  const offset = Date.parse(response.headers.get('Date')) - Date.now();
  skew = Math.abs(offset) > 3000 ? offset : 0;
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  if (response.status === 401 && !path.startsWith('session')) session.onEnded();
  throw Object.assign(new Error(body?.detail ?? `The daemon’s answer (${response.status}) cannot be read.`), body);
}

export const get = (path, query = {}) => call(path + '?' + new URLSearchParams(Object.entries(query).filter(([, value]) => value)));

export const post = (path, body = {}) => call(path, { method: 'POST', body: JSON.stringify(body) });
