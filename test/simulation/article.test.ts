import { ANNOTATION_KINDS } from '../../shared/annotations/kinds.js';
import { Section } from '../../shared/features/article/section.js';
import { articleScenario } from './article.js';
import { testScenario } from './scenario-tests.js';
import { tamper } from './tamper.js';

testScenario('article', articleScenario, {
  expected: [
    'moved a passage',
    'conflict of a rewrite',
    'accepted a suggestion',
    'accepted a suggestion made on purpose',
    'a commenter suggested',
    'approved',
    'changed since approval',
    'erased',
    'stored history.restore',
    'stored history.revert',
  ],
  bugs: [
    ...(['comments', 'suggestions', 'versions'] as const).map((kind) => ({
      rule: 'erasure' as const,
      bug: `a purge leaves ${kind} as they are`,
      plant: () => tamper(ANNOTATION_KINDS[kind], 'redact', (_kind, _redact, stored) => stored),
    })),
    {
      rule: 'anchors hold',
      bug: 'comments are not anchored again',
      plant: () => tamper(ANNOTATION_KINDS.comments, 'reanchor', (_kind, _reanchor, stored) => stored),
    },
    {
      rule: 'an approval covers what was read',
      bug: 'an approval names the present draft',
      plant: () => tamper(Section.prototype, 'approve', (section, approve) => approve(section.draft.get())),
    },
  ],
});
