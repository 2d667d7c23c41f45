// @ts-check
/* exported pbkdf2 */

/**
 * Returns 32 bytes of PBKDF2 with SHA-256, for a password and a salt of under 52 bytes.
 * @typedef {(password: Uint8Array<ArrayBuffer>, salt: Uint8Array<ArrayBuffer>, rounds: number) => Promise<Uint8Array>} PBKDF2
 */

// Over plain HTTP a browser hides crypto.subtle, so the page has to hash by itself.
const pbkdf2 = crypto.subtle ? builtInPBKDF2 : ownPBKDF2();

/** @type {PBKDF2} */
async function builtInPBKDF2(password, salt, rounds) {
  const key = await crypto.subtle.importKey('raw', password, 'PBKDF2', false, ['deriveBits']);
  const bits = await crypto.subtle.deriveBits({ name: 'PBKDF2', hash: 'SHA-256', salt, iterations: rounds }, key, 256);
  return new Uint8Array(bits);
}

/** The short names are those of FIPS 180-4. @returns {PBKDF2} */
function ownPBKDF2() {
  // SHA-256's constants are the fractions of the roots of the first primes.
  /** @type {number[]} */
  const primes = [];
  for (let n = 2; primes.length < 64; n++) {
    if (primes.every((prime) => n % prime)) primes.push(n);
  }
  /** @param {number} x */
  const fraction = (x) => (x % 1) * 2 ** 32;
  const initial = Int32Array.from(primes.slice(0, 8).map(Math.sqrt), fraction);
  const k = Int32Array.from(primes.map(Math.cbrt), fraction);
  const w = new Int32Array(64);

  /** @param {number} x @param {number} n */
  const turn = (x, n) => (x >>> n) | (x << (32 - n));

  /** Hashes the block in w onto a state, and leaves the new state at the start of w. @param {Int32Array} state */
  function compress(state) {
    // Destructuring would take an iterator, in the loop where the visitor's time goes.
    let a = state[0];
    let b = state[1];
    let c = state[2];
    let d = state[3];
    let e = state[4];
    let f = state[5];
    let g = state[6];
    let h = state[7];
    for (let i = 0; i < 64; i++) {
      if (i >= 16) {
        const x = w[i - 15];
        const y = w[i - 2];
        w[i] = w[i - 16] + (turn(x, 7) ^ turn(x, 18) ^ (x >>> 3)) + w[i - 7] + (turn(y, 17) ^ turn(y, 19) ^ (y >>> 10));
      }
      const t1 = (h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + k[i] + w[i]) | 0;
      const t2 = ((turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c))) | 0;
      h = g;
      g = f;
      f = e;
      e = (d + t1) | 0;
      d = c;
      c = b;
      b = a;
      a = (t1 + t2) | 0;
    }
    w[0] = a;
    w[1] = b;
    w[2] = c;
    w[3] = d;
    w[4] = e;
    w[5] = f;
    w[6] = g;
    w[7] = h;
    for (let i = 0; i < 8; i++) w[i] += state[i];
  }

  /** Fills the block in w. @param {ArrayLike<number>} data @param {number} mask */
  function load(data, mask) {
    for (let i = 0; i < 64; i++) w[i >> 2] = (w[i >> 2] << 8) | (data[i] ^ mask);
  }

  /** Returns the state after HMAC's padded key. @param {Uint8Array} password @param {number} mask */
  function keyed(password, mask) {
    load(password, mask);
    compress(initial);
    return w.slice(0, 8);
  }

  /** Pads the digest at the start of w, and hashes it. @param {Int32Array} state */
  function hashDigest(state) {
    w[8] = 1 << 31;
    for (let i = 9; i < 15; i++) w[i] = 0;
    w[15] = (64 + 32) * 8;
    compress(state);
  }

  return async (password, salt, rounds) => {
    await new Promise((resume) => setTimeout(resume)); // or the page would freeze
    const inner = keyed(password, 0x36);
    const outer = keyed(password, 0x5c);
    const sum = new Int32Array(8);
    load([...salt, 0, 0, 0, 1, 0x80], 0);
    w[15] = (64 + salt.length + 4) * 8;
    compress(inner);
    for (let round = 1; round <= rounds; round++) {
      if (round > 1) hashDigest(inner);
      hashDigest(outer);
      for (let i = 0; i < 8; i++) sum[i] ^= w[i];
    }
    return Uint8Array.from({ length: 32 }, (_, i) => sum[i >> 2] >>> (24 - 8 * (i & 3)));
  };
}
