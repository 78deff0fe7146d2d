import { Corpus } from './corpus.js';
import { compose } from './draft.js';
import { planOutline } from './outline.js';
import { retrieval } from './research.js';
import { review } from './review.js';
import { revise } from './revise.js';
import { asSkill, type Skills, type Source } from './skills.js';

/** Skills that select and edit the sources' own sentences. The same task always gives the same result. */
export function ruleBasedSkills(sources: readonly Source[]): Skills {
  const corpus = Corpus.of(sources);
  return {
    label: 'rule-based, no model',
    takesWishes: false,
    plan: asSkill(({ topic }) => planOutline(corpus, topic)),
    ...retrieval(corpus),
    async *draft(task, options) {
      // One at a time, because a later comment may quote what an earlier one brought in.
      const text = (task.lessons ?? []).reduce(
        (draft, lesson) => revise(corpus, { ...task, draft, threads: [lesson] }).text,
        compose(task.snippets),
      );
      for (const [token] of text.matchAll(/\s*\S{1,16}|\s+/gu)) {
        options?.signal?.throwIfAborted();
        yield token;
      }
    },
    review: asSkill(review),
    revise: asSkill((task) => revise(corpus, task)),
  };
}
