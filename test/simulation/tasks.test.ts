import { taskHandlers } from '../../server/features/tasks/handlers.js';
import { Board } from '../../shared/features/tasks/board.js';
import { testScenario } from './scenario-tests.js';
import { tamper } from './tamper.js';
import { taskScenario } from './tasks.js';

testScenario('tasks', taskScenario, {
  expected: [
    'handled',
    'built on a result',
    'task finish to done',
    'task finish to review',
    'task approve to done',
    'task handOver to ready',
    'task fail to ready',
    'task fail to failed',
    'task @expire to ready',
    'task @expire to failed',
    'stored task.archive',
    'error claim_lost',
  ],
  bugs: [
    {
      rule: 'only the holder finishes',
      bug: 'a finish is not fenced',
      plant: () =>
        tamper(taskHandlers, 'task.finish', (_handlers, finish, context, input) =>
          finish(context, { ...input, fence: undefined }),
        ),
    },
    ...(
      [
        ['tasks run in order', 'blocked'],
        ['one holder at a time', 'active'],
      ] as const
    ).map(([rule, status]) => ({
      rule,
      bug: `the best task may be one that is ${status}`,
      plant: () =>
        tamper(Board.prototype, 'best', (board, best, ...wanted) => {
          const unassigned = [...board.withStatus(status)].find(({ spec }) => !spec.assignee && !spec.maxAttempts);
          return unassigned ?? best(...wanted);
        }),
    })),
  ],
});
