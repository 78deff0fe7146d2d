import { CoslateError } from '../../shared/base/errors.js';
import { isShort } from '../../shared/base/large-json.js';
import type { Member } from '../../shared/base/names.js';
import { Pace } from '../../shared/base/slices.js';
import {
  type Access,
  type Answer,
  type Change,
  type ClientMessage,
  decodeClientFrame,
  encodeMessage,
  encodeReply,
  type Head,
  joinMessages,
  NO_LOAN,
  type ServerMessage,
  type UnparsedRequest,
} from '../../shared/protocol/messages.js';
import type { Suspended } from '../dispatch/dispatcher.js';
import { accessOf, type Caller } from '../engine/admission/access.js';
import { clientIdLoanOf, lendClientId, returnClientId, UnstoredLoan } from '../engine/admission/client-ids.js';
import { checkStateVector } from '../engine/admission/inspection.js';
import type { Push, Sender } from '../engine/admission/push.js';
import type { Sealed } from '../engine/contents/contents.js';
import { rebasingSessions } from '../engine/contents/generations.js';
import { Connection } from './connection.js';
import { lacking, replicaAwareness } from './replica-awareness.js';
import { screeningFor, screenRequest } from './unparsed-request.js';

type Hello = Extract<ClientMessage, { type: 'hello' }>;

const PING = encodeMessage({ type: 'ping' });

const stale = (reason: string): CoslateError =>
  new CoslateError('stale', `${reason} Read any unsaved work out of this replica, then connect again.`);

const connectedAgain = (): CoslateError => new CoslateError('unavailable', 'The replica has connected again.');

export const errorMessage = (error: CoslateError): Uint8Array =>
  encodeMessage({ type: 'error', error: error.toJSON() });

