import { approvalOf, approvalsOf } from '../../annotations/approvals.js';
import { Feedback } from '../../annotations/comments.js';
import { Suggestions } from '../../annotations/suggestions.js';
import { countsOf } from '../../base/arrays.js';
import { LEDGER, SHARED } from '../../base/names.js';
import type { Work } from '../../base/slices.js';
import { pathOf, within } from '../../protocol/paths.js';
import type { Source } from '../../state/source.js';
import { Text } from '../../state/text.js';
import { suggestionBlock, threadBlock } from '../prompt/annotation-blocks.js';
import type { Block } from '../prompt/block.js';
import type { Contribution, PromptHooks, PromptRequest } from '../prompt/hooks.js';
import { quoted } from '../prompt/quotation.js';
import { over, type Series } from '../prompt/series.js';
import { textAuthors } from '../prompt/state-blocks.js';
import { type Catalog, catalogOf } from './catalog.js';
import { existingId } from './changes.js';
import { annotatedDocument, DELETED, FILES, PATHS } from './layout.js';
import { type DocumentEntry, entryOf, readingListing } from './listing.js';
import { documentSentence } from './wording.js';

/** The texts of up to this many documents of a partition are shown as state. Of more, any choice would be arbitrary. */
const FEW_DOCUMENTS = 20;
/** For each of this many tokens of the budget, one path goes ahead of state. Those take about a fifth of it. */
const TOKENS_PER_EARLY_PATH = 60;
/** A prompt lists this many paths of a partition, or the early ones if they are more, unless it is only for listing. */
const MOST_PATHS = 200;
const BYTES_PER_TOKEN = 4;
const MOST_FOLDERS = 20;

/** The size is rounded, so that most edits leave the line, and a provider's cache of the prompt, as it is. */
function lineOf({ path, bytes, binary, type }: DocumentEntry): string {
  const size = `${Math.ceil(bytes / 1000)} kB`;
  return `${path} (${binary ? `binary, ${type}, ${size}` : size})`;
}

/** Says what there is when not every path may fit: how many, and in which folders. */
function summaryBlock(partition: string, entries: readonly DocumentEntry[]): Block {
  const folders = [...countsOf(entries.map(({ path }) => path.slice(0, path.indexOf('/') + 1)))];
  const largest = folders.sort((a, b) => b[1] - a[1]).slice(0, MOST_FOLDERS);
  const text = largest.map(([folder, count]) => `${count} ${folder ? `in ${folder}` : 'at the top'}`).join(', ');
  const quotations = [quoted(`${partition} has ${entries.length} documents`, [], text)];
  return { part: 'documents', name: partition, rank: 'documents', age: -1, quotations };
}

function listing(
  partition: string,
  entries: readonly DocumentEntry[],
  early: number,
  most: number,
): (Block | Series)[] {
  const block = (entry: DocumentEntry, index: number): Block => ({
    part: 'documents',
    name: pathOf(partition, entry.path),
    rank: index < early ? 'documents' : 'moreDocuments',
    age: index,
    quotations: [quoted(`documents in ${partition}`, [], lineOf(entry))],
  });
  const series: Series = {
    part: 'documents',
    name: partition,
    rank: 'moreDocuments',
    from: 'start',
    ...over(entries.slice(0, most), block),
  };
  if (entries.length <= early) return [series];
  const rest: Block = { part: 'documents', name: partition, rank: 'moreDocuments', count: entries.length - most };
  return [summaryBlock(partition, entries), series, ...(entries.length > most ? [rest] : [])];
}

