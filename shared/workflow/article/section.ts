import type { Call, CallOptions } from '../../protocol/operations/table.js';
import { cleanText } from '../../state/characters.js';
import { freeze } from '../../state/json.js';
import { guardedSource, type Unsubscribe } from '../../state/source.js';
import type { Text } from '../../state/text.js';
import { type Holding, holdings } from '../claims.js';
import type { MachineDefinition } from '../definition.js';
import type { Transition } from '../machine.js';
import { Feedback, type Thread } from './feedback.js';
import { contentName, Layout, type SectionKey, versionsName } from './layout.js';
import { type SectionEvent, type SectionStatus, sectionMachine } from './machines.js';
import { cleanTitle, noSuchSection, type Placement, place } from './outline.js';
import { addSnippet, readSnippets, type Snippet } from './research.js';
import { type Suggestion, Suggestions } from './suggestions.js';
import { type Failure, failureOf, sectionClaim } from './work.js';

export const DEFAULT_LEVEL = 2;

/** The draft as it was submitted, or as it was approved if that differs. */
export interface Version {
  /** Counts from 1. */
  readonly number: number;
  readonly text: string;
  readonly author: string;
  readonly time: number;
}

export type StoredVersion = { text: string; time: number };

/** What a machine did with an event. */
export interface Moved<S extends string> {
  readonly from: S;
  readonly to: S;
  readonly revision: number;
}

export type SectionJson = Pick<
  Section,
  'id' | 'title' | 'level' | 'description' | 'status' | 'plan' | 'snippets' | 'versions'
> & {
  readonly draft: string;
  readonly feedback: readonly Thread[];
  readonly suggestions?: readonly Suggestion[];
  readonly holder?: Holding;
  readonly failure?: Failure;
};

/** A live view of one section. Once the section is removed, writing through it throws. */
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

  get id(): string {
    return this.#key.id;
  }

  get removed(): boolean {
    return !this.#layout.exists(this.#key);
  }

  get title(): string {
    return this.#layout.get('titles', this.#key.key) ?? '';
  }

  /** Its heading level, from 1 to 6. */
  get level(): number {
    return this.#layout.get('levels', this.#key.key) ?? DEFAULT_LEVEL;
  }

  get description(): string {
    return this.#layout.get('descriptions', this.#key.key) ?? '';
  }

  /** The research plan: what to find out. */
  get plan(): readonly string[] {
    return this.#layout.get('plans', this.#key.key) ?? Object.freeze([]);
  }

  get snippets(): readonly Snippet[] {
    return readSnippets(this.#layout, this.#key.key);
  }

  get draft(): Text {
    return this.#layout.shared.text(contentName(this.#key.key, 'draft'));
  }

  get feedback(): Feedback {
    return new Feedback(this.#layout, this.#key.key);
  }

  get suggestions(): Suggestions {
    return new Suggestions(this.#layout, this.#key.key);
  }

  get versions(): readonly Version[] {
    const entries = this.#layout.ledger.list<StoredVersion>(versionsName(this.#key.key)).entries();
    return freeze(entries.map(({ value, author }, index) => ({ number: index + 1, ...value, author })));
  }

  get status(): SectionStatus {
    return sectionMachine(this.#layout.ledger, this.#key).state;
  }

  /** The states and events of its machine. */
  get definition(): MachineDefinition<SectionStatus, SectionEvent> {
    return freeze(sectionMachine(this.#layout.ledger, this.#key).definition);
  }

  get transitions(): readonly Transition<SectionStatus>[] {
    return sectionMachine(this.#layout.ledger, this.#key).transitions;
  }

  /** The events that this member may send now. */
  get allowed(): readonly SectionEvent[] {
    if (this.removed) return Object.freeze([]);
    return sectionMachine(this.#layout.ledger, this.#key).allowed(this.#layout.sources.member());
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

  can(event: SectionEvent): boolean {
    return this.allowed.includes(event);
  }

  /** The id stays as it is. */
  rename(title: string): void {
    this.#layout.set('titles', this.#key.key, cleanTitle(title));
  }

  setLevel(level: number): void {
    this.#layout.set('levels', this.#key.key, level);
  }

  setDescription(description: string): void {
    this.#layout.set('descriptions', this.#key.key, description);
  }

  setPlan(steps: readonly string[]): void {
    this.#layout.set('plans', this.#key.key, steps);
  }

  /** Gives the snippet's id. The same source and content added twice is stored once. */
  addSnippet(snippet: { source: string; content: string }): string {
    return addSnippet(this.#layout, this.#key.key, snippet);
  }

  move(placement: Placement): void {
    this.#assertExists();
    place(this.#article, this.#key, placement);
  }

  /** Removes the section with its draft, research and feedback. */
  remove(): void {
    if (!this.removed) this.#article.remove(this.#key);
  }

  /** `submit` stores the draft as a version. To approve, use `approve`. */
  send(event: Exclude<SectionEvent, 'approve'>, options?: CallOptions): Promise<Moved<SectionStatus>> {
    return this.#send(event, undefined, options);
  }

  /** Approves the draft that was read. It is refused if the draft has changed since. */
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

  /** Calls `listener` after each change to this section, the outline or the ledger. Other drafts never wake it. */
  subscribe(listener: (section: Section) => void): Unsubscribe {
    const { key } = this.#key;
    return this.#article.watch(
      () => listener(this),
      [
        (doc) => doc.getText(`text:${contentName(key, 'draft')}`),
        (doc) => doc.getArray(`list:${contentName(key, 'comments')}`),
        (doc) => doc.getMap(`map:${contentName(key, 'resolved')}`),
        (doc) => doc.getMap(`map:${contentName(key, 'snippets')}`),
        (doc) => doc.getMap(`map:${contentName(key, 'suggestions')}`),
      ],
    );
  }

  toJSON(): SectionJson {
    const suggestions = this.suggestions.get();
    const { id, title, level, description, status, plan, snippets, versions } = this;
    return freeze({
      id,
      title,
      level,
      description,
      status,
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

  async #send(
    event: string,
    draft: string | undefined,
    options: CallOptions | undefined,
  ): Promise<Moved<SectionStatus>> {
    const moved = await this.#article.sources.shared.host.call(
      'section.send',
      { section: this.id, key: this.#key.key, event, draft },
      options,
    );
    // The server answers with states of the section machine.
    return freeze(moved as Moved<SectionStatus>);
  }

  #assertExists(): void {
    if (this.removed) throw noSuchSection(this.#article, this.id);
  }
}
