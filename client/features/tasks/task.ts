import { type Frozen, freeze, type Json, type Writable } from '../../../shared/base/json.js';
import { assertSpelling } from '../../../shared/base/options.js';
import type { Row } from '../../../shared/features/tasks/board.js';
import { isFinished, noSuchTask } from '../../../shared/features/tasks/lifecycle.js';
import type { TaskChanges, TaskInfo } from '../../../shared/features/tasks/operations.js';
import { PROGRESS, SPECS, type TaskComment } from '../../../shared/features/tasks/records.js';
import type { BoardView } from '../../../shared/features/tasks/view.js';
import type { Call, CallOptions } from '../../../shared/protocol/operations/table.js';
import { type Unsubscribe, unsubscribeAll } from '../../../shared/state/source.js';
import { mapRoot } from '../../../shared/yjs/roots.js';
import type { Claim, HeldClaim } from '../../work/claim.js';

/** @internal What the server last said of a task: all that there is of an archived one, and any large content. */
export interface Fetched {
  readonly task: TaskInfo;
  readonly comments?: readonly TaskComment[] | undefined;
}

/** @internal Calls `listener` once after each commit that changed a task. */
export function watchBoard({ ledger }: BoardView, listener: () => void): Unsubscribe {
  const own = (): void => listener();
  return unsubscribeAll([SPECS, PROGRESS].map((name) => ledger.watch((doc) => mapRoot(doc, name), own)));
}

export const notOnBoard = (id: string): Error =>
  noSuchTask(id, ' on the board. tasks.list() gives those that are, and tasks.fetch(id) also finds an archived one.');

/** The comments on a task. */
export interface TaskComments {
  /** All of them, oldest first, with the notes of hand-overs and the changes that reviewers requested. */
  get(): readonly TaskComment[];
  /** Adds one, and resolves once it is stored. */
  add(text: string, options?: CallOptions): Promise<void>;
}

export interface Task extends TaskInfo {}

/**
 * One task. Its fields always show what the replica holds now, and its methods ask the server.
 * @example
 * const fix = me.tasks.get('fix');
 * if (fix.status === 'review') await fix.approve();
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the static block adds the fields that the interface declares.
export class Task {
  /** Its id. */
  readonly id: string;
  readonly #view: BoardView;
  readonly #call: Call;
  #fetched: Fetched | undefined;
  /** The task as it was last seen on the board, and what that said. */
  #seen: { progress: Row['progress']; spec: Row['spec']; info: TaskInfo } | undefined;

  static {
    const fields: Record<Exclude<keyof TaskInfo, 'id'>, 0> = {
      ...{ title: 0, description: 0, status: 0, reason: 0, after: 0, blockedBy: 0, priority: 0, labels: 0 },
      ...{ assignee: 0, holder: 0, review: 0, attempts: 0, maxAttempts: 0, documents: 0, input: 0, result: 0 },
      ...{ large: 0, worker: 0, takenAt: 0, finishedAt: 0, note: 0, commentCount: 0, moves: 0, createdBy: 0 },
      ...{ time: 0, archived: 0 },
    };
    for (const field of Object.keys(fields)) {
      Object.defineProperty(Task.prototype, field, {
        get(this: Task) {
          return Reflect.get(this.toJSON(), field);
        },
      });
    }
  }

  /** @internal */
  constructor(view: BoardView, call: Call, id: string, fetched?: Fetched) {
    this.id = id;
    this.#view = view;
    this.#call = call;
    this.#fetched = fetched;
  }

  /** Its comments. */
  get comments(): TaskComments {
    return {
      get: () => {
        const row = this.#view.board.get(this.id);
        return row ? this.#view.comments(row) : (this.#fetched?.comments ?? []);
      },
      add: async (text, options) => void (await this.#call('task.comment', { id: this.id, text }, options)),
    };
  }

  /** All its fields as one frozen object. Throws `not_found` if it left the board before this handle saw it end. */
  toJSON(): TaskInfo {
    const row = this.#view.board.get(this.id);
    const fetched = this.#fetched?.task;
    if (!row) {
      const last = [fetched, this.#seen?.info].find((info) => info && isFinished(info.status));
      if (!last) throw notOnBoard(this.id);
      return last.archived ? last : freeze({ ...last, archived: true });
    }
    const seen = this.#seen;
    const { spec, progress } = row;
    // Why it is blocked, and where its documents are, can change while the task itself does not.
    const settled = row.status !== 'blocked' && row.status === seen?.info.status && !spec.documents;
    if (settled && seen.spec === spec && seen.progress === progress) return seen.info;
    let info = this.#view.info(row);
    for (const field of ['input', 'result'] as const) {
      const hash = info.large?.[field]?.hash;
      if (hash && hash === fetched?.large?.[field]?.hash) info = freeze({ ...info, [field]: fetched[field] });
    }
    this.#seen = { spec, progress, info };
    return info;
  }

  /** Fetches an input or a result that is too large for the ledger, after which `input` and `result` give it. */
  async load(options?: CallOptions): Promise<this> {
    this.remember(await this.#call('task.get', { id: this.id }, options));
    return this;
  }

  /** Calls `listener` after each change to the task, while it is on the board. Gives a function that stops the calls. */
  subscribe(listener: (task: this) => void): Unsubscribe {
    const read = (): string | undefined => this.#view.board.get(this.id) && JSON.stringify(this.toJSON());
    let seen = read();
    return watchBoard(this.#view, () => {
      const [before, now] = [seen, read()];
      seen = now;
      if (now !== undefined && now !== before) return listener(this);
    });
  }

  /** Accepts the result that this replica shows, so the task is done. It is refused if there is a newer one. */
  async approve(options?: CallOptions): Promise<void> {
    await this.#call('task.approve', this.#reviewed(), options);
  }

  #reviewed(): { id: string; finishedAt?: number | undefined } {
    const { stage, finishedAt } = this.#view.board.get(this.id)?.progress ?? {};
    return { id: this.id, ...(stage === 'review' && { finishedAt }) };
  }

  /**
   * Sends it back from review. It is ready again, and its next worker finds the text in `note`. It is refused if there
   * is a newer result than this replica shows.
   */
  async requestChanges(text: string, options?: CallOptions): Promise<void> {
    await this.#call('task.requestChanges', { ...this.#reviewed(), text }, options);
  }

  /** Makes a failed or cancelled task ready again, with all its attempts. */
  async retry(options?: CallOptions): Promise<void> {
    await this.#call('task.retry', { id: this.id }, options);
  }

  /** Cancels it. Its holder loses the claim, and the tasks that come after it stay blocked. */
  async cancel(reason?: string, options?: CallOptions): Promise<void> {
    await this.#call('task.cancel', { id: this.id, reason }, options);
  }

  /**
   * Replaces some fields of a task that is not done.
   * @example await task.update({ priority: 5, assignee: null });
   */
  async update(changes: TaskChanges, options?: CallOptions): Promise<void> {
    await this.#call('task.update', { ...changes, id: this.id }, options);
  }

  /** @internal */
  protected remember(fetched: Fetched): void {
    this.#fetched = fetched;
    this.#seen = undefined;
  }
}

