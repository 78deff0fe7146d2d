import { expect, onTestFinished, test } from 'vitest';
import { connectThrough } from '../../../client/connect.js';
import { systemDial } from '../../../client/replica/dial.js';
import { systemRuntime } from '../../../client/replica/runtime.js';
import { until } from '../../support/stock.js';
import { startWorld, WORKSPACE } from '../../support/world.js';

const never = () => new Promise<string>(() => {});

test('connect blames a token function that does not answer, not the server', async () => {
  const world = await startWorld();
  await expect(world.join('ann', { token: never, timeoutMs: 20 })).rejects.toThrow(/token function did not answer/);
});

test.each(['never', 'late'])('a replica reconnects after a token function that answers %s', async (when) => {
  const world = await startWorld();
  await world.create(['ann']);
  let expire = () => {};
  const after: typeof systemRuntime.after = (delayMs, action) => {
    if (delayMs === 30_000) expire = action;
    return systemRuntime.after(delayMs, action);
  };
  const answers: ((token: string) => void)[] = [];
  const fetches = [async () => world.tokens.ann, () => new Promise<string>((answer) => answers.push(answer))];
  if (when === 'never') fetches.push(fetches[0]);
  let calls = 0;
  const token = () => fetches[Math.min(calls++, fetches.length - 1)]();
  const ann = await connectThrough(
    await systemDial(),
    { ...systemRuntime, after },
    { url: world.url, workspace: WORKSPACE, token },
  );
  onTestFinished(() => ann.close());
  const errors: string[] = [];
  ann.on('error', ({ message }) => errors.push(message));

  await world.restart();
  await until(() => answers.length === 1);
  ann.shared.counter('n').add(1);
  expire();
  if (when === 'late') answers[0](world.tokens.ann);

  await ann.saved();
  expect(errors).toEqual([expect.stringContaining('token function did not answer')]);
});
