import { generateNKeysBetween } from 'fractional-indexing';
import { CoslateError, quote } from '../../base/errors.js';
import { fingerprint, slugOf } from '../../base/ids.js';
import type { Layout, SectionKey } from './layout.js';

/** Where a section goes: next to another, named by its id, or by default at the end. */
export interface Placement {
  /** The id of the section that it goes in front of. */
  readonly before?: string | undefined;
  /** The id of the section that it follows. Give this or `before`, not both. */
  readonly after?: string | undefined;
}

export function noSuchSection(layout: Layout, id: string): CoslateError {
  const ids = layout.outline().map((section) => section.id);
  const remedy =
    ids.length > 0
      ? `The sections are: ${ids.slice(0, 20).join(', ')}${ids.length > 20 ? ', …' : '.'}`
      : 'The outline is empty.';
  return new CoslateError('not_found', `There is no section ${quote(String(id))}. ${remedy}`);
}

export function cleanTitle(title: string): string {
  const clean = typeof title === 'string' ? title.trim() : '';
  if (clean !== '' && clean.isWellFormed() && !/[\r\n]/.test(clean)) return clean;
  throw new CoslateError('invalid_input', `${quote(String(title))} is not a valid title: give one line of text.`);
}

const MAX_SLUG_LENGTH = 60;

/**
 * Depends on the title alone, so that members who add one title while offline get one section. A title that can be
 * read back from its slug ("Tidal power") is that slug. Any other gets a fingerprint too, so "C++" and "C#" differ.
 */
export function sectionId(title: string): string {
  const composed = title.normalize('NFC');
  const slug = (slugOf(composed) ?? 'section').slice(0, MAX_SLUG_LENGTH).replace(/-$/, '');
  const readBack = slug.charAt(0).toUpperCase() + slug.slice(1).replaceAll('-', ' ');
  return readBack === composed ? slug : `${slug}_${fingerprint(composed, 8)}`;
}

/** Gives a section its position. A move changes nothing else, so it cannot double the section or drop edits to it. */
export function place(layout: Layout, section: SectionKey, { before, after }: Placement): void {
  if (before !== undefined && after !== undefined) {
    throw new CoslateError('invalid_input', 'Give either "before" or "after", not both.');
  }
  const neighbour = before ?? after;
  if (neighbour === section.id && layout.exists(section)) return;
  const others = layout.outline().filter(({ id }) => id !== section.id);
  const found = others.findIndex(({ id }) => id === neighbour);
  if (neighbour !== undefined && found < 0) throw noSuchSection(layout, neighbour);
  const index = neighbour === undefined ? others.length : after === undefined ? found : found + 1;

  // There is no room between equal positions, or after a missing one, so such neighbours get new positions too.
  const above = others.slice(0, index);
  const lower = above.findLast(({ position }) => position !== undefined)?.position ?? null;
  const below = others.slice(index);
  const upper = below.find(({ position }) => position !== lower)?.position ?? null;
  const moving = [
    ...above.filter(({ position }) => position === undefined),
    section,
    ...below.filter(({ position }) => position === lower),
  ];
  layout.sources.shared.host.transact(() => {
    generateNKeysBetween(lower, upper, moving.length).forEach((position, nth) => {
      layout.set('positions', (moving[nth] ?? section).key, position);
    });
  });
}
