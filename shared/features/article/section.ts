import type { Approval } from '../../annotations/approvals.js';
import { Feedback, type Thread } from '../../annotations/comments.js';
import { type Suggestion, Suggestions } from '../../annotations/suggestions.js';
import { type Version, versionsOf } from '../../annotations/versions.js';
import { freeze } from '../../base/json.js';
import type { Call, CallOptions } from '../../protocol/operations/table.js';
import { type Holding, holdings } from '../../state/holdings.js';
import { guardedSource, type Unsubscribe } from '../../state/source.js';
import type { SuggestOptions, SuggestResult, Text } from '../../state/text.js';
import { cleanText } from '../../yjs/characters.js';
import { listRoot, mapRoot, textRoot } from '../../yjs/roots.js';
import type { MachineDefinition } from '../machines/definition.js';
import type { Transition } from '../machines/machine.js';
import { presentMachine, sectionApproval, standingApproval } from './approval.js';
import { annotatedDraft } from './drafts.js';
import { contentName, Layout, type SectionKey } from './layout.js';
import { type SectionEvent, type SectionStatus, sectionMachine } from './machines.js';
import { cleanTitle, noSuchSection, type Placement, place } from './outline.js';
import { addSnippet, readSnippets, type Snippet } from './research.js';
import { type Failure, failureOf, sectionClaim } from './work.js';

export const DEFAULT_LEVEL = 2;

/** What a machine did with an event. */
export interface Moved<S extends string> {
  /** The state before the event. */
  readonly from: S;
  /** The state after it. */
  readonly to: S;
  /** The revision of the workspace that holds the move. */
  readonly revision: number;
}

/** A section as plain data. The fields mean what they do on `Section`, and an optional one is left out if empty. */
export type SectionJson = Pick<
  Section,
  'id' | 'title' | 'level' | 'description' | 'status' | 'plan' | 'snippets' | 'versions'
> & {
  readonly draft: string;
  readonly feedback: readonly Thread[];
  readonly suggestions?: readonly Suggestion[];
  readonly approval?: Approval;
  readonly holder?: Holding;
  readonly failure?: Failure;
};

/**
 * A live view of one section of the article. Once the section is removed, writing through it throws `not_found`.
 * @example
 * const section = me.article.section('intro');
 * const read = section.draft.get();
 * if (section.can('approve')) await section.approve(read);
 */
export class Section {
  readonly #article: Layout;
  readonly #layout: Layout;
  readonly #key: SectionKey;

