import { InvalidArgumentError, Option } from 'commander';
import { quote } from '../../shared/base/errors.js';
import { note } from './output.js';

function parseEncoding(name: string): string {
  try {
    return new TextDecoder(name).encoding;
  } catch {
    throw new InvalidArgumentError('Give an encoding such as utf-8, windows-1250, koi8-r or shift_jis.');
  }
}

export const encodingOption = (of: string): Option =>
  new Option('--encoding <name>', `the encoding of ${of}, such as windows-1250 (default: detected)`).argParser(
    parseEncoding,
  );

/** Decodes a user's file, and says which encoding was detected unless that is UTF-8. */
export async function decodeFile(
  bytes: Uint8Array,
  name: string,
  encoding?: string,
  { say = note, allowBlank = false } = {},
): Promise<string> {
  const { decodeTextFile } = await import('../../shared/base/text-file.js');
  const onDetected = (detected: string): void =>
    say(`Read ${quote(name, 300)} as ${detected}. If that is wrong, name its encoding with --encoding.`);
  return decodeTextFile(bytes, name, { encoding, onDetected, allowBlank });
}
