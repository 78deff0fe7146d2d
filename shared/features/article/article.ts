import { z } from 'zod';
import { freeze, toJsonText } from '../../base/json.js';
import { checkName, nameSchema } from '../../base/names.js';
import type { CallOptions } from '../../protocol/operations/table.js';
import { fitting } from '../../state/fitting.js';
import { type Problem, type Unsubscribe, unsubscribeAll } from '../../state/source.js';
import type { Text } from '../../state/text.js';
import { valueRoot } from '../../yjs/roots.js';
import type { MachineDefinition } from '../machines/definition.js';
import type { Transition } from '../machines/machine.js';
import { watchApprovals } from './approval.js';
import { type ArticleSources, IMPORTED, Layout, PREAMBLE, TOPIC } from './layout.js';
import { type ArticleEvent, type ArticleStatus, articleMachine, humanApproval } from './machines.js';
import { entitled, type MarkdownDocument, printMarkdown } from './markdown.js';
import { cleanTitle, noSuchSection, type Placement, place, sectionId } from './outline.js';
import { DEFAULT_LEVEL, type Moved, Section, type SectionJson } from './section.js';

/** The options of `article.add`. */
export interface NewSection extends Placement {
  /** By default it comes from the title: "Tidal power" gives `tidal-power`. */
  readonly id?: string | undefined;
  /** What the section should cover. */
  readonly description?: string | undefined;
  /** Its heading level, from 1 to 6. By default 2. */
  readonly level?: number | undefined;
  /** What research should find out. */
  readonly plan?: readonly string[] | undefined;
}

/** A whole article as plain data. The fields mean what they do on `Article`. */
export type ArticleJson = Pick<Article, 'topic' | 'status'> & {
  readonly preamble: string;
  readonly sections: readonly SectionJson[];
};

const topicSchema = z.string();

/**
 * The built-in workflow for writing together: a topic, and sections that are researched, drafted and approved. It is a
 * live view, so it always shows the present. Methods that return no promise apply at once and work offline.
 * @example
 * me.article.setTopic('Tides');
 * const intro = me.article.add('Intro', { description: 'Why tides matter' });
 * intro.draft.append('Tides rise twice a day.');
 */
export class Article {
  readonly #layout: Layout;

  /** @internal */
  constructor(sources: ArticleSources, problems?: Problem[]) {
    this.#layout = new Layout(sources, problems);
  }

