import { atOnce } from '../../../shared/base/slices.js';
import { contentOf } from '../../../shared/state/content.js';
import { replaceText } from '../../../shared/state/decided-writes.js';
import { rewriteText } from '../../../shared/state/rewrite.js';
import { Text } from '../../../shared/state/text.js';
import { createDoc } from '../../../shared/yjs/doc.js';
import { editorOn, tiptap } from '../../support/editors.js';

/** A fragment with an editor, and the writes of the server's handlers on it. */
export function fragmentWith(content: unknown[], schema = tiptap, name = 'default') {
  const doc = createDoc();
  const editor = editorOn(doc, schema, name);
  if (content.length > 0) editor.set(...content);
  const source = { doc, write: (_write, change) => doc.transact(change) } as never;
  const get = () => contentOf(doc, name);
  return {
    doc,
    editor,
    get,
    shown: () => String(editor.read()).slice('doc('.length, -1),
    append: (markdown: string) => new Text(source, name).append(markdown),
    replace: (quote: string, replacement: string) => atOnce(replaceText(source, { name, quote, replacement })),
    rewrite: (proposed: string, base = get()) => atOnce(rewriteText(source, { name, base, proposed })),
  };
}
