import assert from 'node:assert/strict';
import { test } from 'node:test';
import { networkOf } from '../dist/network.js';
import { sceneName } from '../dist/scene-name.js';

test('a network has one name, however its addresses are written', () => {
  const networks = {
    '192.0.2.1': ['192.0.2.1', '::ffff:192.0.2.1', '::FFFF:c000:201'],
    '2001:db8:0:0': ['2001:db8::1', '2001:DB8:0:0:1:2:3:4', '2001:0db8::'],
    '2001:db8:0:1': ['2001:db8::1:2:3:4:5'],
    'fe80:0:0:0': ['fe80::1%eth0'],
  };
  for (const [network, addresses] of Object.entries(networks)) {
    addresses.forEach((address) => assert.equal(networkOf(address), network));
  }
});

test('long and odd routes get valid names of their own', () => {
  const long = `GET /${'a'.repeat(80)}`;
  const names = [`${long}/x`, `${long}/y`, 'GET /a/b', 'GET /a_b', 'GET /a/b/*', 'GET /é', 'GET /ü'].map(sceneName);
  assert.equal(new Set(names).size, names.length);
  names.forEach((name) => assert.match(name, /^[\w-]{1,64}$/));
});
