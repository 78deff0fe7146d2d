import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Partition } from '../../index.js';
import { Icon, IconButton } from '../ui/icon.js';
import { canWrite, useLive, useMe } from '../ui/live.js';
import { attempt } from '../ui/notices.js';
import type { Route } from '../ui/route.js';
import { create, remove, rename } from './actions.js';
import { chooseUploads, dragSource, dropTarget } from './drop.js';
import {
  ancestorsOf,
  baseNameOf,
  childrenOf,
  goTo,
  isFolder,
  type Place,
  parentOf,
  partitionAt,
  partitionsOf,
  titleOf,
} from './places.js';
import { useStructure } from './structure.js';

/** The height of a row in documents.css. Only the rows near the visible ones are drawn. */
const ROW = 30;
const SPARE_ROWS = 8;
const TYPING_PAUSE_MS = 700;

interface Row extends Place {
  readonly key: string;
  readonly level: number;
  readonly position: number;
  readonly siblings: number;
  /** Only a folder has it. */
  readonly open: boolean | undefined;
}

const keyOf = ({ partition, path }: Place): string => `${partition.name}\n${path}`;

function rowsOf(partitions: readonly Partition[], opened: ReadonlySet<string>): Row[] {
  const rows: Row[] = [];
  function add(place: Place, isFolder: boolean, level: number, position: number, siblings: number): void {
    const key = keyOf(place);
    const open = isFolder ? opened.has(key) : undefined;
    rows.push({ ...place, key, level, position, siblings, open });
    if (!open) return;
    const { partition } = place;
    const children = childrenOf(partition.documents.list(), place.path);
    for (const [nth, { path, count }] of children.entries())
      add({ partition, path }, count !== undefined, level + 1, nth + 1, children.length);
  }
  for (const [nth, partition] of partitions.entries())
    add({ partition, path: '' }, true, 1, nth + 1, partitions.length);
  return rows;
}

