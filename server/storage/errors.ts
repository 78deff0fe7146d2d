import { CoslateError } from '../../shared/base/errors.js';

export const nameTaken = (name: string): CoslateError =>
  new CoslateError('already_exists', `There is already a workspace "${name}". Choose another name.`);

export const workspaceDeleted = (name: string): CoslateError =>
  new CoslateError('not_found', `The workspace "${name}" was deleted.`);

export const cannotPrune = (start: number): CoslateError =>
  new CoslateError('storage_failed', `Cannot prune up to revision ${start}, which is not in the log.`);

const REMEDY = 'Run "coslate check", and restore it from a backup or a snapshot.';

/** A stream's name may be private, so only the cause, which goes to the server's log, holds it. */
const damaged = (workspace: string, how: string, cause: string): CoslateError =>
  new CoslateError('damaged', `The stored data of workspace "${workspace}" ${how}. ${REMEDY}`, {
    cause: new Error(cause),
  });

export function damagedBytes(workspace: string, stream: string, revision: number): CoslateError {
  const cause = `the checksum of ${stream} at revision ${revision} does not match`;
  return damaged(workspace, `is damaged at revision ${revision}`, cause);
}

/** With no stream, the commit itself is gone. */
export const missingRow = (workspace: string, revision: number, stream = 'the commit'): CoslateError =>
  damaged(workspace, `lacks part of revision ${revision}`, `${stream} at revision ${revision} is missing`);

export const missingLog = (workspace: string): CoslateError =>
  new CoslateError('damaged', `The log of workspace "${workspace}" is missing. ${REMEDY}`);

export const damagedBlob = (workspace: string, hash: string): CoslateError =>
  damaged(workspace, 'holds a damaged file', `a part of the file ${hash} is missing, or does not match its checksum`);

export const blobGone = (): CoslateError =>
  new CoslateError('not_found', "A file's bytes were erased while they were being read. List the documents again.");