/**
 * A task that this replica has taken. Its claim is renewed until one of the four moves below ends it, and they are
 * refused with `claim_lost` once the claim is lost.
 * @example
 * const mine = await me.tasks.take();
 * if (mine) await mine.finish(await solve(mine.input, mine.results, mine.signal));
 */
export class TakenTask extends Task {
  /** Pass it as the `claim` option of other operations, so that they are refused once the task is lost. */
  readonly claim: Claim;
  /** The results of the tasks that it comes after, by id, however large. One that gave none is missing. */
  readonly results: Readonly<Record<string, Frozen<Json>>>;
  readonly #claim: HeldClaim;
  readonly #call: Call;
  readonly #taken: Fetched;
  /** While this handle's own move is under way, the end of the claim is no loss. */
  #moving = 0;
  readonly #check: () => void;

  /** @internal */
  constructor(view: BoardView, call: Call, taken: Fetched, claim: HeldClaim, results: TakenTask['results']) {
    super(view, call, taken.task.id, taken);
    this.claim = this.#claim = claim;
    this.results = results;
    this.#call = call;
    this.#taken = taken;
    this.#check = () => {
      const row = view.board.get(this.id);
      if (this.#moving === 0 && row?.progress.holder?.fence !== claim.fence)
        claim.lose(row ? `the task is now ${row.status}` : 'the task is gone');
    };
    if (!claim.held) return;
    claim.signal.addEventListener('abort', watchBoard(view, this.#check));
    this.#check();
  }

  /** Aborts when the task is no longer this handle's: its claim is lost, it is cancelled, or a move has ended the work. */
  get signal(): AbortSignal {
    return this.#claim.signal;
  }

  /** Stores the result, after this replica's earlier writes. The task is then done, or waits for its review. */
  async finish(result?: Writable<Json>, options?: CallOptions): Promise<void> {
    const { task } = await this.#move((held) => this.#call('task.finish', { ...held, result }, options));
    if (!task.large?.result) return;
    const copy = JSON.parse(JSON.stringify(result));
    this.remember({ ...this.#taken, task: freeze({ ...task, input: this.#taken.task.input, result: copy }) });
  }

  /** Gives it up, so that it has failed. With `retry: true`, it is ready again if it has attempts left. */
  async fail(reason: string | Error, options: CallOptions & { readonly retry?: boolean } = {}): Promise<void> {
    assertSpelling('fail', options, ['retry']);
    const { retry, ...terms } = options;
    const input = { reason: reason instanceof Error ? reason.message : reason, retry };
    await this.#move((held) => this.#call('task.fail', { ...held, ...input }, terms));
  }

  /** Gives it back for any worker to take. That does not count as an attempt. */
  async release(options?: CallOptions): Promise<void> {
    await this.#move((held) => this.#call('task.release', held, options));
  }

  /** Assigns it to another member, who finds the text in `note`. That does not count as an attempt. */
  async handOver(member: string, note?: string, options?: CallOptions): Promise<void> {
    await this.#move((held) => this.#call('task.handOver', { ...held, to: member, note }, options));
  }

  async #move<T extends Fetched>(send: (held: { id: string; fence: number }) => Promise<T>): Promise<T> {
    this.#moving++;
    try {
      const answer = await send({ id: this.id, fence: this.#claim.fence });
      this.#claim.lose(`the task is now ${answer.task.status}`);
      if (!answer.task.large) this.remember({ ...this.#taken, task: answer.task });
      return answer;
    } finally {
      this.#moving--;
      if (this.#claim.held) this.#check();
    }
  }
}
