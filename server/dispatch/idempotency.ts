import { CoslateError, ERRORS, quote } from '../../shared/base/errors.js';
import { isShort, writeJson } from '../../shared/base/large-json.js';
import { ADMIN } from '../../shared/base/names.js';
import { offThread, type Work } from '../../shared/base/slices.js';
import type { Answer, Request } from '../../shared/protocol/messages.js';
import type { Operation } from '../../shared/protocol/operation.js';
import type { Caller } from '../engine/admission/access.js';
import type { Store, StoredAnswer } from '../storage/store.js';
import { hashRequest, hashRequestText } from './request-hash.js';

/** How long an operation's id is remembered. Guarantee: at least a week. */
export const ANSWER_TTL_MS = 8 * 24 * 3600 * 1000;

/** A refusal is an answer too, and a retry gets it again. The server's own trouble is not, nor is a caller's giving up. */
export const isRefusal = ({ code }: CoslateError): boolean => ERRORS[code].status < 500 && code !== 'aborted';

/** What tells a retry from another request under the same id. */
export function* hashOf({ name, input: given = {} }: Request, incidental?: string): Work<string> {
  const input = incidental
    ? Object.fromEntries(Object.entries(Object(given)).filter(([key]) => key !== incidental))
    : given;
  if (isShort(input)) return hashRequest(name, input);
  let text = '';
  yield* writeJson(input, (json) => {
    text += json;
  });
  return yield* offThread(text.length, hashRequestText, name, text);
}

/** Stored answers belong to one member, and not to a later one of the same name. */
export const keyOwner = ({ name, since }: Caller): string => `${name}@${since}`;

/** The id under which a request is done once, if it needs one. */
export const idempotencyKey = (operation: Operation, request: Request): string | undefined =>
  operation.effect === 'write' ? request.id : undefined;

export function toStoredAnswer(
  operation: Operation,
  answer: Answer,
  about: Omit<StoredAnswer, 'answer'>,
): StoredAnswer {
  const text = JSON.stringify(
    answer,
    operation.mintsTokens ? (key, value: unknown) => (key === 'token' || key === 'secret' ? null : value) : undefined,
  );
  return { ...about, answer: text };
}

/** Gives a stored answer again, unless it is about a partition that the caller has since lost. */
export function replay(stored: StoredAnswer, inputHash: string, canRead: (partition: string) => boolean): Answer {
  if (stored.inputHash !== inputHash) {
    throw new CoslateError(
      'id_reused',
      `The id ${quote(stored.id)} was already used for another request. Give each request its own id.`,
    );
  }
  if (stored.answer === null || !stored.streams.every(canRead)) {
    throw new CoslateError(
      'not_found',
      'This request was answered before, about a partition that you can no longer read.',
    );
  }
  return JSON.parse(stored.answer);
}

/**
 * Runs an operation on the set of workspaces, once for each idempotency key. `run` must store what `answerToStore` gives
 * together with its change.
 */
export async function answerOnce(
  store: Store,
  operation: Operation,
  key: Pick<StoredAnswer, 'id' | 'inputHash' | 'time'> | undefined,
  run: (answerToStore: (output: object) => StoredAnswer | undefined) => Promise<object>,
): Promise<Answer> {
  const toStore = (answer: Answer): StoredAnswer | undefined =>
    key && toStoredAnswer(operation, answer, { ...key, caller: ADMIN, streams: [] });
  const earlier = async (): Promise<Answer | undefined> => {
    const stored = key && (await store.storedAnswer(key.id));
    return stored && replay(stored, key.inputHash, () => true);
  };
  const decide = async (): Promise<Answer> => {
    let storedWithChange = false;
    let answer: Answer;
    try {
      const output = await run((output) => {
        storedWithChange = true;
        return toStore({ output });
      });
      answer = { output };
      if (storedWithChange) return answer;
    } catch (error) {
      if (!(error instanceof CoslateError && isRefusal(error))) throw error;
      answer = { error: error.toJSON() };
    }
    // A request that changed nothing must change nothing when it is retried, whatever has happened in between.
    const kept = toStore(answer);
    if (kept) await store.keep(kept);
    return answer;
  };
  try {
    return (await earlier()) ?? (await decide());
  } catch (error) {
    // The original and its retry may run at once. Only one can store its answer, and with it any change, so the other
    // fails, and then gives that answer.
    const answer = error instanceof CoslateError && error.code === 'storage_failed' && (await earlier());
    if (answer) return answer;
    throw error;
  }
}
