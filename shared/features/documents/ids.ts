// A text document's id is the name of its text, and needs no entry anywhere. The maps below are by id. Each fact has a
// map of its own, so that a late edit cannot undo a rename or a deletion.

export const PREFIX = '@documents/';
/** `true` for a text that is a document even while it is empty. */
export const CREATED = `${PREFIX}created`;
/** The path of a document that was renamed. */
export const PATHS = `${PREFIX}paths`;
/** A `Deletion`. The content stays where it is until a purge, so that the deletion can be undone. */
export const DELETED = `${PREFIX}deleted`;
/** The `StoredFile` of a binary document. */
export const FILES = `${PREFIX}files`;
export const FACT_MAPS = [CREATED, PATHS, DELETED, FILES] as const;
/** By path, not by id: the last few `Departure`s from it, oldest first. */
export const DEPARTURES = `${PREFIX}departures`;

/** No path has `//` in it, so no id with this ending is the first id of another path. */
const ENDING = /\/\/~(b?)[1-9]\d*$/;

/** The id of the nth document to be created at a path. Binary ones count apart, so they never hide a text. */
export const nthId = (path: string, nth: number, binary: boolean): string =>
  binary ? `${path}//~b${nth}` : nth === 1 ? path : `${path}//~${nth}`;

/** The path at which the document with this id was created. For a text that was named freely, it may be no valid one. */
export const firstPath = (id: string): string => id.replace(ENDING, '');

export const isBinaryId = (id: string): boolean => ENDING.exec(id)?.[1] === 'b';
