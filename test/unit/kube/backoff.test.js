import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ApiError } from '../../../src/kube/api-error.ts';
import { Backoff } from '../../../src/kube/backoff.ts';

test('increases the delay up to the maximum, adds jitter, and honors Retry-After', () => {
  const backoff = new Backoff(1000);
  const delaysMs = Array.from({ length: 2000 }, () => backoff.getNextDelayMs(new Error('unavailable')));
  assert.ok(delaysMs[0] <= 50);
  assert.ok(delaysMs.slice(5).every((delayMs) => delayMs >= 500 && delayMs <= 1000));
  assert.ok(new Set(delaysMs).size > 1000);
  assert.ok(backoff.getNextDelayMs(new ApiError({ code: 429 }, 7)) >= 7000);
});
