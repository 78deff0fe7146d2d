import { isDeepStrictEqual } from 'node:util';
import * as Y from 'yjs';
import type { Replica } from '../../client/replica.js';
import { decodeEntry } from '../../server/engine/contents/entry.js';
import type { Commit } from '../../server/storage/store.js';
import { Article } from '../../shared/features/article/article.js';
import type { Section } from '../../shared/features/article/section.js';
import { pastSource } from '../../shared/history/view.js';
import { ValueMap } from '../../shared/state/map.js';
import { Process } from './clock.js';
import { Erasure } from './erasure.js';
import type { Address } from './network.js';
import { headingsOf, isTidy, Sentences, wordsIn } from './sentences.js';
import { LIMITS } from './server.js';
import type { Observer, World } from './world.js';

const READER = { name: 'model', role: 'viewer', kind: 'agent' } as const;

/** These carry words from a member's own copy, which may be older than a purge. */
const TAKE_WORDS = ['text.rewrite', 'text.suggest', 'suggestion.add', 'comment.add'];

interface Approved {
  readonly section: string;
  readonly by: string;
  readonly time: number;
  readonly text: string;
  /** A purge took part of the text away, so it can no longer be told from another. */
  redacted?: boolean;
}

function summarize({ claimName, status, draft, feedback, suggestions, versions, approval, transitions }: Section) {
  const rangeOf = (passage: { from: number; to: number; text: string } | undefined) => passage && { ...passage };
  return {
    key: claimName,
    status,
    draft: draft.get(),
    versions: versions.map(({ text }) => text),
    approval: approval && { time: approval.time, changed: approval.changed },
    lastMove: transitions.at(-1),
    moves: transitions.length,
    threads: new Map(feedback.get().map(({ id, passage }) => [id, rangeOf(passage)])),
    suggestions: new Map(suggestions.get().map(({ id, passage }) => [id, rangeOf(passage)])),
    /** What a suggestion's author wrote is present content, though no draft has it. */
    proposed: suggestions
      .get()
      .flatMap(({ base, proposed }) => wordsIn(proposed).filter((word) => !base.includes(word))),
  };
}

type Summary = ReturnType<typeof summarize>;

/** Follows the article through the log, and holds each commit and each replica to the article's rules. */
export class ArticleChecks implements Observer {
  readonly sentences = new Sentences();
  /** What members have asked to approve. */
  readonly read: { by: string; text: string }[] = [];
  readonly #world: World;
  readonly #erasure: Erasure;
  readonly #approvals: Approved[] = [];
  /** By revision, the sections. */
  readonly #past: Summary[][] = [[]];
  readonly #host;

  constructor(world: World) {
    this.#world = world;
    this.#erasure = new Erasure(world);
    this.#host = { runtime: new Process(world.clock, world.random), limits: LIMITS };
  }

  wiretap(address: Address): (frame: Uint8Array) => void {
    return this.#erasure.wiretap(address);
  }

  stored(commit: Commit): void {
    const { revision, operation, entries, erases } = commit;
    const before = this.#past.at(-1) ?? [];
    const content = entries.filter(({ stream }) => stream === 'shared' || stream === 'ledger');
    const after = content.length > 0 ? this.#article().sections.map(summarize) : before;
    this.#past.push(after);
    const written = wordsIn(content);
    const purges = operation === 'partition.purge' && erases.includes('shared');
    if (purges) this.#purged(before, after, revision);
    if (TAKE_WORDS.includes(operation ?? '')) this.#erasure.rewritten(written);
    this.#checkCommenter(commit, before, after);
    this.#erasure.inspect(content, revision, `The commit ${revision}`);

    for (const now of content.length > 0 ? after : []) {
      const was = before.find(({ key }) => key === now.key);
      if (was && now.moves > was.moves && now.lastMove?.event === 'approve') this.#approved(now, commit);
      if (was && operation === 'text.rewrite') this.#rewritten(was, now, written);
      this.#checkApproval(now, undefined, `At revision ${revision}`);
    }
    for (const word of written) {
      const sentence = this.sentences.byWord.get(word);
      if (sentence) sentence.revision ??= revision;
    }
  }