function focusBlocks(source: Source, ledger: Source, id: string): Block[] {
  const partition = source.name;
  // The document exists.
  const entry = entryOf(source, catalogOf(source), id) as DocumentEntry;
  const { path } = entry;
  const annotated = annotatedDocument({ source, ledger: () => ledger }, id);
  const { comments, resolved, suggestions } = annotated.names;
  const last = approvalsOf(annotated).at(-1);
  const approval = last && approvalOf(annotated, last);
  const approved = approval ? `, approved by ${approval.by}${approval.changed ? ' and changed since' : ''}` : '';
  const head: Block = {
    part: 'document',
    name: path,
    rank: 'workflow',
    quotations: [quoted(`document in ${partition}`, [], lineOf(entry) + approved)],
    // A new comment or suggestion changes what was read too, even if there was none.
    reads: [
      ...[PATHS, DELETED, FILES].map((facts) => pathOf(partition, facts, id)),
      ...[comments, resolved, suggestions].map((name) => pathOf(partition, name)),
    ],
  };
  if (entry.binary) return [head];
  const text = new Text(source, id).get();
  return [
    head,
    {
      part: 'document',
      name: `${path}/text`,
      rank: 'focus',
      ...(text ? { quotations: [quoted('text', textAuthors(source, id), text)] } : { plain: 'The document is empty.' }),
      reads: [pathOf(partition, id)],
      shows: { address: { partition, name: id }, start: 0 },
    },
    ...new Feedback(annotated).unresolved().map((thread) => threadBlock('document', path, thread)),
    ...new Suggestions(annotated).get().map((suggestion) => suggestionBlock('document', path, suggestion)),
  ];
}

/**
 * A text that has only been written by its name is its writer's state, and is always shown as that. It is listed only
 * if such texts cannot all fit. Any other document is listed, and shown as state if there are few or it is asked for.
 */
function* contribute({ view, options, wants }: PromptRequest): Work<Contribution> {
  const { state, maxTokens, document: focus } = options;
  const home = view.source(options.partition ?? SHARED);
  const isChosen = within(state ?? []);
  const early = Math.ceil(maxTokens / TOKENS_PER_EARLY_PATH);
  const most = options.parts?.every((part) => part === 'documents') ? Infinity : Math.max(early, MOST_PATHS);
  const catalogs = new Map<string, Catalog>();
  const isNamed = within(state?.filter((path) => path.includes(':')) ?? []);
  const entries: (Block | Series)[] = [];
  const crowded = new Set<string>();
  const partitions = [SHARED, ...view.partitions().filter((name) => name !== SHARED && name !== LEDGER)];
  for (const partition of wants('documents') || wants('state') ? partitions : []) {
    const source = view.source(partition);
    const { entries: all } = yield* readingListing(source);
    const catalog = catalogOf(source);
    catalogs.set(partition, catalog);
    const chosen = state ? all.filter(({ path }) => isChosen(pathOf(partition, path))) : all;
    const made = chosen.filter(({ id }) => catalog.facts(id)?.lasting);
    const bytesOf = (some: readonly DocumentEntry[]): number => some.reduce((sum, { bytes }) => sum + bytes, 0);
    const namedFit = wants('state') && bytesOf(chosen) - bytesOf(made) <= maxTokens * BYTES_PER_TOKEN;
    if (made.filter(({ binary }) => !binary).length > FEW_DOCUMENTS) crowded.add(partition);
    entries.push(...listing(partition, namedFit ? made : chosen, early, most));
    yield;
  }
  const focused = focus === undefined ? undefined : existingId(home, { path: focus });
  return {
    entries: focused === undefined ? entries : [...entries, ...focusBlocks(home, view.source(LEDGER), focused)],
    textShownAs(partition, id) {
      if (partition === home.name && id === focused && wants('document')) return null;
      const catalog = catalogs.get(partition);
      const [facts, path] = [catalog?.facts(id), catalog?.pathOf(id)];
      if (facts?.deletion) return null;
      if (!facts?.lasting || path === undefined) return undefined;
      if (!crowded.has(partition)) return path;
      return state && [path, id].some((name) => isNamed(pathOf(partition, name))) ? path : null;
    },
  };
}

export const documentsPrompt: PromptHooks = {
  contribute,
  describeChange(_, last, show) {
    const sentence = documentSentence(last, show);
    if (sentence === undefined) return undefined;
    // The ledger has the versions and approvals of `shared`.
    const place = [SHARED, LEDGER].includes(last.partition) ? '' : `in ${last.partition}, `;
    return sentence ? { sentence: place + sentence } : {};
  },
};
