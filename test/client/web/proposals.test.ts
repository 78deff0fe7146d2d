import { EditorState, type TransactionSpec } from '@codemirror/state';
import type { EditorView } from '@codemirror/view';
import { expect, test } from 'vitest';
import { laidOut, type Proposal, proposals } from '../../../client/web/editor/proposals.js';
import { Proposer } from '../../../client/web/editor/proposer.js';
import { Suggesting } from '../../../client/web/editor/suggesting.js';
import { Random } from '../../simulation/random.js';
import { workspaceWith } from '../../support/world.js';

const WORDS = ['', '', 'a', 'b', ' ', '\n', 'sea ', ' tide', '.\n\n'];

/** A text with proposals: as the editor shows it, or as it would be if they were accepted. */
const withProposals = (text: string, list: readonly Proposal[], how: 'shown' | 'accepted'): string =>
  list.reduceRight(
    (all, { from, to, proposed }) => all.slice(0, how === 'shown' ? to : from) + proposed + all.slice(to),
    text,
  );

/** What a reader takes a position to be, who passes over struck words. */
const unstruck = (state: EditorState, position: number): number =>
  laidOut(state.field(proposals)).reduce(
    (at, { start, middle }) => at - Math.max(0, Math.min(position, middle) - start),
    position,
  );

test('whatever is typed while suggesting reads as the same edit would, and the editor follows others’ edits', async () => {
  const { ann } = await workspaceWith('ann');
  for (let seed = 1; seed <= 30; seed++) {
    const random = new Random(seed);
    const upTo = (most: number): number => random.below(most + 1);
    const plan = ann.shared.document(`${seed}.md`);
    plan.append('Tides rise.\nA sea bird waits a bit.');
    const root = ann.shared.doc.getText(`text:${plan.name}`);
    const proposer = new Proposer(root, plan.suggestions, 'ann');
    const suggesting = new Suggesting(proposer);
    // The binding reads a view's state and dispatches to it, which needs no browser.
    const view = {
      state: EditorState.create({ doc: plan.get(), extensions: proposals }),
      dispatch(spec: TransactionSpec) {
        view.state = suggesting.translate(view.state.update(spec)).state;
      },
    } as EditorView & { state: EditorState };
    root.observe(({ delta }) => suggesting.refresh(view, delta));

    for (let step = 0; step < 40; step++) {
      const insert = random.pick(WORDS);
      const where = `seed ${seed}, step ${step}`;
      if (upTo(4) === 0) {
        const index = upTo(root.length);
        plan.splice(index, upTo(Math.min(4, root.length - index)), insert);
        // Those that the edit made stale or crowded are no longer typed in.
        const own = proposer.own().map(({ id }) => id);
        plan.suggestions.dismiss(plan.suggestions.get().flatMap(({ id }) => (own.includes(id) ? [] : id)));
      } else {
        const { state } = view;
        const text = plan.get();
        const from = upTo(state.doc.length);
        const to = from + upTo(Math.min(random.pick([0, 1, 8]), state.doc.length - from));
        const before = withProposals(text, proposer.own(), 'accepted');
        view.dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length } });
        const head = before.slice(0, unstruck(state, from)) + insert;
        expect(plan.get(), where).toBe(text);
        expect(withProposals(text, proposer.own(), 'accepted'), where).toBe(head + before.slice(unstruck(state, to)));
        expect(unstruck(view.state, view.state.selection.main.head), where).toBe(head.length);
        expect(plan.suggestions.get(), where).toHaveLength(proposer.own().length);
      }
      expect(view.state.doc.toString(), where).toBe(withProposals(plan.get(), proposer.own(), 'shown'));
    }
    await ann.saved();
  }
});