/** A replica: every partition that its member may read, in whole commits, on one socket. */
export class ReplicaConnection extends Connection implements Sender {
  protected readonly heartbeat = PING;
  protected readonly farewell = errorMessage;
  rebasingSession: string | undefined;
  #session = '';
  /** The last push that arrived, and the first that a compaction has turned back. */
  #lastPush = 0;
  #turnedBack: { readonly partition: string; readonly seq: number } | undefined;
  /** See `ClientIdLoan`. */
  #hello: number | undefined;
  /** What the replica was last told, or undefined while it is ignored until its next `hello`. */
  #access: Access | undefined;
  #accepted: number | undefined;
  /** Set until the loan of a replica of release 0.1.0 is stored. */
  #unstored: UnstoredLoan | undefined;
  #messages: Uint8Array[] = [];
  readonly #awareness = replicaAwareness(this.workspace.awareness, this.transport.frames, (message) =>
    this.#messages.push(message),
  );

  get writer(): Member | undefined {
    return this.client === undefined ? undefined : this.#access && this.caller;
  }

  accepted({ seq }: Push): void {
    this.#setLoan(`${this.client}`, this.#access?.member.name ?? '', this.#session, seq);
    this.#accepted = seq;
  }

  refused({ seq }: Push, error: CoslateError): void {
    this.#ignore();
    const partition = Object(error.details).compacted;
    if (partition) this.#turnedBack = { partition, seq };
    this.#send({ type: 'refused', seq, error: error.toJSON() });
  }

  protected begin(): void {}

  protected leave(): void {
    this.#awareness.follow(undefined);
  }

  protected read(frame: Uint8Array): number {
    const { limits } = this.workspace.environment;
    const messages = decodeClientFrame(frame, screeningFor(frame, limits), limits.awarenessBytes);
    for (const message of messages) {
      if (message.type === 'request' || message.type === 'unparsed') this.requests++;
      if (message.type === 'push') {
        this.#lastPush = message.seq;
        this.workspace.push({ sender: this, seq: message.seq, parts: message.parts });
      } else if (message.type === 'awareness')
        this.atEndOfTick((caller) =>
          this.workspace.awareness.update(message.partition, this.#awareness, caller, message.entries),
        );
      else
        this.inLoop(
          (caller) => this.#handle(message, caller),
          message.type !== 'request' || this.transport.dispatcher.mayWrite(message.request),
        );
    }
    return messages.length;
  }

  protected show(sealed: Sealed, caller: Caller): void {
    const known = this.#access;
    if (!known) return;
    if (this.workspace.shared && this.client !== undefined) {
      const loan = this.workspace.contents.directory.loans.get(`${this.client}`);
      if (loan?.session !== this.#session || loan.hello !== this.#hello) throw connectedAgain();
    }
    if (this.#unstored && !this.#hasLoan) this.inLoop((caller) => this.#storeLoan(caller));
    const access = sealed.accessChanged ? this.#accessOf(caller) : known;
    if (access === known || JSON.stringify(access) === JSON.stringify(known)) this.#showChanges(sealed, known);
    else this.#showAccess(sealed, known, access);
    if (this.#accepted !== undefined) this.#send({ type: 'saved', seq: this.#accepted, head: this.#head });
    this.#accepted = undefined;
  }

  protected drain(): Uint8Array[] {
    if (this.#unstored && this.#hasLoan) {
      this.#unstored.end();
      this.#unstored = undefined;
    }
    return this.#messages.length === 0 ? [] : [joinMessages(this.#messages.splice(0))];
  }

  #accessOf(caller: Caller): Access {
    const carries = this.rebasingSession !== undefined;
    // Only a replica of release 0.1.0 does not carry, and it takes a role that it does not know for an editor.
    const role = caller.role === 'commenter' && !carries ? 'viewer' : caller.role;
    return accessOf(this.workspace.contents.directory, { ...caller, role }, carries);
  }

  get #hasLoan(): boolean {
    return this.workspace.contents.directory.loans.get(`${this.client}`) !== undefined;
  }

  #setLoan(client: string, member: string, session: string, seq: number): void {
    const { directory, nextRevision } = this.workspace.contents;
    directory.loans.set(client, { member, session, seq, active: nextRevision, hello: this.#hello });
  }

  /** Another commit has shown that there may be room now. */
  #storeLoan({ name: member }: Caller): void {
    if (this.client === undefined || this.#hasLoan) return;
    this.#setLoan(`${this.client}`, member, this.#session, 0);
    this.workspace.seal(null);
  }

  get #head(): Head {
    const { revision, id } = this.workspace.contents.head;
    return { revision, id };
  }

  async #handle(
    message: Exclude<ClientMessage, { type: 'push' | 'awareness' }> | UnparsedRequest,
    caller: Caller,
  ): Promise<void> {
    if (message.type === 'hello') return this.#welcome(message, caller);
    if (!this.#access) return;
    if (message.type !== 'close') {
      const { workspace, credential } = this;
      const { dispatcher } = this.transport;
      const read =
        message.type === 'request'
          ? message
          : await screenRequest(dispatcher.operations, workspace, credential, message.json);
      return this.#reply(
        read.seq,
        'refusal' in read ? read.refusal : await dispatcher.execute(workspace, credential, read.request),
      );
    }
    this.#unstored?.end();
    if (this.client !== undefined && this.#hasLoan)
      returnClientId(this.workspace.contents.directory, caller.name, this.client);
    this.client = undefined;
    this.close(new CoslateError('closed', 'The replica has closed.'));
  }

  async #reply(seq: number, outcome: Answer | Suspended): Promise<void> {
    if (!('rest' in outcome)) {
      // The token has just expired, which says nothing about a request that may have taken effect before. Closing
      // makes the replica send it again with a fresh token.
      if (outcome.error?.code === 'unauthorized') throw CoslateError.from(outcome.error);
      const reply = { type: 'reply', seq, head: this.#head, answer: outcome } as const;
      if (isShort(outcome)) this.#send(reply);
      else {
        const message = await new Pace(this.workspace.environment.runtime).run(encodeReply(reply));
        this.#messages.push(this.counted(message));
      }
      return;
    }
    void outcome.rest.then((rest) =>
      this.inLoop(async () => {
        // A replica that is being ignored sends the request again after its next welcome.
        if (this.#access) await this.#reply(seq, await rest());
      }, outcome.writes),
    );
  }

  /** Gives the replica its loan or a new one, and commits that. It gives none to a replica that only means to read. */
  #borrow({ session, known, unlent }: Hello, caller: Caller): { client: number; seq: number } | undefined {
    const { contents, subscribers } = this.workspace;
    const held = clientIdLoanOf(contents.directory, caller.name, session);
    // Another node would not know of a loan that this one only remembers.
    if (!this.rebasingSession && !unlent && !this.workspace.shared)
      this.#unstored = new UnstoredLoan(this.workspace, caller.name, session);
    const remembered = held ? undefined : this.#unstored?.client();
    // Without a stored loan, only its age tells the replica's member from a later one of the same name.
    const named = remembered !== undefined || unlent?.member === caller.name;
    if (known && !held && !(named && caller.since <= known.head.revision))
      throw stale(
        'The token is not for the member that this replica connected as, or newer replicas have taken its place (loans).',
      );
    if (!held && unlent?.borrow === false) return undefined;
    const { client, seq } =
      held ??
      (remembered === undefined ? lendClientId(this.workspace, caller.name, session) : { client: remembered, seq: 0 });
    if (!held && remembered === undefined) this.#unstored?.begin();
    // The earlier connection may be on another node, which sees this commit before it takes another push.
    this.#hello = held && this.workspace.shared ? contents.nextRevision : undefined;
    if (this.#hello) this.#setLoan(`${client}`, caller.name, session, seq);
    if (this.rebasingSession && !held) rebasingSessions(contents.directory).set(`${client}`, session);
    this.workspace.seal(null);
    // Writes still on their way over an earlier connection must not land after this welcome has called them unsaved.
    for (const subscriber of subscribers) {
      if (subscriber !== this && subscriber.client === client) subscriber.close(connectedAgain());
    }
    return { client, seq };
  }

  async #welcome(hello: Hello, caller: Caller): Promise<void> {
    const { session, known, parts } = hello;
    const { contents, environment, epoch, compactor } = this.workspace;
    this.#ignore();
    if (known) await this.#assertSameHistory(known);
    if (this.#turnedBack) compactor.postpone(this.#turnedBack.partition, this.#lastPush - this.#turnedBack.seq);
    this.#turnedBack = undefined;
    this.rebasingSession = hello.carries ? session : undefined;
    const loan = this.#borrow(hello, caller);
    const access = this.#accessOf(caller);
    const pace = new Pace(environment.runtime);
    const vectors = new Map(parts.toReversed().map((part) => [`${part.generation} ${part.partition}`, part.bytes]));
    const missing: Change[] = [];
    for (const { name, generation } of access.partitions) {
      const have = vectors.get(`${generation} ${name}`);
      missing.push(
        contents.catchUp(name, await pace.run(contents.document(name).encoding(have && checkStateVector(have)))),
      );
    }
    // It may have closed meanwhile, and would then never stop hearing awareness.
    if (!this.caller) return;
    this.client = loan?.client;
    this.#session = session;
    this.#access = access;
    this.#send({
      type: 'welcome',
      head: this.#head,
      epoch,
      client: loan?.client ?? NO_LOAN,
      saved: loan?.seq ?? 0,
      limits: environment.limits,
      access,
      parts: missing,
    });
    this.#awareness.follow(access);
  }

  /** An ignored replica is not told of changes in access, so it may not hear any partition's awareness. */
  #ignore(): void {
    this.#access = undefined;
    this.#awareness.follow(undefined);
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
    const sees = ({ partition }: Change): boolean => access.partitions.some(({ name }) => name === partition);
    const { changes, messages } = sealed;
    const parts = changes.every(sees) ? changes : changes.filter(sees);
    if (parts.length === 0) return;
    const view = parts === changes ? '' : parts.map(({ partition }) => partition).join(' ');
    let message = messages.get(view);
    if (!message) {
      message = encodeMessage({ type: 'commit', head: this.#head, parts });
      messages.set(view, message);
    }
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
    this.#awareness.follow(access);
  }

  #send(message: ServerMessage): void {
    this.#messages.push(this.counted(encodeMessage(message)));
  }
}
