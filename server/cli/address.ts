import { readFileSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { assertKnownFormat, CoslateError, codeOf, messageOf, quote } from '../../shared/base/errors.js';
import { replaceFile } from '../base/replace-file.js';

const VERSION = 1;

/** What a running server leaves in its data folder, so that other commands find it. */
interface AddressRecord {
  readonly version: number;
  readonly url: string;
  readonly host: string;
  readonly pid: number;
  /** Tells the process from a later one with the same id, where the system can say. */
  readonly started: string | undefined;
}

const addressFile = (folder: string): string => join(folder, 'server.json');

function startOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // After the program's name, which may hold spaces, come the state and, 19 fields on, the start time.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (fields[0] === 'Z') return 'ended';
    return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}/${fields[19]}`;
  } catch {
    return undefined;
  }
}

function isRunning({ pid, started }: AddressRecord): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) !== 'EPERM') return false;
  }
  return started === undefined || (startOf(pid) ?? started) === started;
}

/** Call it, and the function that it gives to take the record away, while holding the folder. */
export function recordAddress(folder: string, url: string): () => void {
  const file = addressFile(folder);
  const record: AddressRecord = {
    version: VERSION,
    url,
    host: hostname(),
    pid: process.pid,
    started: startOf(process.pid),
  };
  replaceFile(file, `${JSON.stringify(record)}\n`);
  return () => rmSync(file, { force: true });
}

/** The address of the folder's server. A dead server's is never given: another program may have its port by now. */
export function findAddress(folder: string): string {
  const refusal = (cause: string): CoslateError =>
    new CoslateError(
      'unavailable',
      `${cause} Start one with "coslate serve", name another folder with --data, or set COSLATE_URL.`,
    );
  const where = `the data folder ${quote(folder, 300)}`;
  let record: AddressRecord;
  try {
    record = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(addressFile(folder))));
    if (typeof record?.version === 'number') assertKnownFormat('server.json', record.version, VERSION);
    if (typeof record?.url !== 'string' || !(record.pid > 0)) throw new Error('server.json holds no address');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw refusal(`No server is running on ${where}.`);
    throw refusal(`Cannot tell which server has ${where}: ${messageOf(error).replace(/\.$/, '')}.`);
  }
  if (record.host !== hostname()) throw refusal(`The server of ${where} was started on another machine.`);
  if (!isRunning(record)) throw refusal(`The server of ${where} is no longer running.`);
  return record.url;
}
