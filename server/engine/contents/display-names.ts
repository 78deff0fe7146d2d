import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Directory } from './directory.js';
import { likenessOf } from './likeness.js';

/** The likenesses of what the page and prompts write where a member's name could stand. */
const RESERVED = ['admin', 'server', 'the operator', 'the server', 'you', 'anyone', 'everyone'].map(likenessOf);

/** A display name as one line, without what could turn or cover the text around it. It is empty if nothing shows. */
export function tidyDisplayName(text: string): string {
  const tidy = text
    .toWellFormed()
    .normalize('NFC')
    .replace(/[\p{Bidi_Control}\u{e0001}-\u{e007f}]/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/(\p{M}{4})\p{M}+/gu, '$1')
    .trim();
  return likenessOf(tidy) === '' ? '' : tidy;
}

/** Whether a reader could take this text for the name or the display name of anyone but `member`. */
export function passesForAnother(directory: Directory, member: string, text: string): boolean {
  const likeness = likenessOf(text);
  const holders = [
    ...directory.membersShownAs.get(likeness).keys(),
    ...directory.membersNamedLike.get(likeness).keys(),
  ];
  return holders.some((name) => name !== member) || RESERVED.includes(likeness);
}

/** The display name that a member gets when `wanted` is asked for. Its own name follows one that could mislead. */
export function displayNameFor(directory: Directory, member: string, wanted: string): string {
  const tidy = tidyDisplayName(wanted);
  if (!tidy)
    throw new CoslateError('invalid_input', `The display name ${quote(wanted)} shows nothing. Give it a letter.`);
  let shown = tidy;
  for (let nth = 1; passesForAnother(directory, member, shown); nth++)
    shown = `${tidy} (${member}${nth > 1 ? `, ${nth}` : ''})`;
  return shown;
}