  /** A restore has brought back the drafts, with all that belongs to them. */
  restored(point: number, revision: number): void {
    const [then, now] = [point, revision].map((at) => this.#past[at]?.map(({ lastMove, moves, ...rest }) => rest));
    this.#assertSame(then, now, `restoring revision ${point} at ${revision}`);
  }

  /** What a replica shows, whatever it has yet to save. */
  check(me: Replica): void {
    for (const section of me.article.sections)
      this.#checkApproval(summarize(section), section.approval?.by, `For ${me.member.name}`);
  }

  /** At rest: each sentence is by its writer, or by a member who has retyped it. */
  checkAuthors(me: Replica, retyped: ReadonlySet<string>): void {
    for (const { text, author } of me.article.sections.flatMap(({ draft }) => draft.blame())) {
      for (const word of wordsIn(text)) {
        const writer = this.sentences.byWord.get(word)?.author;
        if (writer !== author && !retyped.has(`${author} ${word}`))
          this.#world.trace.broke('true authorship', `${writer}'s ${word} reads as ${author}'s to ${me.member.name}.`);
      }
    }
  }

  #source(name: string) {
    return pastSource(name, this.#world.model.docs.get(name) ?? new Y.Doc(), () => '', this.#host);
  }

  #article(): Article {
    return new Article({ shared: this.#source('shared'), ledger: this.#source('ledger'), member: () => READER });
  }

  /** A commenter writes only by operations, and those change no draft, status or version. */
  #checkCommenter({ revision, operation, entries }: Commit, before: Summary[], after: Summary[]): void {
    const roles = new ValueMap<{ role: string }>(this.#source('ledger'), 'members');
    const updates = entries.flatMap(({ stream, bytes }) => (stream === 'shared' ? decodeEntry(bytes) : []));
    if (!updates.some(({ author }) => roles.get(author)?.role === 'commenter')) return;
    const [then, now] = [before, after].map((all) =>
      all.map(({ draft, status, versions }) => [draft, status, versions]),
    );
    if (operation === null || !isDeepStrictEqual(then, now))
      this.#world.trace.broke('no surprises', `A commenter changed content at revision ${revision}.`);
  }

  #approved({ key, draft, lastMove }: Summary, { entries }: Commit): void {
    const ledger = entries.find(({ stream }) => stream === 'ledger');
    const by = (ledger && decodeEntry(ledger.bytes)[0]?.author) ?? '';
    this.#approvals.push({ section: key, by, time: lastMove?.time ?? 0, text: draft });
    this.#world.trace.note('approved', `${key} by ${by}`);
    if (!this.read.some((one) => one.by === by && one.text === draft))
      this.#world.trace.broke('an approval covers what was read', `${by} approved a draft that it had not read.`);
  }

  #checkApproval({ key, status, draft, approval }: Summary, by: string | undefined, when: string): void {
    const { trace } = this.#world;
    const truthful = (one: Approved) =>
      one.section === key &&
      one.time === approval?.time &&
      one.by === (by ?? one.by) &&
      (approval.changed ? one.text !== draft || one.redacted : one.text === draft);
    if (approval?.changed) trace.note('changed since approval', key);
    if (status === 'complete' ? !this.#approvals.some(truthful) : approval)
      trace.broke(
        'an approval covers what was read',
        `${when}, ${key} is ${status}: ${JSON.stringify({ by, ...approval })}.`,
      );
  }

  #purged(before: readonly Summary[], after: readonly Summary[], revision: number): void {
    const present = new Set(before.flatMap(({ draft, proposed }) => [...wordsIn(draft), ...proposed]));
    const gone = [...this.sentences.byWord.values()].filter((one) => one.revision && !present.has(one.word));
    this.#erasure.erase(
      gone.map(({ word }) => word),
      revision,
    );
    for (const one of this.#approvals)
      one.redacted ||= one.text !== before.find(({ key }) => key === one.section)?.draft;
    const [then, now] = [before, after].map((sections) =>
      sections.map(({ versions, proposed, ...rest }) => ({ ...rest, versions: versions.length })),
    );
    this.#assertSame(then, now, `the purge at ${revision}`);
  }

  #assertSame(then: readonly Partial<Omit<Summary, 'versions'>>[] = [], now: typeof then = [], after: string): void {
    const print = (value: unknown) => JSON.stringify(value, (_key, part) => (part instanceof Map ? [...part] : part));
    if (isDeepStrictEqual(then, now)) return;
    const [approvals, later] = [then, now].map((sections) => sections.map(({ approval }) => approval));
    this.#world.trace.broke(
      isDeepStrictEqual(approvals, later) ? 'anchors hold' : 'an approval covers what was read',
      `After ${after}, the sections are\n${print(now)}, not\n${print(then)}.`,
    );
  }

  /** A rewrite that wrote a new sentence is one of the simulator's own, whose purpose is known. */
  #rewritten(was: Summary, now: Summary, written: readonly string[]): void {
    const { trace } = this.#world;
    const own = written.map((word) => this.sentences.byWord.get(word)).find((one) => one && !one.revision);
    if (!own?.rewrite || was.draft === now.draft) return;
    const { read, proposed } = own.rewrite;
    if (!isTidy(read) || !isTidy(was.draft)) return;
    const [old, present] = [headingsOf(was.draft), headingsOf(now.draft)];
    const drafts = `\n${JSON.stringify({ read, proposed, before: was.draft, after: now.draft }, null, 1)}`;
    const count = (draft: string, word: string) => draft.split(word).length - 1;
    const meant = headingsOf(proposed).get(own.word);
    if (present.has(own.word) && present.get(own.word) !== meant)
      trace.broke('a change stays in place', `${own.word} was written under ${meant}.${drafts}`);
    for (const word of present.keys())
      if (word !== own.word && !old.has(word))
        trace.broke('no silent loss', `A rewrite brought ${word} back.${drafts}`);
    for (const [word, heading] of old) {
      if (count(was.draft, word) > 1) continue;
      if (!present.has(word)) {
        if (proposed.includes(word) || !read.includes(word))
          trace.broke('no silent loss', `A rewrite removed ${word}.${drafts}`);
        continue;
      }
      if (present.get(word) !== heading || count(now.draft, word) > 1)
        trace.broke('a change stays in place', `${word} stood once, under ${heading}.${drafts}`);
      for (const kind of ['threads', 'suggestions'] as const) {
        for (const [id, passage] of was[kind]) {
          const alone = passage && `${wordsIn(passage.text)}` === word && !passage.text.includes('\n');
          if (alone && now[kind].has(id) && !now[kind].get(id)?.text.includes(word))
            trace.broke('anchors hold', `One of the ${kind} was on ${word}, and is no longer.${drafts}`);
        }
      }
    }
    const order = (of: typeof old, other: typeof old) => `${[...of.keys()].filter((word) => other.has(word))}`;
    if (order(old, present) !== order(present, old)) trace.note('moved a passage');
  }
}
