const TYPED = 'The tide turns twice a day, and boats wait. ';

/** Gives a function that runs an action, and gives the milliseconds of CPU time that the page's main thread spent. */
export async function meterOf(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const spent = async () =>
    Object.fromEntries(
      (await devtools.send('Performance.getMetrics')).metrics.map(({ name, value }) => [name, value * 1000]),
    );
  return async (action) => {
    const before = await spent();
    await action();
    const after = await spent();
    return { all: after.TaskDuration - before.TaskDuration, script: after.ScriptDuration - before.ScriptDuration };
  };
}

/** Types a sentence where the cursor is, and gives the cost of one keystroke with its frame. */
export async function keystrokeCost(page, measure) {
  const { all, script } = await measure(async () => {
    for (const key of TYPED) {
      await page.keyboard.type(key);
      await page.evaluate(() => new Promise(requestAnimationFrame));
    }
  });
  return { all: all / TYPED.length, script: script / TYPED.length };
}
