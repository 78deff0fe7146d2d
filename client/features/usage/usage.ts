import { readUsage, type Spending, type UsageReport, usageMap } from '../../../shared/features/usage/usage.js';
import type { CallOptions, Input } from '../../../shared/protocol/operations/table.js';
import { bindStore } from '../../../shared/state/external-store.js';
import { Handles } from '../../../shared/state/handles.js';
import type { Source, Unsubscribe } from '../../../shared/state/source.js';

/** Tokens, cost and errors. They lie in the ledger, so every member sees them and none can change another's. */
export class Usage {
  readonly #source: Source;
  readonly #ledger: Handles;

  /** @internal */
  constructor(ledger: Source) {
    this.#source = ledger;
    this.#ledger = new Handles(ledger);
    bindStore(this, 'get');
  }

  /** Gives each member's sums, and their total. */
  get(): UsageReport {
    return readUsage(this.#ledger);
  }

  /** Adds to this member's usage, and gives its new sums. */
  async record(spending: Input<'usage.record'>, options?: CallOptions): Promise<Spending> {
    return (await this.#source.host.call('usage.record', spending, options)).usage;
  }

  /** Calls `listener` whenever a member records usage. */
  subscribe(listener: (usage: UsageReport) => void): Unsubscribe {
    return usageMap(this.#ledger).subscribe(() => listener(this.get()));
  }
}
