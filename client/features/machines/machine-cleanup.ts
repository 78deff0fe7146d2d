import type { Call, CallOptions, Input } from '../../../shared/protocol/operations/table.js';

/** The methods with which a replica and the admin client delete machines and their transitions. */
export class MachineCleanup {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /**
   * Deletes declared machines with their transitions, and gives their names. Give a name, `{ names }`, or
   * `{ finished: true }` for every machine that no event can move any more.
   */
  async deleteMachines(which: string | Input<'machine.delete'>, options?: CallOptions): Promise<readonly string[]> {
    return (await this.#call('machine.delete', typeof which === 'string' ? { names: [which] } : which, options))
      .deleted;
  }

  /**
   * Deletes all but the `keep` newest transitions of every machine, of the article and of each section, or of the
   * declared machines in `names`. No state changes. Gives how many were deleted.
   */
  async deleteTransitions(which: Input<'machine.deleteTransitions'>, options?: CallOptions): Promise<number> {
    return (await this.#call('machine.deleteTransitions', which, options)).deleted;
  }
}
