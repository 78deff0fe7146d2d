import { CoslateError } from '../../shared/protocol/errors.js';
import {
  type Access,
  type Answer,
  type Change,
  type ClientMessage,
  decodeClientFrame,
  encodeMessage,
  type Head,
  joinMessages,
  type ServerMessage,
} from '../../shared/protocol/messages.js';
import type { Member } from '../../shared/protocol/names.js';
import { execute, mayWrite, type Suspended } from '../operations/execute.js';
import { accessOf, type Caller } from '../workspace/access.js';
import type { Push, Sender } from '../workspace/admission.js';
import { endLoan, lend, loanOf } from '../workspace/client-ids.js';
import type { Sealed } from '../workspace/contents.js';
import { checkStateVector } from '../workspace/inspection.js';
import { Connection } from './connection.js';
import { lacking, ReplicaRooms } from './replica-rooms.js';

type Hello = Extract<ClientMessage, { type: 'hello' }>;

const PING = encodeMessage({ type: 'ping' });

/** A commit is encoded once for each set of partitions that its readers see. */
const commitMessages = new WeakMap<Sealed, Map<string, Uint8Array>>();

const stale = (reason: string): CoslateError =>
  new CoslateError('stale', `${reason} Read any unsaved work out of this replica, then connect again.`);

const connectedAgain = (): CoslateError => new CoslateError('unavailable', 'The replica has connected again.');

export const errorMessage = (error: CoslateError): Uint8Array =>
  encodeMessage({ type: 'error', error: error.toJSON() });

/** A replica: every partition that its member may read, in whole commits, on one socket. */
export class ReplicaConnection extends Connection implements Sender {
  protected readonly heartbeat = PING;
  protected readonly farewell = errorMessage;
  #session = '';
  /** See `LoanRecord`. */
  #hello: number | undefined;
  /** What the replica was last told, or undefined while it is ignored until its next `hello`. */
  #access: Access | undefined;
  #accepted: number | undefined;
  #messages: Uint8Array[] = [];
  readonly #rooms = new ReplicaRooms(this.workspace.awareness, (message) => this.#messages.push(message));

  get writer(): Member | undefined {
    return this.#access && this.caller;
  }

  accepted({ seq }: Push): void {
    const member = this.#access?.member.name ?? '';
    this.workspace.contents.directory.loans.set(`${this.client}`, {
      member,
      session: this.#session,
      seq,
      active: this.workspace.contents.nextRevision,
      hello: this.#hello,
    });
    this.#accepted = seq;
  }

  refused({ seq }: Push, error: CoslateError): void {
    this.#ignore();
    this.#send({ type: 'refused', seq, error: error.toJSON() });
  }

  protected begin(): void {}

  protected leave(): void {
    this.#rooms.follow(undefined);
  }

