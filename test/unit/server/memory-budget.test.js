import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { MemoryBudget } from '../../../src/server/memory-budget.ts';

const getFutureDeadline = () => performance.now() + 60_000;

test('leaves capacity for an idle flow during a burst on a different flow', () => {
  const budget = new MemoryBudget(100);
  const busyFlow = budget.createFlow();
  const idleFlow = budget.createFlow();
  const reservations = Array.from({ length: 100 }, () => busyFlow.tryReserve(10));
  assert.equal(reservations.filter(Boolean).length, 5);
  assert.ok(idleFlow.tryReserve(10));
});

test('reserve resolves after a release, or to undefined at the deadline', async () => {
  const flow = new MemoryBudget(10).createFlow();
  const reservation = flow.tryReserve(10);
  assert.equal(await flow.reserve(1, 0), undefined);
  const pendingReservation = flow.reserve(1, getFutureDeadline());
  reservation.release();
  assert.ok(await pendingReservation);
});

test('grants every request and exceeds the capacity by at most one reservation', () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fc.nat(2), fc.integer({ min: 1, max: 60 }))), async (requests) => {
      const budget = new MemoryBudget(100);
      const flows = Array.from({ length: 3 }, () => budget.createFlow());
      let reservedBytes = 0;
      const runRequest = async ([flowIndex, bytes]) => {
        const reservation = await flows[flowIndex].reserve(bytes, getFutureDeadline());
        reservedBytes += bytes;
        assert.ok(reservedBytes < 100 + 60);
        await Promise.resolve();
        reservedBytes -= bytes;
        // The second call checks that `release` is idempotent.
        reservation.release();
        reservation.release();
      };
      await Promise.all(requests.map(runRequest));
      assert.ok(flows[0].tryReserve(49));
      assert.ok(flows[0].tryReserve(1));
      assert.equal(flows[0].tryReserve(1), undefined);
    }),
    { seed: 1 },
  ));
