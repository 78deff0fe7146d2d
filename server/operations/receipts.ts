import { CoslateError, quote } from '../../shared/protocol/errors.js';
import type { Answer, Request } from '../../shared/protocol/messages.js';
import type { Operation } from '../../shared/protocol/operations/operation.js';
import { canonicalJson } from '../../shared/state/json.js';
import type { Receipt } from '../storage/store.js';
import { sha256 } from '../workspace/tokens.js';

/** How long an operation's id is remembered. Guarantee: at least a week. */
export const RECEIPT_TTL_MS = 8 * 24 * 3600 * 1000;

const hashOf = ({ name, input }: Request): string => sha256(canonicalJson([name, input ?? {}]));

/** The id under which a request is done once, if it needs one. */
export const receiptId = (operation: Operation, request: Request): string | undefined =>
  operation.effect === 'write' ? request.id : undefined;

export function newReceipt(
  operation: Operation,
  request: Request,
  answer: Answer,
  about: Omit<Receipt, 'inputHash' | 'answer'>,
): Receipt {
  const text = JSON.stringify(answer, (key, value: unknown) =>
    operation.mintsTokens && key === 'token' ? null : value,
  );
  return { ...about, inputHash: hashOf(request), answer: text };
}

/** Gives a receipt's answer again, unless it is about a partition that the caller has since lost. */
export function replay(receipt: Receipt, request: Request, canRead: (partition: string) => boolean): Answer {
  if (receipt.inputHash !== hashOf(request)) {
    throw new CoslateError(
      'id_reused',
      `The id ${quote(receipt.id)} was already used for another request. Give each request its own id.`,
    );
  }
  if (receipt.answer === null || !receipt.streams.every(canRead)) {
    throw new CoslateError(
      'not_found',
      'This request was answered before, about a partition that you can no longer read.',
    );
  }
  return JSON.parse(receipt.answer);
}
