import { fingerprint } from '../base/ids.js';
import type { Address } from './address.js';

// A version says which texts a reply showed, at which revision, and how much of each. It holds all of that itself, so
// any node can check it at any time. It guards against a model's mistakes and grants nothing, so it needs no secret.
// Its form is `<revision>-<print><length>-…-<checksum>`, in lower-case letters and digits.

/** The beginning of one text, or all of it. */
export interface Shown {
  readonly length: number;
  /** A hash of the workspace, the address and those characters. */
  readonly print: number;
}

export interface Reading {
  readonly revision: number;
  readonly texts: readonly Shown[];
}

/** A model must copy a version, so it covers only this many texts. Any further one needs a reading of its own. */
const MAX_TEXTS = 12;
const RADIX = 36;
const PRINT_DIGITS = 6;
const PRINT_MASK = 0x7fffffff;
const CHECKSUM_DIGITS = 5;
const FNV_PRIME = 16777619;

/**
 * What is shown of a text before any of it has been. The epoch tells one workspace from all others.
 * A document counts by its id, which is the name of its text: that lasts through renames, and no later document has it.
 */
export function nothingOf(epoch: string, { partition, name, section, document }: Address): Shown {
  const seed = fingerprint(JSON.stringify([epoch, partition, name ?? document, section]), 8);
  return { length: 0, print: Number.parseInt(seed, 16) & PRINT_MASK };
}

/** Adds the characters that follow. The hash is FNV-1a, which goes on from one page without the pages before it. */
export function extend({ length, print }: Shown, more: string): Shown {
  let hash = print;
  for (let index = 0; index < more.length; index++) hash = Math.imul(hash ^ more.charCodeAt(index), FNV_PRIME);
  return { length: length + more.length, print: hash & PRINT_MASK };
}

/** `purpose` keeps what was made for one use, such as the cursor of one text, from passing for another. */
export function encodeReading({ revision, texts }: Reading, purpose = ''): string {
  const entries = texts
    .slice(0, MAX_TEXTS)
    .map(({ print, length }) => print.toString(RADIX).padStart(PRINT_DIGITS, '0') + length.toString(RADIX));
  const body = [revision.toString(RADIX), ...entries].join('-');
  return `${body}-${fingerprint(`${purpose} ${body}`, CHECKSUM_DIGITS)}`;
}

/** Gives `undefined` unless `encodeReading` made exactly this, for the same purpose. */
export function decodeReading(encoded: string, purpose = ''): Reading | undefined {
  const [revision = '', ...entries] = encoded.split('-', MAX_TEXTS + 2).slice(0, -1);
  const reading = {
    revision: Number.parseInt(revision, RADIX),
    texts: entries.map((entry) => ({
      print: Number.parseInt(entry.slice(0, PRINT_DIGITS), RADIX),
      length: Number.parseInt(entry.slice(PRINT_DIGITS), RADIX),
    })),
  };
  return encodeReading(reading, purpose) === encoded ? reading : undefined;
}

/** The version of a reply that shows the beginnings of these texts. */
export function versionOf(
  epoch: string,
  revision: number,
  shown: readonly { address: Address; text: string }[],
): string {
  return encodeReading({ revision, texts: shown.map(({ address, text }) => extend(nothingOf(epoch, address), text)) });
}

/** How many characters of a text a reading showed, given that text at the reading's revision. */
export function shownOf({ texts }: Reading, epoch: string, address: Address, text: string): number | undefined {
  const nothing = nothingOf(epoch, address);
  return texts.find(
    ({ length, print }) => length <= text.length && extend(nothing, text.slice(0, length)).print === print,
  )?.length;
}
