import '../styles/documents.css';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Document, Partition } from '../../index.js';
import { TextControls } from '../text/controls.js';
import { documentSubject } from '../text/subject.js';
import { assertOnline } from '../ui/actions.js';
import { Empty } from '../ui/fallbacks.js';
import { canWrite, useLive, useMe } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { toast } from '../ui/notices.js';
import { type Route, redirect } from '../ui/route.js';
import { itemsFor } from './actions.js';
import { DocumentPage } from './document.js';
import { Folder } from './folder.js';
import { documentAt, isFolder, isUnder, linkTo, noteShown, partitionAt } from './places.js';
import { useStructure } from './structure.js';

export { Tree } from './tree.js';

/** The route's partition, if it may be read, and a number that changes with its paths. */
function usePartition(route: Route): { partition: Partition | undefined; structure: number } {
  const me = useMe();
  useLive((changed) => me.ledger.subscribe(changed));
  const partition = partitionAt(me, route);
  return { partition, structure: useStructure(partition ? [partition] : []) };
}

export function DocumentControls({ route }: { route: Route }) {
  const me = useMe();
  const { partition } = usePartition(route);
  if (!partition || !route.path) return null;
  const place = { partition, path: route.path };
  const entry = partition.documents.entry(route.path);
  const items = entry || isFolder(place) ? itemsFor(me, place) : [];
  const label = entry ? 'Document actions' : 'Folder actions';
  if (!entry || entry.binary) return items.some(Boolean) ? <Menu label={label} items={items} /> : null;
  const document = partition.documents.byId(entry.id);
  async function saveVersion(): Promise<void> {
    assertOnline(me);
    toast(`Saved as version ${(await document.saveVersion()).version}.`);
  }
  const menu = <Menu label={label} items={[canWrite(me, partition) && ['Save a version', saveVersion], ...items]} />;
  // Rich text is only shown, so no switch would do anything.
  if (document.rich) return menu;
  const { access, format } = documentSubject(me, partition, document);
  return (
    <TextControls access={access} format={format}>
      {menu}
    </TextControls>
  );
}

/** A folder has no id, so the address follows it by one of its documents. */
function useFollowedFolder(partition: Partition | undefined, route: Route, structure: number): void {
  const witness = useRef<{ route: Route; document: Document; rest: string } | undefined>(undefined);
  useLayoutEffect(() => {
    if (!partition || !route.path || partition.documents.entry(route.path)) return;
    const inside = partition.documents.entries().find(({ path }) => isUnder(path, route.path));
    if (inside)
      witness.current = {
        route,
        document: partition.documents.byId(inside.id),
        rest: inside.path.slice(route.path.length),
      };
    if (inside || witness.current?.route !== route) return;
    const { document, rest } = witness.current;
    if (document.exists && document.path.endsWith(rest))
      redirect({ ...route, path: document.path.slice(0, -rest.length) });
  }, [route, structure]);
}

/** Shows the route's document or folder. It stays on screen through renames, and the address follows it. */
export function DocumentsView({ route }: { route: Route }) {
  const me = useMe();
  const { partition, structure } = usePartition(route);
  const held = useRef<{ route: Route; document: Document | undefined } | undefined>(undefined);
  if (held.current?.route !== route || !held.current.document)
    held.current = { route, document: partition && documentAt({ partition, path: route.path }) };
  const { document } = held.current;
  useFollowedFolder(partition, route, structure);

  useLayoutEffect(() => {
    if (!partition || !document?.exists) return;
    noteShown(partition, document);
    if (document.path !== route.path) redirect({ ...route, path: document.path });
  });

  if (partition && document)
    return <DocumentPage key={`${partition.name}/${document.name}`} {...{ partition, document, route }} />;
  const place = partition && { partition, path: route.path };
  const hasDeleted = () =>
    partition?.documents.entries({ deleted: true }).some(({ path }) => isUnder(path, route.path));
  if (place && (isFolder(place) || hasDeleted()))
    return <Folder key={`${place.partition.name}/${place.path}`} place={place} structure={structure} />;
  return (
    <main class="view" tabIndex={-1}>
      <Empty title={partition ? `Nothing is at “${route.path}”` : `You cannot read “${route.partition}”`}>
        {partition ? 'It may have been moved or deleted.' : 'It is gone, or belongs to others.'}{' '}
        <a href={linkTo(me, { partition: partition ?? me.shared, path: '' })}>See the documents</a>
      </Empty>
    </main>
  );
}
