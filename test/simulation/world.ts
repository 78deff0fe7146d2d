import type { Commit } from '../../server/storage/store.js';
import type { Limits } from '../../shared/base/limits.js';
import { Clock } from './clock.js';
import { MemoryStore } from './memory-store.js';
import { Model } from './model.js';
import { type Address, Network } from './network.js';
import { Random } from './random.js';
import { Trace } from './trace.js';
import { wiretap } from './wiretap.js';

export const WORKSPACE = 'job';
export const NAMES = ['ann', 'bob', 'cy'];
export const TEAM = 'crew';

/** Checks more of a run than the model does. */
export interface Observer {
  /** The model has just applied this commit. */
  stored(commit: Commit): void;
  /** Gives what looks at each frame that leaves the server on a new connection. */
  wiretap(address: Address): (frame: Uint8Array) => void;
}

/** All that the server and its clients share in one run. */
export class World {
  readonly random: Random;
  readonly clock = new Clock();
  readonly trace = new Trace(this.clock);
  readonly model = new Model(this.trace);
  readonly disk = new MemoryStore((commits) => {
    for (const commit of commits) {
      this.model.stored([commit]);
      this.observer?.stored(commit);
    }
  });
  readonly network = new Network(this);
  /** The usual delays, and the chance that a call to the store goes wrong. */
  readonly weather: { networkMs: number; diskMs: number; diskFaults: number };
  /** The latest token that the operator has handed to each member. */
  readonly tokens = new Map<string, string>();

  observer: Observer | undefined;
  /** Those of the server's limits that this run sets otherwise. */
  limits: Partial<Limits> = {};

  constructor(seed: number) {
    this.random = new Random(seed);
    this.weather = { networkMs: this.random.pick([1, 5, 30]), diskMs: this.random.pick([0, 3, 15]), diskFaults: 0 };
  }

  wiretap(address: Address): (frame: Uint8Array) => void {
    const taps = [wiretap(this.model, this.trace, address), this.observer?.wiretap(address)];
    return (frame) => {
      for (const tap of taps) tap?.(frame);
    };
  }
}