  protected read(frame: Uint8Array): number {
    const messages = decodeClientFrame(frame);
    for (const message of messages) {
      if (message.type === 'push') this.workspace.push({ sender: this, seq: message.seq, parts: message.parts });
      else if (message.type === 'awareness')
        this.aside((caller) =>
          this.workspace.awareness.update(message.partition, this.#rooms, caller, message.entries),
        );
      else
        this.inLoop((caller) => this.#handle(message, caller), message.type !== 'request' || mayWrite(message.request));
    }
    return messages.length;
  }

  protected show(sealed: Sealed, caller: Caller): void {
    const known = this.#access;
    if (!known) return;
    if (this.workspace.shared) {
      const loan = this.workspace.contents.directory.loans.get(`${this.client}`);
      if (loan?.session !== this.#session || loan.hello !== this.#hello) throw connectedAgain();
    }
    const access = sealed.accessChanged ? accessOf(this.workspace.contents.directory, caller) : known;
    if (access === known || JSON.stringify(access) === JSON.stringify(known)) this.#showChanges(sealed, known);
    else this.#showAccess(sealed, known, access);
    if (this.#accepted !== undefined) this.#send({ type: 'saved', seq: this.#accepted, head: this.#head });
    this.#accepted = undefined;
  }

  protected drain(): Uint8Array[] {
    return this.#messages.length === 0 ? [] : [joinMessages(this.#messages.splice(0))];
  }

  get #head(): Head {
    const { revision, id } = this.workspace.contents.head;
    return { revision, id };
  }

  async #handle(message: Exclude<ClientMessage, { type: 'push' | 'awareness' }>, caller: Caller): Promise<void> {
    if (message.type === 'hello') return this.#welcome(message, caller);
    if (!this.#access || this.client === undefined) return;
    if (message.type === 'request') {
      return this.#reply(message.seq, await execute(this.workspace, this.credential, message.request));
    }
    endLoan(this.workspace.contents.directory, caller.name, this.client);
    this.client = undefined;
    this.close(new CoslateError('closed', 'The replica has closed.'));
  }

  #reply(seq: number, outcome: Answer | Suspended): void {
    if (!('rest' in outcome)) {
      // The token has just expired, which says nothing about a request that may have taken effect before. Closing
      // makes the replica send it again with a fresh token.
      if (outcome.error?.code === 'unauthorized') throw CoslateError.from(outcome.error);
      this.#send({ type: 'reply', seq, head: this.#head, answer: outcome });
      return;
    }
    void outcome.rest.then((rest) =>
      this.inLoop(async () => {
        // A replica that is being ignored sends the request again after its next welcome.
        if (this.#access) this.#reply(seq, await rest());
      }, outcome.writes),
    );
  }

  async #welcome({ session, known, parts }: Hello, caller: Caller): Promise<void> {
    const { contents, environment, epoch, peers } = this.workspace;
    this.#ignore();
    if (known) await this.#assertSameHistory(known);
    const held = loanOf(contents.directory, caller.name, session);
    if (known && !held)
      throw stale(
        'The token is not for the member that this replica connected as, or newer replicas have taken its place (loans).',
      );
    const { client, seq } = held ?? lend(this.workspace, caller.name, session);
    // The earlier connection may be on another node, which sees this commit before it takes another push.
    this.#hello = held && this.workspace.shared ? contents.nextRevision : undefined;
    if (this.#hello)
      contents.directory.loans.set(`${client}`, {
        member: caller.name,
        session,
        seq,
        active: this.#hello,
        hello: this.#hello,
      });
    this.workspace.seal(null);
    // Writes still on their way over an earlier connection must not land after this welcome has called them unsaved.
    for (const peer of peers) {
      if (peer !== this && peer.client === client) peer.close(connectedAgain());
    }
    const access = accessOf(contents.directory, caller);
    const missing = access.partitions.map(({ name, generation }) => {
      const have = parts.find((part) => part.partition === name && part.generation === generation);
      return contents.catchUp(name, have && checkStateVector(have.bytes));
    });
    this.client = client;
    this.#session = session;
    this.#access = access;
    this.#send({
      type: 'welcome',
      head: this.#head,
      epoch,
      client,
      saved: seq,
      limits: environment.limits,
      access,
      parts: missing,
    });
    this.#rooms.follow(access);
  }

  /** An ignored replica is not told of changes in access, so it may not stay in any room. */
  #ignore(): void {
    this.#access = undefined;
    this.#rooms.follow(undefined);
  }

  async #assertSameHistory({ epoch, head }: NonNullable<Hello['known']>): Promise<void> {
    if (epoch !== this.workspace.epoch) throw stale('The workspace was deleted and created again.');
    const latest = this.#head;
    const { log, unstored } = this.workspace;
    const stored =
      head.revision < latest.revision
        ? (unstored.find(({ revision }) => revision === head.revision) ??
          (await log.commits(head.revision - 1, head.revision, []))[0])
        : latest;
    if (stored && (stored.revision !== head.revision || stored.id !== head.id)) {
      throw stale('This replica has seen commits that the server does not have, as after a restore from a backup.');
    }
  }

  #showChanges(sealed: Sealed, access: Access): void {
    const parts = sealed.changes.filter(({ partition }) => access.partitions.some(({ name }) => name === partition));
    if (parts.length === 0) return;
    const encoded = commitMessages.get(sealed) ?? new Map<string, Uint8Array>();
    const view = parts.map(({ partition }) => partition).join(' ');
    const message = encoded.get(view) ?? encodeMessage({ type: 'commit', head: this.#head, parts });
    commitMessages.set(sealed, encoded.set(view, message));
    this.#messages.push(message);
  }

  #showAccess(sealed: Sealed, known: Access, access: Access): void {
    const gained = new Set(lacking(access.partitions, known.partitions));
    const parts = access.partitions.flatMap((one): Change[] =>
      gained.has(one)
        ? [this.workspace.contents.catchUp(one.name)]
        : sealed.changes.filter(({ partition }) => partition === one.name),
    );
    this.#access = access;
    this.#send({ type: 'commit', head: this.#head, access, parts });
    this.#rooms.follow(access);
  }

  #send(message: ServerMessage): void {
    this.#messages.push(this.counted(encodeMessage(message)));
  }
}
