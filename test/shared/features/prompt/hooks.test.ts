import { expect, test } from 'vitest';
import { nodeRuntime } from '../../../../server/base/runtime.js';
import { DEFAULT_LIMITS } from '../../../../shared/base/limits.js';
import { atOnce } from '../../../../shared/base/slices.js';
import { FEATURES } from '../../../../shared/features/index.js';
import { fitterFor } from '../../../../shared/features/prompt/budget.js';
import { buildPrompt } from '../../../../shared/features/prompt/build.js';
import { ChangeLog } from '../../../../shared/features/prompt/changes.js';
import { type PromptOptions, promptOptionsSchema } from '../../../../shared/features/prompt/prompt.js';
import { quoted } from '../../../../shared/features/prompt/quotation.js';
import { over } from '../../../../shared/features/prompt/series.js';
import type { Feature } from '../../../../shared/protocol/feature.js';
import { Handles } from '../../../../shared/state/handles.js';
import type { MemberView } from '../../../../shared/state/member-view.js';
import type { Source } from '../../../../shared/state/source.js';
import { createDoc } from '../../../../shared/yjs/doc.js';

const fit = fitterFor((text) => Math.ceil(text.length / 4));

const chores: Feature = {
  roots: [{ in: 'shared', root: 'list:chores', ownView: true }],
  prompt: {
    contribute({ view }) {
      const all = new Handles(view.source('shared')).list<string>('chores').get();
      const place = { part: 'workflow', rank: 'focus' } as const;
      const series = over(all, (text, index) => ({
        ...place,
        name: `${index}`,
        quotations: [quoted('chore', [], text)],
      }));
      return { instructions: ['Do your chores.'], entries: [{ ...place, name: 'later', from: 'start', ...series }] };
    },
    describeChange: (_, { name }) => (name === 'chores' ? { sentence: 'the chores have changed' } : undefined),
  },
};

function emptySource(name: string): Source {
  const doc = createDoc();
  const call = () => Promise.reject(new Error('There is no server.'));
  const host: Source['host'] = { runtime: nodeRuntime, limits: DEFAULT_LIMITS, transact: (action) => action(), call };
  return { name, doc, host, authorOf: () => 'ann', write: (_, change) => doc.transact(change), watch: () => () => {} };
}

function promptWith(features: readonly Feature[], options: Partial<PromptOptions> = {}) {
  const sources = new Map(['ledger', 'private/ann', 'shared'].map((name) => [name, emptySource(name)]));
  const view: MemberView = {
    member: () => ({ name: 'ann', role: 'editor', kind: 'agent' }),
    partitions: () => [...sources.keys()],
    source: (name) => sources.get(name) ?? expect.unreachable(),
  };
  const shared = new Handles(view.source('shared'));
  shared.list('chores').push('Sweep', 'Dust');
  shared.value('tone').set('dry');
  return atOnce(buildPrompt(features, view, promptOptionsSchema.parse(options), fit, [])).text;
}

test('a new feature shows its own data in a prompt, which without it is plain state', () => {
  const text = promptWith([...FEATURES, chores]);
  expect(text).toContain('Do your chores.');
  expect(text).toContain('## Workflow\n[chore]\n> Sweep\n> Dust');
  expect(text).toContain('tone = "dry"');
  expect(text).not.toContain('chores[0]');

  expect(promptWith([])).toContain('> chores[0] = "Sweep"');
});

test('a feature’s entries stay out when their part is not asked for', () => {
  expect(promptWith([chores], { parts: ['state'] })).not.toContain('Sweep');
});

test('a new feature words the changes to its own paths, and to no others', () => {
  const log = new ChangeLog();
  const commit = { revision: 1, time: 0, author: 'bob', operation: null, partition: 'shared' };
  log.add({ ...commit, kind: 'list', name: 'chores', edits: [] });
  log.add({ ...commit, kind: 'value', name: 'tone', after: 'dry' });

  expect(atOnce(log.summarize([...FEATURES, chores], [], 1000, fit)).text).toBe(
    '## Changes by others\n[change, by bob]\n> the chores have changed\n> shared:tone is now "dry"',
  );
});