/** Every readable partition as a tree. `onOpen` hears that a document was chosen. */
export function Tree({ route, onOpen }: { route: Route; onOpen(): void }) {
  const me = useMe();
  useLive((changed) => me.ledger.subscribe(changed));
  const partitions = partitionsOf(me);
  const here = { partition: partitionAt(me, route) ?? me.shared, path: route.path };
  const leadingHere = [...ancestorsOf(here.path), ''].map((path) => keyOf({ ...here, path }));
  const [opened, setOpened] = useState<ReadonlySet<string>>(new Set(leadingHere));
  const structure = useStructure(partitions.filter((partition) => opened.has(keyOf({ partition, path: '' }))));
  const rows = useMemo(() => rowsOf(partitions, opened), [opened, structure, me.partitions.join()]);

  const [chosen, choose] = useState(keyOf(here));
  const last = useRef(0);
  const found = useMemo(() => rows.findIndex(({ key }) => key === chosen), [rows, chosen]);
  // When the chosen row goes, the one that takes its place is chosen.
  const at = found < 0 ? Math.min(last.current, rows.length - 1) : found;
  last.current = at;

  const box = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const typed = useRef({ text: '', time: 0 });
  useLayoutEffect(() => {
    if (leadingHere.some((key) => !opened.has(key))) setOpened(new Set([...opened, ...leadingHere]));
    choose(keyOf(here));
  }, [keyOf(here)]);
  useLayoutEffect(() => {
    box.current?.querySelector('.chosen')?.scrollIntoView({ block: 'nearest' });
  }, [chosen, found < 0]);

  const labelOf = ({ partition, path }: Row): string => (path ? baseNameOf(path) : titleOf(me, partition));
  function toggle({ key }: Row): void {
    const next = new Set(opened);
    if (!next.delete(key)) next.add(key);
    setOpened(next);
  }

  function enter(row: Row): void {
    choose(row.key);
    if (row.open === undefined) onOpen();
    else if (!row.open || row.key === keyOf(here)) toggle(row);
    goTo(me, row);
  }

  function seek({ key, timeStamp }: KeyboardEvent): number {
    const text = (timeStamp - typed.current.time < TYPING_PAUSE_MS ? typed.current.text : '') + key.toLowerCase();
    typed.current = { text, time: timeStamp };
    const matches = (row: Row): boolean => labelOf(row).toLowerCase().startsWith(text);
    const next = rows.findIndex((row, index) => index >= at + (text.length > 1 ? 0 : 1) && matches(row));
    return next < 0 ? rows.findIndex(matches) : next;
  }

  function onKeyDown(event: KeyboardEvent): void {
    const row = rows[at];
    if (!row || event.altKey || event.ctrlKey || event.metaKey) return;
    const go = (index: number): void => choose(rows[index]?.key ?? row.key);
    const page = Math.floor((box.current?.clientHeight ?? 0) / ROW);
    const writable = row.path !== '' && canWrite(me, row.partition);
    const keys: Record<string, (() => unknown) | undefined> = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      PageDown: () => go(Math.min(at + page, rows.length - 1)),
      PageUp: () => go(Math.max(at - page, 0)),
      Home: () => go(0),
      End: () => go(rows.length - 1),
      ArrowRight: () => (row.open === false ? toggle(row) : (rows[at + 1]?.level ?? 0) > row.level && go(at + 1)),
      ArrowLeft: () => (row.open ? toggle(row) : choose(keyOf({ ...row, path: parentOf(row.path) }))),
      Enter: () => enter(row),
      F2: () => writable && rename(me, row),
      Delete: () => writable && !event.repeat && remove(me, row),
    };
    // A Mac's keyboard has only Backspace.
    const action =
      keys[event.key === 'Backspace' ? 'Delete' : event.key] ??
      (event.key.length === 1 ? () => go(seek(event)) : undefined);
    if (!action) return;
    event.preventDefault();
    void attempt(action);
  }

  const first = Math.max(0, Math.min(Math.floor(top / ROW), rows.length) - SPARE_ROWS);
  const near = Array.from({ length: Math.ceil(innerHeight / ROW) + 2 * SPARE_ROWS }, (_, nth) => first + nth);
  const folder = (): Place => (isFolder(here) ? here : { ...here, path: parentOf(here.path) });
  return (
    <div class="tree">
      <div class="row muted heading">
        <span class="grow">Documents</span>
        {canWrite(me, here.partition) && (
          <>
            <IconButton icon="upload" label="Upload files" onClick={() => chooseUploads(me, folder())} />
            <IconButton icon="plus" label="Add a document" onClick={() => create(me, folder()).then(onOpen)} />
          </>
        )}
      </div>
      <div
        ref={box}
        role="tree"
        aria-label="Documents"
        aria-activedescendant={`tree-row-${at}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      >
        <div role="none" style={{ height: `${rows.length * ROW}px` }}>
          {[...new Set([...near, at])]
            .sort((a, b) => a - b)
            .map((index) => {
              const row = rows[index];
              if (!row) return null;
              const { key, level, open } = row;
              return (
                // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree has the focus
                <div
                  key={key}
                  id={`tree-row-${index}`}
                  role="treeitem"
                  class={`row ${index === at ? 'chosen' : ''}`}
                  style={{ top: `${index * ROW}px`, paddingLeft: `${Math.min(level, 9) * 12 - 4}px` }}
                  title={row.path || undefined}
                  aria-label={labelOf(row)}
                  aria-level={level}
                  aria-posinset={row.position}
                  aria-setsize={row.siblings}
                  aria-expanded={open}
                  aria-selected={key === keyOf(here)}
                  onClick={() => enter(row)}
                  {...dragSource(me, row)}
                  {...dropTarget(me, open === undefined ? { ...row, path: parentOf(row.path) } : row)}
                >
                  <Icon name={open === undefined ? 'file' : 'chevron'} />
                  <span class="clip">{labelOf(row)}</span>
                </div>
              );
            })}
        </div>
      </div>
    </div>
  );
}
