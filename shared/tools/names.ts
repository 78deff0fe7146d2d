import { quote } from '../base/errors.js';
import { meantBy } from '../base/options.js';
import type { HandleKind } from '../base/roots.js';
import { OWNED_ROOTS } from '../features/index.js';
import type { Reply, ToolContext } from './tool.js';

// Each kind has its own names, and every name can be read and written. So a slip reads as empty, which a model would
// take for lost state, and writes a second thing that nobody looks at.

export interface Named {
  readonly kind: HandleKind;
  readonly name: string;
}

const WRITTEN_WITH: Record<HandleKind, string> = {
  value: '"set"',
  counter: '"add" with kind "counter"',
  list: '"add" with kind "list"',
  map: '"set" with a "key"',
  text: '"append", "edit" or "rewrite"',
};

/** What exists under a name, in any case. If it cannot be read, the write that follows will say why. */
export async function namesakesOf({ call }: ToolContext, partition: string, name: string): Promise<readonly Named[]> {
  return (await call('state.list', { partition, name }).catch(() => undefined))?.names ?? [];
}

/** Warns of a write that began a second thing under a name. `namesakes` are from before the write. */
export function warningOf(namesakes: readonly Named[], { kind, name }: Named): Reply {
  const [other] = namesakes;
  if (!other || namesakes.some((one) => one.kind === kind && one.name === name)) return {};
  const remedy = `To change that one, use ${WRITTEN_WITH[other.kind]}${other.name === name ? '' : ' and its exact name'}.`;
  return {
    warning: `This began a new ${kind}. The ${other.kind} ${quote(other.name)} is another thing, and has not changed. ${remedy}`,
  };
}

const withoutFolder = (name: string): string => name.slice(name.lastIndexOf('/') + 1);
const stemOf = (name: string): string => withoutFolder(name).replace(/(?<=.)\.\w+$/, '');

/** The name that was probably meant: in another case, with a slip, or in another folder or with another extension. */
export function nearName(given: string, known: readonly string[]): string | undefined {
  const alike = (part: (name: string) => string): string | undefined =>
    known.find((name) => part(name).toLowerCase() === part(given).toLowerCase());
  return alike((name) => name) ?? alike(withoutFolder) ?? alike(stemOf) ?? meantBy(given, known);
}

/** For a reading that found nothing: says so unless the thing exists, and names what was probably meant. */
export async function absenceOf({ call }: ToolContext, partition: string, { kind, name }: Named): Promise<Reply> {
  const { names } = await call('state.list', { partition });
  const kinds = names.flatMap((one) => (one.name === name ? one.kind : []));
  if (kinds.includes(kind)) return {};
  const missing = `The ${kind} ${quote(name)} does not exist in ${partition}, or is empty`;
  if (kinds.length > 0) return { note: `${missing}, but there is a ${kinds.join(' and a ')} of that name.` };
  const { documents } = await call('document.list', { partition });
  if (documents.some(({ id, path }) => path === name && id !== name))
    return { note: `${missing}, but there is a document of that path. Give it as "path".` };
  const others = names.filter((one) => !OWNED_ROOTS.isBuiltIn(partition, one));
  const meant = nearName(
    name,
    others.map((one) => one.name),
  );
  const near = others.find((one) => one.name === meant);
  return { note: `${missing}.${near ? ` Did you mean the ${near.kind} ${quote(near.name)}?` : ''}` };
}
