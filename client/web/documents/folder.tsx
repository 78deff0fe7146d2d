import { useMemo } from 'preact/hooks';
import { Empty } from '../ui/fallbacks.js';
import { Button } from '../ui/form.js';
import { counted, sizeOf } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { canWrite, useLive, useMe } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { Fold, Paged } from '../ui/paged.js';
import { Byline } from '../ui/people.js';
import { create, itemsFor, restore } from './actions.js';
import { chooseUploads, dragSource, dropTarget } from './drop.js';
import { PlaceHeading } from './heading.js';
import { isImage } from './images.js';
import { baseNameOf, type Child, childrenOf, isUnder, linkTo, type Place, partitionsOf, titleOf } from './places.js';

function ChildRow({ folder: { partition }, child: { path, count } }: { folder: Place; child: Child }) {
  const me = useMe();
  const place = { partition, path };
  const entry = partition.documents.entry(path);
  const items = itemsFor(me, place, count === undefined);
  return (
    <li class="row child" {...dragSource(me, place)} {...(count !== undefined && dropTarget(me, place))}>
      <Icon name={entry ? (isImage(entry) ? 'image' : 'file') : 'documents'} />
      <a class="link clip grow" href={linkTo(me, place)} draggable={false}>
        {baseNameOf(path)}
      </a>
      <span class="count">{entry ? sizeOf(entry.bytes) : counted(count ?? 0, 'document')}</span>
      {items.some(Boolean) && <Menu label={`Actions for ${baseNameOf(path)}`} items={items} />}
    </li>
  );
}

/** `structure` changes when a document is created, renamed or deleted. */
export function Folder({ place, structure }: { place: Place; structure: number }) {
  const me = useMe();
  const { partition, path } = place;
  const { documents } = partition;
  useLive((changed) => documents.subscribe(changed));
  const children = useMemo(() => childrenOf(documents.list(), path), [structure]);
  const deleted = useMemo(
    () =>
      documents
        .entries({ deleted: true })
        .filter((entry) => isUnder(entry.path, path))
        .sort((a, b) => (b.deleted?.time ?? 0) - (a.deleted?.time ?? 0)),
    [structure],
  );
  const writable = canWrite(me, partition);
  return (
    <main class="view" tabIndex={-1} {...dropTarget(me, place)}>
      <div class="stack sheet">
        <div class="row wrap spread">
          <PlaceHeading place={place} />
          {writable && (
            <div class="row">
              <Button onClick={() => chooseUploads(me, place)}>Upload…</Button>
              <Button class="primary" onClick={() => create(me, place)}>
                New document
              </Button>
            </div>
          )}
        </div>
        {path === '' && (
          <nav class="tabs" aria-label="Partitions">
            {partitionsOf(me).map((other) => (
              <a
                key={other.name}
                href={linkTo(me, { partition: other, path })}
                aria-current={other.name === partition.name ? 'page' : undefined}
              >
                {titleOf(me, other)}
              </a>
            ))}
          </nav>
        )}
        <Paged items={children} label="documents">
          {(child) => <ChildRow key={child.path} folder={place} child={child} />}
        </Paged>
        {children.length === 0 && (
          <Empty title="No documents here">
            {writable && 'Create one, or drop files or a folder here. '}What others write appears at once.
          </Empty>
        )}
        {deleted.length > 0 && (
          <Fold summary={counted(deleted.length, 'deleted document')}>
            {() => (
              <Paged items={deleted} label="deleted documents">
                {({ id, path, deleted }) => (
                  <li class="row child" key={id}>
                    <span class="clip grow">{path}</span>
                    {deleted && <Byline name={deleted.by} time={deleted.time} />}
                    {writable && (
                      <Button aria-label={`Restore ${path}`} onClick={() => restore(me, partition, id)}>
                        Restore
                      </Button>
                    )}
                  </li>
                )}
              </Paged>
            )}
          </Fold>
        )}
      </div>
    </main>
  );
}
