import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ResponseQueue } from '../dist/response-queue.js';
import { fakeClock } from './helpers.mjs';

test('5,000 responses are sent in order, within 100 ms and 500 to a call, and the rest dropped', async (t) => {
  const advance = fakeClock(t);
  const batches = [];
  const metrics = { droppedResponses: 0 };
  const queue = new ResponseQueue({ responses: async (batch) => batches.push(batch) }, metrics);
  const responses = Array.from({ length: 5003 }, (_, i) => ({ path: `/${i}`, status: 404 }));
  responses.forEach((response) => queue.add(response));
  await advance(100);
  assert.equal(batches.length, 10);
  assert.deepEqual(batches.flat(), responses.slice(0, 5000));
  assert.equal(metrics.droppedResponses, 3);
});

test('a batch that fails is dropped, and the next is sent', async (t) => {
  const advance = fakeClock(t);
  const responses = t.mock.fn(() => Promise.reject(new Error('down')));
  const metrics = { droppedResponses: 0 };
  const queue = new ResponseQueue({ responses }, metrics);
  for (const status of [404, 403]) {
    queue.add({ status });
    await advance(100);
  }
  const batches = responses.mock.calls.map((call) => call.arguments[0]);
  assert.deepEqual(batches, [[{ status: 404 }], [{ status: 403 }]]);
  assert.equal(metrics.droppedResponses, 2);
});
