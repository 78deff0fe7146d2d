import type { z } from 'zod';
import { CoslateError, quote } from '../base/errors.js';
import { SHARED } from '../base/names.js';
import type { TextAddress } from '../features/prompt/block.js';
import type { Output } from '../protocol/operations/table.js';
import { pathOf } from '../protocol/paths.js';
import { nearName } from './names.js';
import { badCall, optionalText, partitionField, partitionOf, type ToolContext } from './tool.js';

/** A draft, a named text or a document. Once a document's id is known, its path serves only for messages. */
export interface Address extends TextAddress {
  readonly path?: string | undefined;
  readonly document?: string | undefined;
}

export const addressFields = {
  path: optionalText('A document, such as "notes/plan.md".'),
  section: optionalText("Or a section's id."),
  name: optionalText("Or a text's name."),
  partition: partitionField,
};

export async function addressOf(
  context: ToolContext,
  given: z.output<z.ZodObject<typeof addressFields>>,
): Promise<Address> {
  const { path, section, name } = given;
  if ([path, section, name].filter((one) => one !== undefined).length !== 1)
    throw badCall('Give exactly one of "path", "section" and "name".');
  return { partition: await partitionOf(context, given.partition), path: path && relative(path), section, name };
}

/** Models that are used to a shell write the top folder as "./". */
export const relative = (path: string): string => path.replace(/^\.\/(?=.)/, '');

/** An address as operations take it. */
export const inputOf = (address: Address): Address =>
  address.document === undefined ? address : { ...address, path: undefined };

/** What a reply says was changed. */
export function labelOf({ partition, name, section, path }: Address): string {
  return section === undefined ? pathOf(partition, path ?? name ?? '') : `the draft of section ${section}`;
}

/** The call that reads a text, for a message. */
export function readCall({ partition, name, section, path }: Address): string {
  const target = section === undefined ? { kind: path ? 'document' : 'text', name, path } : { kind: 'draft', section };
  return `"read" with ${JSON.stringify({ ...target, partition: partition === SHARED ? undefined : partition })}`;
}

export const isMissing = (error: unknown): error is CoslateError =>
  error instanceof CoslateError && error.code === 'not_found';

/** The document at a path. If there is none, the error names the path that was probably meant. */
export async function documentAt(
  { call }: ToolContext,
  { partition, path = '' }: Address,
): Promise<Output<'document.get'>> {
  try {
    return await call('document.get', { partition, path });
  } catch (error) {
    if (!isMissing(error) || error.details !== undefined) throw error;
    const paths = (await call('document.list', { partition })).documents.map((one) => one.path);
    const near = nearName(path, paths);
    const advice = paths.some((one) => one.startsWith(`${path}/`))
      ? ' That is a folder: list it with "find_documents".'
      : near && ` Did you mean ${quote(near)}?`;
    throw new CoslateError('not_found', `The document ${quote(path)} does not exist in ${partition}.${advice ?? ''}`);
  }
}

/**
 * Fixes which document a path means, for a call that goes on from an earlier reading. If the path is free, that is the
 * last document which left it, so a rewrite follows a rename and hears of a deletion.
 */
export async function identified(context: ToolContext, address: Address): Promise<Address> {
  if (address.path === undefined) return address;
  try {
    const { document } = await context.call('text.get', { ...address, limit: 1 });
    return { ...address, document: document ?? (await documentAt(context, address)).id };
  } catch (error) {
    const { document, path } = Object(isMissing(error) && error.details);
    if (typeof document === 'string') return { ...address, document, path };
    throw error;
  }
}