  /** @internal */
  constructor(article: Layout, key: SectionKey) {
    this.#article = article;
    this.#key = key;
    const { shared } = article.sources;
    // To the server a draft is a text like any other. Its answer comes after any removal that went before it.
    const call: Call = async (name, input, options) => {
      this.#assertExists();
      const result = await shared.host.call(name, input, options);
      this.#assertExists();
      return result;
    };
    const guarded = guardedSource(shared, () => this.#assertExists(), call);
    this.#layout = new Layout({ ...article.sources, shared: guarded }, article.problems);
  }

  /** Names the section in `article.section(id)`. It never changes. */
  get id(): string {
    return this.#key.id;
  }

  /** Whether someone has removed it from the article. */
  get removed(): boolean {
    return !this.#layout.exists(this.#key);
  }

  /** Its heading, on one line. */
  get title(): string {
    return this.#layout.get('titles', this.#key.key) ?? '';
  }

  /** Its heading level, from 1 to 6. */
  get level(): number {
    return this.#layout.get('levels', this.#key.key) ?? DEFAULT_LEVEL;
  }

  /** What it should cover. It is empty until someone sets it. */
  get description(): string {
    return this.#layout.get('descriptions', this.#key.key) ?? '';
  }

  /** The research plan: what to find out. */
  get plan(): readonly string[] {
    return this.#layout.get('plans', this.#key.key) ?? Object.freeze([]);
  }

  /** The research that members have added, oldest first. */
  get snippets(): readonly Snippet[] {
    return readSnippets(this.#layout, this.#key.key);
  }

  /** Its text. Editors may write it whatever the status. */
  get draft(): Text {
    return this.#layout.shared.text(contentName(this.#key.key, 'draft'));
  }

  /** The comments on the draft. */
  get feedback(): Feedback {
    return new Feedback(annotatedDraft(this.#layout, this.#key.key));
  }

  /** The changes to the draft that wait to be accepted or dismissed. */
  get suggestions(): Suggestions {
    return new Suggestions(annotatedDraft(this.#layout, this.#key.key));
  }

  /** The draft as it was each time that it was submitted or approved, oldest first. */
  get versions(): readonly Version[] {
    return versionsOf(annotatedDraft(this.#layout, this.#key.key));
  }

  /** How far the work on it has got. `send` and `approve` change it. */
  get status(): SectionStatus {
    return sectionMachine(this.#layout.ledger, this.#key).state;
  }

  /**
   * Who approved the section and when, while it is `complete`. An edit does not change the status, so look at `changed`
   * to know whether the draft is still the text that was approved.
   */
  get approval(): Approval | undefined {
    return sectionApproval(this.#layout, this.#key);
  }

  /** The `number` of the version that `approval` covers. */
  get approvedVersion(): number | undefined {
    return standingApproval(this.#layout, this.#key)?.version;
  }

  /** The states and events of its machine. */
  get definition(): MachineDefinition<SectionStatus, SectionEvent> {
    return freeze(sectionMachine(this.#layout.ledger, this.#key).definition);
  }

  /** Every change of `status` so far, oldest first, with its author. */
  get transitions(): readonly Transition<SectionStatus>[] {
    return sectionMachine(this.#layout.ledger, this.#key).transitions;
  }

  /** How many transitions it has made, the deleted ones too. @internal */
  get moves(): number {
    return sectionMachine(this.#layout.ledger, this.#key).count;
  }

  /** The events that this member may send now. */
  get allowed(): readonly SectionEvent[] {
    if (this.removed) return Object.freeze([]);
    return presentMachine(this.#layout, this.#key).allowed(this.#layout.sources.member());
  }

  /** The name of the claim that workers take on this section. */
  get claimName(): string {
    return sectionClaim(this.#key);
  }

  /** Who holds that claim now. */
  get holder(): Holding | undefined {
    return holdings(this.#layout.ledger).get(this.claimName);
  }

  /** Why a worker gave up. It stands until `retry` or the section's next transition. */
  get failure(): Failure | undefined {
    return failureOf(this.#layout.ledger, this.#key);
  }

  /** Whether this member may send an event now. */
  can(event: SectionEvent): boolean {
    return this.allowed.includes(event);
  }

  /** Proposes a rewrite of the draft as suggestions, for someone to accept or dismiss. It is `draft.suggest`. */
  suggest(writer: (read: string) => string | Promise<string>, options?: SuggestOptions): Promise<SuggestResult> {
    return this.draft.suggest(writer, options);
  }

  /** Changes the title, and keeps the id. Throws `invalid_input` unless it is one line of text. */
  rename(title: string): void {
    this.#layout.set('titles', this.#key.key, cleanTitle(title));
  }

  /** Sets the heading level, from 1 to 6. */
  setLevel(level: number): void {
    this.#layout.set('levels', this.#key.key, level);
  }

  /** Sets what it should cover. */
  setDescription(description: string): void {
    this.#layout.set('descriptions', this.#key.key, description);
  }

  /** Replaces the research plan. */
  setPlan(steps: readonly string[]): void {
    this.#layout.set('plans', this.#key.key, steps);
  }

  /** Adds a piece of research, and gives its id. The same source and content added twice is stored once. */
  addSnippet(snippet: { source: string; content: string }): string {
    return addSnippet(this.#layout, this.#key.key, snippet);
  }

  /** Puts it before or after another section, or with `{}` at the end. Edits made meanwhile are kept. */
  move(placement: Placement): void {
    this.#assertExists();
    place(this.#article, this.#key, placement);
  }

  /** Removes the section with its draft, research and feedback. `article.restore` undoes that. */
  remove(): void {
    if (!this.removed) this.#article.remove(this.#key);
  }

  /** Changes `status` by an event, or rejects with `invalid_transition`. `submit` stores the draft as a version. */
  send(event: Exclude<SectionEvent, 'approve'>, options?: CallOptions): Promise<Moved<SectionStatus>> {
    return this.#send(event, undefined, options);
  }

  /**
   * Approves the draft that was read. It is refused if the draft has changed since. A complete section can be approved
   * again once it has changed since its approval.
   */
  async approve(read: string, options?: CallOptions): Promise<Moved<SectionStatus>> {
    cleanText(read, 'that was read');
    return this.#send('approve', read, options);
  }

  /** Records, for every member to see, that work on the section in its present status was given up. */
  async fail(message: string, { attempts, ...options }: CallOptions & { attempts?: number } = {}): Promise<void> {
    const input = { section: this.id, key: this.#key.key, status: this.status, message, attempts };
    await this.#layout.sources.shared.host.call('section.fail', input, options);
  }

  /** Clears the failure, so that workers take the section again. */
  async retry(options?: CallOptions): Promise<void> {
    await this.#layout.sources.shared.host.call('section.retry', { section: this.id, key: this.#key.key }, options);
  }

  /**
   * Deletes all but the `keep` newest versions, and gives how many. The approved version stays too, and those that stay
   * keep their numbers.
   */
  async deleteVersions({ keep, ...options }: CallOptions & { readonly keep: number }): Promise<number> {
    const input = { section: this.id, key: this.#key.key, keep };
    return (await this.#layout.sources.shared.host.call('section.deleteVersions', input, options)).deleted;
  }

  /** Calls `listener` after each change to this section, the outline or the ledger. Other drafts never wake it. */
  subscribe(listener: (section: Section) => void): Unsubscribe {
    const { key } = this.#key;
    return this.#article.watch(
      () => listener(this),
      [
        (doc) => textRoot(doc, contentName(key, 'draft')),
        (doc) => listRoot(doc, contentName(key, 'comments')),
        (doc) => mapRoot(doc, contentName(key, 'resolved')),
        (doc) => mapRoot(doc, contentName(key, 'snippets')),
        (doc) => mapRoot(doc, contentName(key, 'suggestions')),
      ],
    );
  }

  /** The whole section as frozen plain data. */
  toJSON(): SectionJson {
    const suggestions = this.suggestions.get();
    const { id, title, level, description, status, approval, plan, snippets, versions } = this;
    return freeze({
      id,
      title,
      level,
      description,
      status,
      ...(approval && { approval }),
      plan,
      snippets,
      draft: this.draft.get(),
      feedback: this.feedback.get(),
      versions,
      ...(suggestions.length > 0 && { suggestions }),
      ...(this.holder && { holder: this.holder }),
      ...(this.failure && { failure: this.failure }),
    });
  }

  async #send(event: string, draft: string | undefined, options?: CallOptions): Promise<Moved<SectionStatus>> {
    const input = { section: this.id, key: this.#key.key, event, draft };
    const moved = await this.#article.sources.shared.host.call('section.send', input, options);
    // The server answers with states of the section machine.
    return freeze(moved as Moved<SectionStatus>);
  }

  #assertExists(): void {
    if (this.removed) throw noSuchSection(this.#article, this.id);
  }
}
