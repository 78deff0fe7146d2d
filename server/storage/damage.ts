import { CoslateError } from '../../shared/protocol/errors.js';

const REMEDY = 'Run "coslate check", and restore it from a backup or a snapshot.';

/** The stream's name may be private, so only the cause, which goes to the server's log, holds it. */
export function damagedBytes(workspace: string, stream: string, revision: number): CoslateError {
  return new CoslateError(
    'damaged',
    `The stored data of workspace "${workspace}" is damaged at revision ${revision}. ${REMEDY}`,
    { cause: new Error(`the checksum of ${stream} at revision ${revision} does not match`) },
  );
}

/** With no stream, the commit itself is gone. */
export function missingRow(workspace: string, revision: number, stream?: string): CoslateError {
  return new CoslateError(
    'damaged',
    `The stored data of workspace "${workspace}" lacks part of revision ${revision}. ${REMEDY}`,
    { cause: new Error(`${stream ?? 'the commit'} at revision ${revision} is missing`) },
  );
}

export function missingLog(workspace: string): CoslateError {
  return new CoslateError('damaged', `The log of workspace "${workspace}" is missing. ${REMEDY}`);
}
