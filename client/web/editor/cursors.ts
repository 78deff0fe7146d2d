import type { EditorState, Extension, Range } from '@codemirror/state';
import { Decoration, type DecorationSet, ViewPlugin, type ViewUpdate, WidgetType } from '@codemirror/view';
import * as Y from 'yjs';
import type { Replica } from '../../index.js';
import { hueOf } from '../ui/people.js';
import { indexOf } from './positions.js';
import { indexAt, positionOf } from './proposals.js';

class Caret extends WidgetType {
  constructor(
    readonly name: string,
    readonly hue: string,
  ) {
    super();
  }

  override eq(other: Caret): boolean {
    return other.name === this.name && other.hue === this.hue;
  }

  /** The name is drawn by CSS, so it is never part of the text that is copied or read out. */
  toDOM(): HTMLElement {
    const caret = Object.assign(document.createElement('span'), { className: `caret ${this.hue}`, ariaHidden: 'true' });
    caret.dataset.name = this.name;
    return caret;
  }
}

/**
 * Shares this editor's cursor and draws the others', in y-codemirror.next's format. Its own plugin would put a colour
 * from the other member into a style attribute, and stops for good at the first malformed cursor.
 */
export function cursors(me: Replica, root: Y.Text): Extension {
  const awareness = me.presence.awareness();
  const others = (state: EditorState): DecorationSet => {
    const ranges: Range<Decoration>[] = [];
    for (const [client, { cursor }] of awareness.getStates()) {
      const name = client !== awareness.clientID && cursor && awareness.memberOf(client)?.name;
      const index = name ? indexOf(root, cursor.head) : undefined;
      if (!name || index === undefined) continue;
      const head = positionOf(state, index, -1);
      const anchor = positionOf(state, indexOf(root, cursor.anchor) ?? index, -1);
      const hue = hueOf(me, name);
      if (anchor !== head)
        ranges.push(Decoration.mark({ class: `by ${hue}` }).range(Math.min(anchor, head), Math.max(anchor, head)));
      ranges.push(Decoration.widget({ widget: new Caret(me.displayNameOf(name), hue), side: 1 }).range(head));
    }
    return Decoration.set(ranges, true);
  };

  return ViewPlugin.define(
    (view) => {
      let frame = 0;
      let shared: unknown;
      const withdraw = (): void => {
        if (shared && awareness.getLocalState()?.cursor === shared) awareness.setLocalStateField('cursor', null);
        shared = undefined;
      };
      const share = (): void => {
        const { anchor, head } = view.state.selection.main;
        const at = (position: number) => Y.createRelativePositionFromTypeIndex(root, indexAt(view.state, position));
        const cursor = { anchor: at(anchor), head: at(head) };
        if (JSON.stringify(cursor) === JSON.stringify(shared)) return;
        shared = cursor;
        awareness.setLocalState({
          ...awareness.getLocalState(),
          user: { name: me.displayNameOf(me.member.name) },
          cursor,
        });
      };
      // Awareness can change in the middle of an editor's update, when nothing may be dispatched.
      const redraw = (): void => {
        frame ||= requestAnimationFrame(() => {
          frame = 0;
          const next = others(view.state);
          if (next.size + plugin.decorations.size === 0) return;
          plugin.decorations = next;
          view.dispatch({});
        });
      };
      const heard = (_changes: unknown, origin: unknown): unknown => origin === 'local' || redraw();
      const plugin = {
        decorations: others(view.state),
        update({ changes, docChanged, selectionSet, focusChanged }: ViewUpdate): void {
          plugin.decorations = plugin.decorations.map(changes);
          if (docChanged) redraw();
          if (view.hasFocus && !view.state.readOnly && (selectionSet || focusChanged)) share();
          else if (focusChanged && document.hasFocus()) withdraw();
        },
        destroy(): void {
          cancelAnimationFrame(frame);
          awareness.off('change', heard);
          withdraw();
        },
      };
      awareness.on('change', heard);
      return plugin;
    },
    { decorations: (plugin) => plugin.decorations },
  );
}
