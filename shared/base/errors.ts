import type { Json } from './json-types.js';
import type { RootKind } from './roots.js';

/** Every error code, with its HTTP status and whether the same request may succeed later. */
export const ERRORS = {
  invalid_input: { status: 400, retryable: false },
  malformed: { status: 400, retryable: false },
  unauthorized: { status: 401, retryable: false },
  forbidden: { status: 403, retryable: false },
  not_found: { status: 404, retryable: false },
  wrong_method: { status: 405, retryable: false },
  unsupported_type: { status: 415, retryable: false },
  already_exists: { status: 409, retryable: false },
  conflict: { status: 409, retryable: false },
  no_match: { status: 409, retryable: false },
  ambiguous_match: { status: 409, retryable: false },
  invalid_transition: { status: 409, retryable: false },
  claim_lost: { status: 409, retryable: false },
  stale: { status: 409, retryable: false },
  changed: { status: 412, retryable: false },
  id_reused: { status: 422, retryable: false },
  invalid_data: { status: 422, retryable: false },
  too_large: { status: 413, retryable: false },
  unsupported: { status: 400, retryable: false },
  closed: { status: 400, retryable: false },
  aborted: { status: 400, retryable: false },
  listener_failed: { status: 500, retryable: false },
  damaged: { status: 500, retryable: false },
  internal: { status: 500, retryable: false },
  in_use: { status: 503, retryable: false },
  storage_failed: { status: 503, retryable: true },
  unavailable: { status: 503, retryable: true },
} as const;

/** What kind of failure a `CoslateError` is. Codes are stable, whereas messages may be reworded. */
export type ErrorCode = keyof typeof ERRORS;

/** A write that a replica applied and the server does not hold, in enough detail to make it again. */
export interface UnsavedWrite {
  /** The name of the partition that it was made in. */
  readonly partition: string;
  /** The kind of handle, or `doc` for an edit made on the Y.Doc itself, such as typing in an editor. */
  readonly kind: RootKind;
  /** The handle's name. */
  readonly name: string;
  /** What was done, such as `set`, `push` or `append`. */
  readonly action: string;
  /** For a map, the key. */
  readonly key?: string;
  /** What was written: the value, the amount, the items or the inserted text. */
  readonly content?: Json;
}

/** An error as it crosses the wire. */
export interface ErrorJson {
  /** What kind of failure it is. */
  readonly code: ErrorCode;
  /** The cause, and what to do about it. */
  readonly message: string;
  /** Facts for a program to act on. */
  readonly details?: Json | undefined;
}

/**
 * Every error that Coslate throws. The message gives the cause and what to do about it, and a program tests `code`.
 * @example
 * await notes.replace('teh', 'the').catch((error) => {
 *   if (!(error instanceof CoslateError && error.code === 'no_match')) throw error;
 * });
 */
export class CoslateError extends Error {
  /** Tells it from other errors where `instanceof` cannot, as with two copies of this package. */
  override readonly name = 'CoslateError';
  /** What kind of failure it is, such as `not_found` or `conflict`. */
  readonly code: ErrorCode;
  /** Whether the same request may succeed later. */
  readonly retryable: boolean;
  /** Facts for a program to act on, such as a machine's present state. */
  readonly details: Json | undefined;
  /** The writes that this replica had applied and the server did not store, oldest first. Usually there are none. */
  readonly unsaved: readonly UnsavedWrite[];

  constructor(
    code: ErrorCode,
    message: string,
    options: { details?: Json | undefined; unsaved?: readonly UnsavedWrite[]; cause?: unknown } = {},
  ) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    // A newer server may send a code that this release does not know.
    this.retryable = ERRORS[code]?.retryable ?? false;
    this.details = options.details;
    this.unsaved = options.unsaved ?? [];
  }

  /** The code, message and details, as the server sends them. */
  toJSON(): ErrorJson {
    return { code: this.code, message: this.message, details: this.details };
  }

  /** @internal */
  static from({ code, message, details }: ErrorJson, unsaved: readonly UnsavedWrite[] = []): CoslateError {
    return new CoslateError(code, message, { details, unsaved });
  }
}

/** How long a rate limit asks its caller to wait. Other errors do not say. */
export function retryAfterMsOf({ details }: CoslateError): number | undefined {
  const asked = typeof details === 'object' && details !== null && 'retryAfterMs' in details && details.retryAfterMs;
  return typeof asked === 'number' ? asked : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system's or a driver's error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}

/** Quotes a user's text for a message: on one line, and cut short when long. */
export function quote(given: string, maxLength = 80): string {
  // A caller without types may pass an object, whose content must not be printed.
  const text = String(given);
  return JSON.stringify(text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text);
}

/** Refuses what a later release wrote. Call it before anything there is changed. */
export function assertKnownFormat(what: string, found: number, known: number): void {
  if (found <= known) return;
  throw new CoslateError(
    'invalid_data',
    `${what} has format ${found}, and this release reads up to ${known}. Upgrade Coslate.`,
  );
}

/** For a promise's `catch`: turns an error with this code into undefined, and throws any other. */
export function ignoring(code: ErrorCode): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof CoslateError && error.code === code)) throw error;
  };
}
