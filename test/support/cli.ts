import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { scratchFolder } from './world.js';

/** `npm test` builds it first. Before running one test file by itself, run `npm run build`. */
const MAIN = fileURLToPath(new URL('../../dist/server/cli/main.js', import.meta.url));

export interface CliOptions {
  /** By default a new, empty folder. */
  cwd?: string;
  /** Added to this process's environment, from which all `COSLATE_` variables are left out. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
}

export interface CliResult {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** Starts the built command line as a real process, which is killed when the test ends. */
export function spawnCli(args: string[], { cwd = scratchFolder(), env, stdin }: CliOptions = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('COSLATE_'));
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: { ...Object.fromEntries(inherited), ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      output[name] += text;
    });
  }
  // A command that fails early never reads its input.
  child.stdin.on('error', () => {}).end(stdin);
  const exited = new Promise<CliResult>((resolve) =>
    child.on('close', (code, signal) => resolve({ code, signal, ...output })),
  );
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop('SIGKILL')));

  /** Waits for the process to print something, and rejects if it ends first. */
  const printed = (pattern: RegExp, stream: 'stdout' | 'stderr' = 'stdout') =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output[stream]);
        if (match) resolve(match);
      };
      child[stream].on('data', look);
      look();
      void exited.then(({ stderr }) => reject(new Error(`It ended without printing ${pattern}: ${stderr}`)));
    });
  return { child, cwd, output, exited, stop, printed };
}

/** Runs a command to its end. */
export const runCli = (args: string[], options?: CliOptions) => spawnCli(args, options).exited;

/** Runs `coslate serve` on a free port, and gives `run` for commands in the same folder. */
export async function serveCli(args: string[] = [], options: CliOptions = {}) {
  const server = spawnCli(['serve', '--port', '0', ...args], options);
  const [url] = await server.printed(/http:\/\/\S+(?=\n)/);
  return { ...server, url, run: (...command: string[]) => runCli(command, { ...options, cwd: server.cwd }) };
}

/** Gives a function that runs commands against a server of `startWorld`, or any other. */
export function cliFor(url: string, key: string, cwd = scratchFolder()) {
  return (...args: string[]) => runCli(args, { cwd, env: { COSLATE_URL: url, COSLATE_ADMIN_KEY: key } });
}

/** What a failed command gives: exit code 1, nothing on stdout, and one line on stderr. */
export const refusal = (message: RegExp) => ({
  code: 1,
  signal: null,
  stdout: '',
  stderr: expect.stringMatching(new RegExp(`^error: .*(?:${message.source}).*\\n$`)),
});
