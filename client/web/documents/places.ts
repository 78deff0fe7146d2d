import type { Document, DocumentInfo, Partition, Replica } from '../../index.js';
import { hrefOf, navigate, type Route } from '../ui/route.js';

/** A document or a folder. The top of a partition has the empty path. */
export interface Place {
  readonly partition: Partition;
  readonly path: string;
}

export const baseNameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const within = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);
export const isUnder = (path: string, folder: string): boolean => folder === '' || path.startsWith(`${folder}/`);

/** The folders over a path, from the top down. */
export const ancestorsOf = (path: string): string[] => (path ? [...ancestorsOf(parentOf(path)), parentOf(path)] : []);

/** The partitions that can hold documents: the shared one, then the teams', then the private one. */
export function partitionsOf(me: Replica): Partition[] {
  const others = me.partitions.filter((name) => !['shared', 'ledger', me.private.name].includes(name));
  return [me.shared, ...others.toSorted().map((name) => me.partition(name)), me.private];
}

export const partitionAt = (me: Replica, { partition }: Route): Partition | undefined =>
  partitionsOf(me).find(({ name }) => name === (partition || 'shared'));

export const titleOf = (me: Replica, { name }: Partition): string =>
  name === 'shared' ? 'Shared' : name === me.private.name ? 'Private' : name.replace(/^team\//, 'Team ');

export const isFolder = ({ partition, path }: Place): boolean =>
  path === '' || (!partition.documents.entry(path) && partition.documents.list().some((it) => isUnder(it.path, path)));

export const linkTo = (me: Replica, { partition, path }: Place, more?: Partial<Route>): string =>
  hrefOf({
    workspace: me.workspace,
    member: me.member.name,
    view: 'documents',
    partition: partition.name,
    path,
    ...more,
  });

export const goTo = (me: Replica, place: Place): void => navigate(linkTo(me, place));

/** The id of each document that this page has shown, by partition and path, so that going back follows a rename. */
const shown = new Map<string, string>();

export function noteShown(partition: Partition, document: Document): void {
  shown.set(`${partition.name}\n${document.path}`, document.name);
}

/** The document at a place, or else the one that was there: since deleted, or renamed from a path that is known. */
export function documentAt(place: Place): Document | undefined {
  const { partition, path } = place;
  const { documents } = partition;
  if (isFolder(place)) return undefined;
  const former = shown.get(`${partition.name}\n${path}`) ?? path;
  const entry =
    documents.entry(path) ??
    documents.entries({ deleted: true }).findLast((it) => it.path === path) ??
    documents.entries().find(({ id }) => id === former);
  return entry && documents.byId(entry.id);
}

export interface Child {
  readonly path: string;
  /** For a folder: how many documents it holds, at any depth. */
  readonly count?: number;
}

const { compare } = new Intl.Collator(undefined, { numeric: true });

/** What a folder holds: its folders and then its documents, each in the order that people expect. */
export function childrenOf(documents: readonly DocumentInfo[], folder: string): Child[] {
  const prefix = within(folder, '');
  const counts = new Map<string, number>();
  const paths: string[] = [];
  for (const { path } of documents) {
    if (!path.startsWith(prefix)) continue;
    const slash = path.indexOf('/', prefix.length);
    if (slash < 0) paths.push(path);
    else counts.set(path.slice(0, slash), (counts.get(path.slice(0, slash)) ?? 0) + 1);
  }
  return [
    ...[...counts].sort(([a], [b]) => compare(a, b)).map(([path, count]) => ({ path, count })),
    ...paths.sort(compare).map((path) => ({ path })),
  ];
}
