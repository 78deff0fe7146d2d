import { useState } from 'preact/hooks';
import type * as Y from 'yjs';
import { decodeTextFile, type Replica } from '../../index.js';
import { IconButton } from '../ui/icon.js';
import { canEdit, useMe } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { attempt } from '../ui/notices.js';

type Tab = 'comments' | 'research' | 'versions';

type Purpose = 'read' | 'write' | 'rename';

interface Choices {
  readonly preview: boolean;
  readonly authors: boolean;
  readonly panel: boolean;
  readonly tab: Tab;
  /** The id of the section that the panel is about. */
  readonly active?: string | undefined;
  readonly thread?: string | undefined;
  /** The passage of a comment that is being written. It follows edits meanwhile. */
  readonly selection?:
    | { readonly section: string; readonly range: readonly [Y.RelativePosition, Y.RelativePosition] }
    | undefined;
  /** A section to scroll to. Each request is a new object. */
  readonly target?: { readonly id: string; readonly to: Purpose } | undefined;
}

export interface ArticleState extends Choices {
  set(change: Partial<Choices>): void;
  goTo(id: string, to?: Purpose): void;
}

/** From this width the panel stands beside the article instead of over it. */
export const isWide = (): boolean => matchMedia('(min-width: 1180px)').matches;

export function useArticleState(href: string): ArticleState {
  const [choices, setChoices] = useState<Choices>({ preview: false, authors: false, panel: isWide(), tab: 'comments' });
  const set = (change: Partial<Choices>): void =>
    setChoices((old) =>
      Object.entries(change).every(([key, value]) => Reflect.get(old, key) === value) ? old : { ...old, ...change },
    );
  const goTo = (id: string, to: Purpose = 'read'): void => {
    location.hash = href;
    set({ active: id, target: { id, to } });
  };
  return { ...choices, set, goTo };
}

export function importFile(me: Replica): void {
  const input = Object.assign(document.createElement('input'), { type: 'file', accept: '.md,.markdown,.txt' });
  input.onchange = () =>
    attempt(async () => {
      const file = input.files?.[0];
      if (file) await me.article.importMarkdown(decodeTextFile(new Uint8Array(await file.arrayBuffer()), file.name));
    });
  input.click();
}

function download({ article, workspace }: Replica): void {
  const href = URL.createObjectURL(new Blob([article.toMarkdown()], { type: 'text/markdown' }));
  Object.assign(document.createElement('a'), { href, download: `${workspace}.md` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function ArticleControls({ state }: { state: ArticleState }) {
  const me = useMe();
  const { preview, authors, panel, set } = state;
  return (
    <div class="row controls">
      <IconButton
        icon="eye"
        label="Preview"
        pressed={preview}
        onClick={() => set({ preview: !preview, authors: false })}
      />
      <IconButton
        icon="authors"
        label="Colour by author"
        pressed={authors}
        onClick={() => set({ authors: !authors, preview: false })}
      />
      <IconButton
        icon="panel"
        label="Comments, research and versions"
        pressed={panel}
        onClick={() => set({ panel: !panel })}
      />
      <Menu
        label="Article actions"
        items={[
          ['Download Markdown', () => download(me)],
          canEdit(me) && me.article.sections.length === 0 && ['Import Markdown…', () => importFile(me)],
        ]}
      />
    </div>
  );
}
