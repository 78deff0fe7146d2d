import { selectionOf, type WhichMessages } from '../../../shared/features/messages/which-messages.js';
import type { Call, CallOptions, Input } from '../../../shared/protocol/operations/table.js';

/** The method with which a replica and the admin client delete messages. */
export class MessageCleanup {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /**
   * Deletes messages for all their readers, and gives how many. Name the messages, or give conditions such as
   * `{ before: revision }`. A member deletes those that it sent, an owner also any to everyone or to its teams, and the
   * admin key any at all.
   */
  async deleteMessages(which: WhichMessages | Input<'message.delete'>, options?: CallOptions): Promise<number> {
    return (await this.#call('message.delete', selectionOf(which), options)).deleted;
  }
}
