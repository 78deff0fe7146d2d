import type { Logger } from 'pino';
import { CoslateError, ERRORS } from '../../shared/base/errors.js';

/** Gives the error that a client may see, and logs those that are the server's own trouble. */
export function reportable(error: unknown, logger: Logger): CoslateError {
  if (!(error instanceof CoslateError)) {
    logger.error({ err: error }, 'unexpected error');
    return new CoslateError('internal', 'The server met an unexpected error. Its log has the details.');
  }
  if (ERRORS[error.code].status >= 500 && error.code !== 'unavailable') logger.error({ err: error }, error.code);
  return error;
}
