// Coslate counts in a document's Markdown, and Tiptap in its own positions. Yjs's relative positions join the two.
import { Extension } from '@tiptap/core';
import { type EditorState, Plugin, PluginKey } from '@tiptap/pm/state';
import { Decoration, DecorationSet } from '@tiptap/pm/view';
import {
  absolutePositionToRelativePosition,
  relativePositionToAbsolutePosition,
  ySyncPluginKey,
} from '@tiptap/y-tiptap';
import { type Document, fromEditorRange, type Partition, toEditorRange } from 'coslate';

function syncOf(state: EditorState) {
  const sync = ySyncPluginKey.getState(state);
  if (!sync) throw new Error('The editor needs the Collaboration extension.');
  return sync;
}

/** The passage that is selected in the editor, to comment on. */
export function selectedPassage(partition: Partition, state: EditorState) {
  const { type, binding } = syncOf(state);
  const relative = (at: number) => absolutePositionToRelativePosition(at, type, binding.mapping);
  const { from, to } = state.selection;
  return fromEditorRange(partition, 'default', { from: relative(from), to: relative(to) });
}

function decorationsOf(partition: Partition, page: Document, state: EditorState): DecorationSet {
  const { doc, type, binding } = syncOf(state);
  const mark = (passage: { from: number; to: number } | undefined, name: string) => {
    const range = passage && toEditorRange(partition, page.name, passage);
    if (!range) return [];
    const from = relativePositionToAbsolutePosition(doc, type, range.from, binding.mapping);
    const to = relativePositionToAbsolutePosition(doc, type, range.to, binding.mapping);
    if (from === null || to === null) return [];
    if (from < to) return Decoration.inline(from, to, { class: name });
    return Decoration.widget(from, () => Object.assign(document.createElement('span'), { className: name }));
  };
  return DecorationSet.create(state.doc, [
    ...page.comments.unresolved().flatMap(({ passage }) => mark(passage, 'commented')),
    // A suggestion that only inserts has no passage.
    ...page.suggestions.get().flatMap(({ passage, index }) => mark(passage ?? { from: index, to: index }, 'suggested')),
  ]);
}

const key = new PluginKey<DecorationSet>('highlights');

/** Highlights the passages of open threads and suggestions. They are decorations, so the text itself has no marks. */
export function highlights(partition: Partition, page: Document) {
  const plugin = new Plugin<DecorationSet>({
    key,
    state: {
      init: () => DecorationSet.empty,
      apply: (change, old) => change.getMeta(key) ?? old.map(change.mapping, change.doc),
    },
    props: { decorations: (state) => key.getState(state) },
    view(view) {
      // Typing calls the listener in the middle of the editor's own update, so it waits for that to end.
      const redraw = () =>
        queueMicrotask(() => {
          if (!view.isDestroyed) view.dispatch(view.state.tr.setMeta(key, decorationsOf(partition, page, view.state)));
        });
      redraw();
      return { destroy: page.subscribe(redraw) };
    },
  });
  return Extension.create({ name: 'highlights', addProseMirrorPlugins: () => [plugin] });
}
