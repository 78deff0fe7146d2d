import { z } from 'zod';
import { checkName, nameSchema } from '../../protocol/names.js';
import type { CallOptions } from '../../protocol/operations/table.js';
import { freeze, toJsonText } from '../../state/json.js';
import { type Problem, type Unsubscribe, unsubscribeAll } from '../../state/source.js';
import type { Text } from '../../state/text.js';
import type { MachineDefinition } from '../definition.js';
import type { Transition } from '../machine.js';
import { printMarkdown } from '../markdown.js';
import { type ArticleSources, IMPORTED, Layout, PREAMBLE, TOPIC } from './layout.js';
import { type ArticleEvent, type ArticleStatus, articleMachine, humanApproval } from './machines.js';
import { cleanTitle, noSuchSection, type Placement, place } from './outline.js';
import { DEFAULT_LEVEL, type Moved, Section, type SectionJson } from './section.js';
import { sectionId } from './section-id.js';

export interface NewSection extends Placement {
  /** By default it comes from the title. */
  readonly id?: string | undefined;
  readonly description?: string | undefined;
  readonly level?: number | undefined;
  readonly plan?: readonly string[] | undefined;
}

export type ArticleJson = Pick<Article, 'topic' | 'status'> & {
  readonly preamble: string;
  readonly sections: readonly SectionJson[];
};

const topicSchema = z.string();

/** The built-in workflow: a live, typed view over `shared` and `ledger`. */
export class Article {
  readonly #layout: Layout;

  /** @internal */
  constructor(sources: ArticleSources, problems?: Problem[]) {
    this.#layout = new Layout(sources, problems);
  }

  get topic(): string | undefined {
    const topic = this.#layout.shared.value(TOPIC);
    return this.#layout.fit(topicSchema, topic.get(), TOPIC, () => topic.author());
  }

  /** The text before the first section. For an imported file, that includes its front matter. */
  get preamble(): Text {
    return this.#layout.shared.text(PREAMBLE);
  }

  /** The outline, in order. */
  get sections(): readonly Section[] {
    return Object.freeze(this.#layout.outline().map((key) => new Section(this.#layout, key)));
  }

  get status(): ArticleStatus {
    return articleMachine(this.#layout.ledger).state;
  }

  /** The states and events of its machine, without the moves that the server makes. */
  get definition(): MachineDefinition<ArticleStatus, ArticleEvent> {
    return freeze(articleMachine(this.#layout.ledger).definition);
  }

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

  can(event: ArticleEvent): boolean {
    return this.allowed.includes(event);
  }

  setTopic(topic: string): void {
    this.#layout.shared.value(TOPIC).set(cleanTitle(topic));
  }

  has(id: string): boolean {
    return nameSchema.safeParse(id).success && this.#layout.exists(this.#layout.keyOf(id));
  }

  /** Throws if there is no such section. */
  section(id: string): Section {
    if (!this.has(id)) throw noSuchSection(this.#layout, id);
    return new Section(this.#layout, this.#layout.keyOf(id));
  }

  /** Adds a section. If its id exists, gives that section unchanged. */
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

  toMarkdown(): string {
    const layout = this.#layout;
    const sections = layout.outline().map((key) => {
      const { title, level, draft } = new Section(layout, key);
      return { title, level, body: draft.get(), layout: layout.get('layouts', key.key) };
    });
    const preamble = this.preamble.get();
    const title = this.topic?.replace(/\s+/g, ' ');
    if (!title || layout.shared.value(IMPORTED).get()) return printMarkdown({ preamble, sections });
    return printMarkdown({ preamble: '', sections: [{ title, level: 1, body: preamble }, ...sections] });
  }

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

  /** Calls `listener` after each change to the topic, the outline or the ledger, and never for typing in a draft. */
  subscribeToOutline(listener: (article: Article) => void): Unsubscribe {
    return this.#layout.watch(() => listener(this), [(doc) => doc.getMap(`value:${TOPIC}`)]);
  }

  /** Calls `listener` once after each commit or local write that changed `shared` or the ledger. */
  subscribe(listener: (article: Article) => void): Unsubscribe {
    const { shared, ledger } = this.#layout.sources;
    const notify = (): void => listener(this);
    return unsubscribeAll([shared.watch(undefined, notify), ledger.watch(undefined, notify)]);
  }
}
