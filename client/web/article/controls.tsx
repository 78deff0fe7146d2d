import { useState } from 'preact/hooks';
import type { Replica } from '../../index.js';
import { TextControls } from '../text/controls.js';
import { type Review, useReview } from '../text/review.js';
import { preambleSubject, sectionSubject } from '../text/subject.js';
import { chooseFiles, saveFile } from '../ui/files.js';
import { canEdit, useMe } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { navigate } from '../ui/route.js';

type Purpose = 'read' | 'write' | 'rename';

export interface ArticleState extends Review {
  /** A section to scroll to. Each request is a new object. */
  readonly target: { readonly id: string; readonly to: Purpose } | undefined;
  goTo(id: string, to?: Purpose): void;
  arrived(): void;
}

export const elementOf = (section = ''): HTMLElement | null => document.getElementById(`section-${section}`);

export function useArticleState(href: string): ArticleState {
  const me = useMe();
  const review = useReview();
  const [target, setTarget] = useState<ArticleState['target']>();
  const goTo = (id: string, to: Purpose = 'read'): void => {
    navigate(href);
    if (me.article.has(id)) review.set({ active: sectionSubject(me, me.article.section(id)).key });
    setTarget({ id, to });
  };
  return { ...review, target, goTo, arrived: () => setTarget(undefined) };
}

export function importFile(me: Replica): void {
  chooseFiles({ accept: '.md,.markdown,.txt' }, async ([file]) => {
    if (file) await (await import('./import-file.js')).importInto(me, file);
  });
}

async function download({ article, workspace }: Replica): Promise<void> {
  saveFile(`${workspace}.md`, (await import('./source.js')).markdownOf(article));
}

export function ArticleControls() {
  const me = useMe();
  return (
    <TextControls access={preambleSubject(me).access} format="prose" panelLabel="Comments, research and versions">
      <Menu
        label="Article actions"
        items={[
          ['Download Markdown', () => download(me)],
          canEdit(me) && me.article.sections.length === 0 && ['Import Markdown…', () => importFile(me)],
        ]}
      />
    </TextControls>
  );
}
