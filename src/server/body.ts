import type { IncomingMessage } from 'node:http';
import type { BudgetFlow, Reservation } from './memory-budget.ts';

export const MAX_BODY_BYTES = 8 * 1024 * 1024;
/** Node buffers this many bytes of every request, so a body up to this size needs no reservation. */
export const MAX_SMALL_BODY_BYTES = 64 * 1024;

export type TruncationReason = 'tooLarge' | 'noCapacity';

export interface RequestBody {
  bytes: Buffer;
  /** If set, `bytes` is only a prefix of the body. */
  truncationReason?: TruncationReason;
  /** The memory reserved for a body above `MAX_SMALL_BODY_BYTES`. The consumer releases it after decoding. */
  reservation?: Reservation;
}

/** Returns the body if it is complete and at most `MAX_SMALL_BODY_BYTES` long, otherwise `undefined`. */
export function readBufferedBody(request: IncomingMessage): RequestBody | undefined {
  const bufferedBytes = request.readableLength;
  return request.complete && bufferedBytes > 0 && bufferedBytes <= MAX_SMALL_BODY_BYTES
    ? { bytes: request.read(bufferedBytes) as Buffer }
    : undefined;
}

/**
 * Reads the body of `request` to the end, even if the bytes are discarded, because the API server
 * treats an early close as a failed call. Memory is reserved in `flow` only after `MAX_SMALL_BODY_BYTES`
 * have arrived, so a Content-Length header alone reserves nothing. `onBody` is not called if the
 * connection is lost.
 */
export function readStreamedBody(
  request: IncomingMessage,
  { flow, reservationDeadline }: { flow: BudgetFlow; reservationDeadline: number },
  onBody: (body: RequestBody) => void,
): void {
  const contentLength = Number(request.headers['content-length'] ?? MAX_BODY_BYTES);
  const chunks: Buffer[] = [];
  let receivedBytes = 0;
  let reservationPromise: Promise<Reservation | undefined> | undefined;
  let reservation: Reservation | undefined;

  function getTruncationReason(): TruncationReason | undefined {
    if (receivedBytes > MAX_BODY_BYTES) return 'tooLarge';
    return reservation ? undefined : 'noCapacity';
  }

  request.on('data', (chunk: Buffer) => {
    receivedBytes += chunk.length;
    if (reservationPromise) {
      if (!getTruncationReason()) chunks.push(chunk);
      return;
    }
    chunks.push(chunk);
    if (receivedBytes <= MAX_SMALL_BODY_BYTES) return;

    request.pause();
    reservationPromise =
      contentLength > MAX_BODY_BYTES
        ? Promise.resolve(undefined)
        : flow.reserve(contentLength, reservationDeadline);
    void reservationPromise.then((grantedReservation) => {
      reservation = grantedReservation;
      request.resume();
    });
  });
  request.on('end', () => {
    if (!reservationPromise) return onBody({ bytes: Buffer.concat(chunks) });
    void reservationPromise.then(() => {
      const truncationReason = getTruncationReason();
      // `splice` empties `chunks`, so the chunks can be garbage-collected while the request is evaluated.
      const bytes = Buffer.concat(chunks.splice(0), truncationReason ? MAX_SMALL_BODY_BYTES : undefined);
      onBody({ bytes, truncationReason, reservation });
    });
  });
  request.on('close', () => {
    if (request.readableEnded) return;
    void reservationPromise?.then((grantedReservation) => grantedReservation?.release());
  });
}
