import { execFileSync, spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';

const ROOT = resolve(import.meta.dirname, '../..');
const COMMIT = '59bd57a15121732d3f516cc492d0812482d1d102';

function git(...args: string[]) {
  if (spawnSync('git', ['cat-file', '-e', COMMIT], { cwd: ROOT }).status !== 0)
    throw new Error(
      `This test needs git, and release 0.1.0 (commit ${COMMIT}) in the checkout's history. ` +
        'In a shallow clone, run "git fetch --unshallow". In a copy without .git, clone the repository instead.',
    );
  return execFileSync('git', args, { cwd: ROOT, maxBuffer: 2 ** 26 });
}

/** A file as release 0.1.0 had it. */
export const releasedFile = (path: string) => git('show', `${COMMIT}:${path}`).toString();

/** Compiles release 0.1.0 into `dist` in an empty folder. It runs on this checkout's dependencies. */
export function buildRelease(folder: string) {
  const input = git('archive', COMMIT, 'client', 'server', 'shared', 'package.json', 'tsconfig.json');
  execFileSync('tar', ['-xf', '-'], { cwd: folder, input });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '--noCheck', '--declaration', 'false'], { cwd: folder, encoding: 'utf8' });
}
