import { fromBase64, toBase64 } from 'lib0/buffer';
import type { CallOptions } from '../../shared/protocol/operations/table.js';

/** A whole workspace at one revision, without tokens. */
export interface Snapshot {
  readonly revision: number;
  /** The files of a snapshot folder, by their paths inside it. */
  readonly files: ReadonlyMap<string, Uint8Array>;
}

export interface SnapshotOptions extends CallOptions {
  /** With false, private and team partitions are left out, with their rosters and authorship. */
  readonly private?: boolean | undefined;
  /** Adds the log, which holds deleted content too. */
  readonly history?: boolean | undefined;
}

type WireFile = { path: string; base64: string };

export const filesFromWire = (files: readonly WireFile[]): Snapshot['files'] =>
  new Map(files.map(({ path, base64 }) => [path, fromBase64(base64)]));

export const filesToWire = (files: Snapshot['files']): WireFile[] =>
  [...files].map(([path, bytes]) => ({ path, base64: toBase64(bytes) }));