  /** What the article is about, or `undefined` until someone sets it. */
  get topic(): string | undefined {
    const topic = this.#layout.shared.value(TOPIC);
    return fitting(topicSchema, topic.get(), TOPIC, () => topic.author(), this.#layout.problems);
  }

  /** The text before the first section. For an imported file, that includes its front matter. */
  get preamble(): Text {
    return this.#layout.shared.text(PREAMBLE);
  }

  /** The outline, in order. */
  get sections(): readonly Section[] {
    return Object.freeze(this.#layout.outline().map((key) => new Section(this.#layout, key)));
  }

  /** How far the work has got. The server makes it `complete` when every section is. */
  get status(): ArticleStatus {
    return articleMachine(this.#layout.ledger).state;
  }

  /** The states and events of its machine, without the moves that the server makes. */
  get definition(): MachineDefinition<ArticleStatus, ArticleEvent> {
    return freeze(articleMachine(this.#layout.ledger).definition);
  }

  /** Every change of `status` so far, oldest first, with its author. */
  get transitions(): readonly Transition<ArticleStatus>[] {
    return articleMachine(this.#layout.ledger).transitions;
  }

  /** The events that this member may send now. */
  get allowed(): readonly ArticleEvent[] {
    return articleMachine(this.#layout.ledger).allowed(this.#layout.sources.member());
  }

  /** Whether only a human may approve a section. */
  get humanApproval(): boolean {
    return humanApproval(this.#layout.ledger).get() === true;
  }

  /** Whether this member may send an event now. */
  can(event: ArticleEvent): boolean {
    return this.allowed.includes(event);
  }

  /** Sets the topic. Throws `invalid_input` unless it is one line of text. */
  setTopic(topic: string): void {
    const { shared, sources } = this.#layout;
    const clean = cleanTitle(topic);
    const retitles = clean !== this.topic && shared.value(IMPORTED).get() === true;
    sources.shared.host.transact(() => {
      shared.value(TOPIC).set(clean);
      if (retitles) shared.value(IMPORTED).set('retitled');
    });
  }

  /** Whether there is a section with this id. */
  has(id: string): boolean {
    return nameSchema.safeParse(id).success && this.#layout.exists(this.#layout.keyOf(id));
  }

  /** The section with this id. Throws `not_found` if there is none. */
  section(id: string): Section {
    if (!this.has(id)) throw noSuchSection(this.#layout, id);
    return new Section(this.#layout, this.#layout.keyOf(id));
  }

  /** Adds a section, by default at the end. If its id exists, gives that section unchanged. */
  add(title: string, options: NewSection = {}): Section {
    const layout = this.#layout;
    const clean = cleanTitle(title);
    const key = layout.keyOf(options.id === undefined ? sectionId(clean) : checkName(options.id, 'section'));
    if (layout.exists(key)) return new Section(layout, key);
    const { level = DEFAULT_LEVEL, description, plan } = options;
    toJsonText({ title: clean, description, plan }, 'section', layout.sources.shared.host.limits);
    layout.assertFits('levels', level);
    if (description !== undefined) layout.assertFits('descriptions', description);
    if (plan !== undefined) layout.assertFits('plans', plan);
    layout.sources.shared.host.transact(() => {
      place(layout, key, options);
      // A default is not written, so it cannot win against what another member chose for the same section.
      if (level !== DEFAULT_LEVEL) layout.set('levels', key.key, level);
      if (description) layout.set('descriptions', key.key, description);
      if (plan?.length) layout.set('plans', key.key, plan);
      layout.set('titles', key.key, clean);
    });
    return new Section(layout, key);
  }

  /**
   * Undoes the last removal of a section, which comes back with all that it had and any words written into it since.
   * Rejects with `already_exists` if the id is in use again, and with `not_found` once the removal is pruned or purged.
   */
  async restore(id: string, options?: CallOptions): Promise<Section> {
    await this.#layout.sources.shared.host.call('section.restore', { section: id }, options);
    return this.section(id);
  }

  /** Changes `status` by an event. Rejects with `invalid_transition` if the present status does not take it. */
  async send(event: ArticleEvent, options?: CallOptions): Promise<Moved<ArticleStatus>> {
    const moved = await this.#layout.sources.shared.host.call('article.send', { event }, options);
    // The server answers with states of the article machine.
    return freeze(moved as Moved<ArticleStatus>);
  }

  /** Makes a Markdown text the article, which must be empty. Gives the new sections. */
  async importMarkdown(markdown: string, options?: CallOptions): Promise<readonly Section[]> {
    await this.#layout.sources.shared.host.call('article.import', { markdown }, options);
    return this.sections;
  }

  /** `deleteVersions` of every section. It also deletes all versions of the sections that were removed. */
  async deleteVersions({ keep, ...options }: CallOptions & { readonly keep: number }): Promise<number> {
    return (await this.#layout.sources.shared.host.call('section.deleteVersions', { keep }, options)).deleted;
  }

  /** The article as one Markdown text: the topic, the preamble, and each section's heading and draft. */
  toMarkdown(): string {
    return printMarkdown(this.toDocument());
  }

  /** What `toMarkdown` prints. @internal */
  toDocument(): MarkdownDocument {
    const layout = this.#layout;
    const sections = layout.outline().map((key) => {
      const { title, level, draft } = new Section(layout, key);
      return { title, level, body: draft.get(), layout: layout.get('layouts', key.key) };
    });
    const preamble = this.preamble.get();
    const title = this.topic?.replace(/\s+/g, ' ');
    const imported = layout.shared.value(IMPORTED).get();
    if (title && imported === 'retitled') return entitled({ preamble, sections }, title);
    if (!title || imported) return { preamble, sections };
    return { preamble: '', sections: [{ title, level: 1, body: preamble }, ...sections] };
  }

  /** The whole article as frozen plain data, with research, feedback and versions. */
  toJSON(): ArticleJson {
    const { topic, status } = this;
    return freeze({
      topic,
      status,
      preamble: this.preamble.get(),
      sections: this.sections.map((section) => section.toJSON()),
    });
  }

  /** What the article's views skip because it does not have the shape that belongs there. */
  problems(): readonly Problem[] {
    const problems = this.#layout.shared.problems().filter(({ path }) => /^\w+:article\//.test(path));
    const noting = new Article(this.#layout.sources, problems);
    noting.toJSON();
    noting.toMarkdown();
    return freeze([...new Map(problems.map((problem) => [problem.path, problem])).values()]);
  }

  /**
   * Calls `listener` after each change to the topic, the outline or the ledger. Typing in a draft calls it only when
   * that changes the section's `approval`.
   */
  subscribeToOutline(listener: (article: Article) => void): Unsubscribe {
    const approvals = watchApprovals(this.#layout, () => listener(this));
    const notify = (): void => {
      approvals.update();
      listener(this);
    };
    return unsubscribeAll([approvals.stop, this.#layout.watch(notify, [(doc) => valueRoot(doc, TOPIC)])]);
  }

  /** Calls `listener` once after each commit or local write that changed `shared` or the ledger. */
  subscribe(listener: (article: Article) => void): Unsubscribe {
    const { shared, ledger } = this.#layout.sources;
    const notify = (): void => listener(this);
    return unsubscribeAll([shared.watch(undefined, notify), ledger.watch(undefined, notify)]);
  }
}
