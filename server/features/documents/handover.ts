import { CoslateError } from '../../../shared/base/errors.js';
import { SERVER } from '../../../shared/base/names.js';
import { addressOf, rootName } from '../../../shared/base/roots.js';
import { atOnce } from '../../../shared/base/slices.js';
import { catalogOf } from '../../../shared/features/documents/catalog.js';
import { OWNED_TEXTS } from '../../../shared/features/texts/roots.js';
import { fragmentsOf } from '../../../shared/rich/fragments.js';
import { DEFAULT_NAMES } from '../../../shared/rich/nodes.js';
import { planPrepend } from '../../../shared/rich/prepending.js';
import type { Step } from '../../../shared/rich/writing.js';
import { declaredIn, editorRoot, SCHEMAS } from '../../../shared/state/content.js';
import { keyInSlot } from '../../../shared/state/register.js';
import { vocabularyOf } from '../../../shared/state/rich-writes.js';
import type { Source } from '../../../shared/state/source.js';
import { changedRoots } from '../../../shared/yjs/changed.js';
import { readRuns } from '../../../shared/yjs/character-ids.js';
import { textRoot } from '../../../shared/yjs/roots.js';
import { elementsOf } from '../../../shared/yjs/type-content.js';
import { anyItem, type Type } from '../../../shared/yjs/types.js';
import { asServer } from '../../dispatch/context.js';
import { serverClientId } from '../../engine/admission/client-ids.js';
import type { Document } from '../../engine/contents/document.js';
import type { Workspace } from '../../engine/workspace.js';

// An agent that writes before an editor has makes a plain text. Only the server moves its words, so they move once.

/** A commit cannot pause, so a longer text stays where it is. */
const MAX_LENGTH = 50_000;
const SCHEMAS_ROOT = rootName('map', SCHEMAS);

/** The names under which the open commit may have brought a plain text and an editor together. */
function namesIn({ built: doc, edits }: Document): string[] {
  const schemas = doc?.share.get(SCHEMAS_ROOT);
  if (!doc || !((schemas && anyItem(schemas)) || DEFAULT_NAMES.some((name) => doc.share.has(name)))) return [];
  return [...changedRoots(doc, [...edits.values()].flat())].flatMap(([root, written]) => {
    if (root === SCHEMAS_ROOT) return written.flatMap((slots) => [...slots].map((slot) => keyInSlot(slot ?? '')));
    const { kind, name } = addressOf(root);
    return kind === 'text' || kind === 'doc' ? name : [];
  });
}

/** A program may keep a plain copy of its editor's words under the same name, so a fragment that had content takes none. */
function hasJustBegun(document: Document, root: Type): boolean {
  const blocks = elementsOf(root);
  return blocks.length > 0 && blocks.every(({ id }) => document.made(id));
}

/** It gives nothing unless the name has both a plain text with words, and an editor. */
function planHandover(document: Document, source: Source, name: string): Step[] | undefined {
  const { doc } = source;
  const plain = doc.share.has(rootName('text', name)) ? textRoot(doc, name) : undefined;
  if (!plain?.length || plain.length > MAX_LENGTH) return undefined;
  const isDeclared = declaredIn(doc, name) !== undefined;
  const root = editorRoot(doc, name, isDeclared);
  if (!root || !(isDeclared || (DEFAULT_NAMES.includes(name) && hasJustBegun(document, root)))) return undefined;
  if (OWNED_TEXTS.find(source.name, rootName('text', name)) || catalogOf(source).facts(name)?.deletion)
    return undefined;
  const [rich, text] = [atOnce(fragmentsOf(doc).read(root)), plain.toString()];
  const clear: Step = () => plain.delete(0, plain.length);
  // An application may have put the text into its editor itself.
  if (rich.text.trim() === text.trim()) return [clear];
  try {
    return [...atOnce(planPrepend(root, text, atOnce(vocabularyOf(doc, name, rich)))), clear];
  } catch (error) {
    // A schema of the wrong shape must not fail the commit. Declaring it again comes back here.
    if (error instanceof CoslateError) return undefined;
    throw error;
  }
}

/** Moves the words of a plain text to the start of the fragment that takes its name. A sole author keeps them. */
export function handTextsToEditors(workspace: Workspace): void {
  for (const document of workspace.contents.edited()) {
    for (const name of namesIn(document)) {
      const context = asServer(workspace);
      const [source, { directory }] = [context.privileged(document.name), context];
      const steps = planHandover(document, source, name);
      if (!steps) continue;
      const { runs } = atOnce(readRuns(textRoot(source.doc, name)));
      const [first = SERVER, second] = new Set(runs.map(({ client }) => source.authorOf(client)));
      const author = second === undefined && directory.members.get(first) ? first : SERVER;
      const client = serverClientId(directory, source.host.runtime, author, document.name);
      document.write(author, client, (transaction) => {
        for (const step of steps) step(transaction);
      });
    }
  }
}
