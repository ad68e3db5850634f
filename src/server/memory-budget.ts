/** The bytes of a `MemoryBudget` that one request holds. */
export interface Reservation {
  /**
   * Sets the reserved size without waiting. If `bytes` exceeds the available capacity, queued requests wait
   * longer.
   */
  resize(bytes: number): void;
  /** Returns the bytes to the budget. Idempotent. */
  release(): void;
}

/** A FIFO queue of requests that shares a `MemoryBudget` with other flows, as in API Priority and Fairness. */
export interface BudgetFlow {
  /** Returns `undefined` if the request would have to wait. */
  tryReserve(bytes: number): Reservation | undefined;
  /** Resolves to `undefined` if the request is still queued at `deadline` (`performance.now()` clock). */
  reserve(bytes: number, deadline: number): Promise<Reservation | undefined>;
}

interface FlowState {
  reservedBytes: number;
  waiters: Set<() => void>;
}

/**
 * Limits the memory of concurrent requests to `capacityBytes` plus one reservation. A flow is granted
 * a reservation only while it holds fewer bytes than are available, so a burst on one flow cannot
 * starve the other flows.
 */
export class MemoryBudget {
  #availableBytes: number;
  readonly #flowsWithWaiters = new Set<FlowState>();

  constructor(capacityBytes: number) {
    this.#availableBytes = capacityBytes;
  }

  createFlow(): BudgetFlow {
    const flow: FlowState = { reservedBytes: 0, waiters: new Set() };
    return {
      tryReserve: (bytes) =>
        flow.waiters.size === 0 && flow.reservedBytes < this.#availableBytes
          ? this.#createReservation(flow, bytes)
          : undefined,
      reserve: (bytes, deadline) => this.#enqueueWaiter(flow, bytes, deadline),
    };
  }

  #enqueueWaiter(flow: FlowState, bytes: number, deadline: number): Promise<Reservation | undefined> {
    return new Promise((resolve) => {
      const dequeueWaiter = (reservation?: Reservation) => {
        clearTimeout(deadlineTimer);
        flow.waiters.delete(grantReservation);
        if (flow.waiters.size === 0) this.#flowsWithWaiters.delete(flow);
        resolve(reservation);
      };
      const grantReservation = () => dequeueWaiter(this.#createReservation(flow, bytes));
      const deadlineTimer = setTimeout(dequeueWaiter, Math.max(0, deadline - performance.now()));
      flow.waiters.add(grantReservation);
      this.#flowsWithWaiters.add(flow);
      this.#dispatchWaiters();
    });
  }

  #createReservation(flow: FlowState, initialBytes: number): Reservation {
    let currentBytes = 0;
    const resize = (requestedBytes: number) => {
      const deltaBytes = requestedBytes - currentBytes;
      currentBytes = requestedBytes;
      flow.reservedBytes += deltaBytes;
      this.#availableBytes -= deltaBytes;
      if (deltaBytes < 0) this.#dispatchWaiters();
    };
    resize(initialBytes);
    return { resize, release: () => resize(0) };
  }

  /** Grants queued reservations, starting with the flow that has the lowest `reservedBytes`. */
  #dispatchWaiters(): void {
    while (this.#flowsWithWaiters.size > 0) {
      let nextFlow: FlowState | undefined;
      for (const flow of this.#flowsWithWaiters) {
        if (flow.reservedBytes < (nextFlow?.reservedBytes ?? this.#availableBytes)) nextFlow = flow;
      }
      const [grantReservation] = nextFlow?.waiters ?? [];
      if (!grantReservation) return;
      grantReservation();
    }
  }
}
