import type * as Y from 'yjs';
import { compareText } from '../base/json.js';
import { type HandleKind, rootName } from '../base/roots.js';

export const valueRoot = (doc: Y.Doc, name: string): Y.Map<unknown> => doc.getMap(rootName('value', name));
export const counterRoot = (doc: Y.Doc, name: string): Y.Map<unknown> => doc.getMap(rootName('counter', name));
export const listRoot = (doc: Y.Doc, name: string): Y.Array<unknown> => doc.getArray(rootName('list', name));
export const mapRoot = (doc: Y.Doc, name: string): Y.Map<unknown> => doc.getMap(rootName('map', name));
export const textRoot = (doc: Y.Doc, name: string): Y.Text => doc.getText(rootName('text', name));

/** The names in use for one kind of handle, in the same order on every replica. */
export function namesOf(doc: Y.Doc, kind: HandleKind, wanted = (_name: string): boolean => true): string[] {
  const prefix = rootName(kind, '');
  const names: string[] = [];
  for (const root of doc.share.keys()) if (root.startsWith(prefix)) names.push(root.slice(prefix.length));
  return names.filter(wanted).sort(compareText);
}

/** Reading a handle makes its root, which then is empty. */
export function holdsAnything(doc: Y.Doc, kind: HandleKind, name: string): boolean {
  if (kind === 'list' || kind === 'text') return (kind === 'list' ? listRoot : textRoot)(doc, name).length > 0;
  return !doc.getMap(rootName(kind, name)).keys().next().done;
}
