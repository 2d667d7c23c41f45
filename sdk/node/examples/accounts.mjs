// Stands in for a database of users. A real one keeps hashes of the passwords.

const names = new Set(['careful', ...Array.from({ length: 20 }, (_, i) => `user${i + 1}`)]);

/** Returns the user if the password is right. */
export async function checkPassword(name, password) {
  if (name === 'broken') {
    throw new Error('the database is down');
  }
  if (!names.has(name) || password !== 'correct horse') {
    return undefined;
  }
  return { name, hasSecondFactor: name === 'careful' };
}

export function checkCode(code) {
  return code === '123456';
}

/** The token stands for a link sent by mail. */
export function checkResetToken(token) {
  return token === 'demo';
}
