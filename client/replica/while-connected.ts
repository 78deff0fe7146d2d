import type { Session } from './session.js';

/**
 * Makes a request that must never keep `close` or a caller waiting for the server to return. Gives undefined if the
 * replica is offline or goes offline, or if `signal` aborts.
 */
export async function whileConnected<T>(
  session: Session,
  request: (signal: AbortSignal) => Promise<T>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  if (session.status !== 'connected' || signal?.aborted) return undefined;
  const wait = new AbortController();
  const giveUp = (): void => wait.abort();
  const stop = session.events.on('status', giveUp);
  signal?.addEventListener('abort', giveUp);
  try {
    return await request(wait.signal);
  } catch (error) {
    if (wait.signal.aborted) return undefined;
    throw error;
  } finally {
    stop();
    signal?.removeEventListener('abort', giveUp);
  }
}
