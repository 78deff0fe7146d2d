import type { Json } from '../state/json.js';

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
  closed: { status: 400, retryable: false },
  aborted: { status: 400, retryable: false },
  listener_failed: { status: 500, retryable: false },
  damaged: { status: 500, retryable: false },
  internal: { status: 500, retryable: false },
  in_use: { status: 503, retryable: false },
  storage_failed: { status: 503, retryable: true },
  unavailable: { status: 503, retryable: true },
} as const;

export type ErrorCode = keyof typeof ERRORS;

/** A merging write that the server does not hold, in enough detail to make it again. */
export interface UnsavedWrite {
  readonly partition: string;
  /** `doc` is an edit made on the Y.Doc itself, such as typing in an editor; its content is the inserted text. */
  readonly kind: 'value' | 'counter' | 'list' | 'map' | 'text' | 'doc';
  readonly name: string;
  readonly action: string;
  readonly key?: string;
  readonly content?: Json;
}

/** An error as it crosses the wire. */
export interface ErrorJson {
  readonly code: ErrorCode;
  readonly message: string;
  readonly details?: Json | undefined;
}

export class CoslateError extends Error {
  override readonly name = 'CoslateError';
  readonly code: ErrorCode;
  /** Whether the same request may succeed later. */
  readonly retryable: boolean;
  /** Facts for a program to act on, such as a machine's present state. */
  readonly details: Json | undefined;
  /** The merging writes that were not stored, oldest first. */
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

  toJSON(): ErrorJson {
    return { code: this.code, message: this.message, details: this.details };
  }

  /** @internal */
  static from({ code, message, details }: ErrorJson, unsaved: readonly UnsavedWrite[] = []): CoslateError {
    return new CoslateError(code, message, { details, unsaved });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system's or a driver's error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}

/** Quotes a user's text for a message: on one line, and cut short when long. */
export function quote(text: string, maxLength = 80): string {
  return JSON.stringify(text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text);
}
