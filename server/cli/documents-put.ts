import type { AdminWorkspace } from '../../client/admin.js';
import { CoslateError, ignoring, quote } from '../../shared/base/errors.js';
import type { DocumentEntry } from '../../shared/features/documents/listing.js';
import type { TextConflict } from '../../shared/merge/outcome.js';
import type { ClientFlags } from './client.js';
import { decodeFile } from './encoding.js';
import { nameOfInput, readBytes } from './input.js';
import { counted, note, print, printJson } from './output.js';

interface PutFlags extends ClientFlags {
  readonly partition: string;
  /** The revision at which a text was read, or the hash of a binary file. */
  readonly base?: number | string;
  readonly append?: boolean;
  readonly force?: boolean;
  readonly binary?: boolean;
  readonly type?: string;
  readonly encoding?: string;
}

interface Put {
  readonly outcome: 'created' | 'unchanged' | 'appended' | 'replaced' | 'merged';
  readonly revision: number;
  readonly hash?: string;
  readonly conflicts?: readonly TextConflict[];
}

const SENTENCES: Record<Put['outcome'], string> = {
  created: 'Created',
  unchanged: 'There was nothing to change in',
  appended: 'Appended to',
  replaced: 'Replaced',
  merged: 'Merged with the changes of others in',
};

const wouldOverwrite = (path: string): CoslateError =>
  new CoslateError(
    'already_exists',
    `${quote(path, 300)} exists, with other content. Give the --base that "documents get" printed, so that the work of others is kept, or replace it with --force.`,
  );

type Existing = (DocumentEntry & { readonly revision: number }) | undefined;

async function putText(
  workspace: AdminWorkspace,
  path: string,
  text: string,
  existing: Existing,
  flags: PutFlags,
): Promise<Put> {
  const { partition, base, append, force } = flags;
  if (append) return { outcome: 'appended', ...(await workspace.call('text.append', { partition, path, text })) };
  let read: number;
  if (typeof base === 'number') {
    // The server finds the document that had the path then, so a rename or a deletion since is not overlooked.
    read = base;
  } else if (existing) {
    const present = await workspace.call('text.get', { partition, path });
    if (present.text === text) return { outcome: 'unchanged', revision: present.revision };
    if (!force) throw wouldOverwrite(path);
    read = present.revision;
  } else {
    const { revision } = await workspace.call('document.create', { partition, path, text });
    return { outcome: 'created', revision };
  }
  const { merged, conflicts, revision } = await workspace.call('text.rewrite', {
    partition,
    path,
    proposed: text,
    read,
  });
  return { outcome: merged || conflicts.length > 0 ? 'merged' : 'replaced', conflicts, revision };
}

async function putBytes(
  workspace: AdminWorkspace,
  path: string,
  bytes: Buffer,
  existing: Existing,
  flags: PutFlags,
): Promise<Put> {
  const { partition, base, force, type } = flags;
  const { sha256 } = await import('../base/tokens.js');
  if (existing?.hash === sha256(bytes) && (type ?? existing.type) === existing.type)
    return { outcome: 'unchanged', revision: existing.revision, hash: existing.hash };
  if (existing && base === undefined && !force) throw wouldOverwrite(path);
  const replaces = force ? undefined : typeof base === 'string' ? base : null;
  const { revision, hash } = await workspace.documents.upload(path, bytes, { partition, type, replaces });
  return { outcome: existing ? 'replaced' : 'created', revision, hash };
}

/** The file as text, or undefined if it is to be stored as it is. A document stays of the sort that it is. */
async function textOf(bytes: Buffer, file: string, existing: Existing, flags: PutFlags): Promise<string | undefined> {
  const { base, append, encoding } = flags;
  const mustBeBinary = flags.binary || existing?.binary || typeof base === 'string';
  const mustBeText = existing?.binary === false || typeof base === 'number' || append || encoding !== undefined;
  if (mustBeBinary && mustBeText) {
    const [sort, other] = existing?.binary ? ['a binary file', 'a text'] : ['a text', 'a binary file'];
    const cause = existing
      ? `${quote(existing.path, 300)} is ${sort}, and these flags are for ${other}`
      : 'Some of these flags are for a text, and some for a binary file';
    throw new CoslateError('invalid_input', `${cause}. Leave them out, or use another path.`);
  }
  if (mustBeBinary) return undefined;
  const decoding = decodeFile(bytes, nameOfInput(file), encoding, { allowBlank: true });
  return mustBeText ? decoding : decoding.catch(ignoring('invalid_input'));
}

/** Without `force`, it never removes what its caller has not seen. */
export async function put(workspace: AdminWorkspace, path: string, file: string, flags: PutFlags): Promise<void> {
  const bytes = await readBytes(file);
  const existing = await workspace
    .call('document.get', { partition: flags.partition, path })
    .catch(ignoring('not_found'));
  const text = await textOf(bytes, file, existing, flags);
  // A program that failed before a pipe gives nothing.
  if (text === '' && flags.base !== undefined)
    throw new CoslateError(
      'invalid_input',
      `Cannot put ${quote(nameOfInput(file), 300)}: it is empty. To empty the document, use --force.`,
    );
  const binary = text === undefined;
  const done = await (binary
    ? putBytes(workspace, path, bytes, existing, flags)
    : putText(workspace, path, text, existing, flags));
  const { outcome, conflicts = [] } = done;
  if (flags.json) printJson({ path, binary, ...done, conflicts });
  else if (conflicts.length === 0)
    print(`${SENTENCES[outcome]} ${binary ? 'the binary file ' : ''}${quote(path, 300)}.`);
  if (!flags.json && (outcome === 'created' || outcome === 'replaced'))
    note(`To put it again after further changes, add: --base ${done.hash ?? done.revision}`);
  if (conflicts.length === 0) return;
  throw new CoslateError(
    'conflict',
    `${counted(conflicts.length, 'change')} conflicted with the work of others, which stays. What did not land is kept as suggestions on ${quote(path, 300)}. Get it again to see how it stands.`,
  );
}
