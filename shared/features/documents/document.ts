import type { AnnotatedText } from '../../annotations/annotated.js';
import { type Approval, approvalOf, approvalsOf } from '../../annotations/approvals.js';
import { Feedback } from '../../annotations/comments.js';
import { Suggestions } from '../../annotations/suggestions.js';
import { type Version, versionsOf } from '../../annotations/versions.js';
import { CoslateError } from '../../base/errors.js';
import { CALL_OPTIONS, onlyOptions } from '../../base/options.js';
import { formatOf, type TextFormat } from '../../merge/format.js';
import type { HistoryEntry, Span } from '../../protocol/operations/history.js';
import type { Call, CallOptions } from '../../protocol/operations/table.js';
import { pointOf, type When } from '../../protocol/operations/when.js';
import { fragmentChanges, fragmentOf } from '../../state/content.js';
import { bindStore } from '../../state/external-store.js';
import { guardedSource, type Source, type Unsubscribe, unsubscribeAll } from '../../state/source.js';
import {
  type RewriteOptions,
  type RewriteResult,
  type SuggestOptions,
  type SuggestResult,
  Text,
} from '../../state/text.js';
import { cleanText } from '../../yjs/characters.js';
import { listRoot, mapRoot, textRoot } from '../../yjs/roots.js';
import { catalogOf } from './catalog.js';
import { type DocumentAddress, keepListed, noSuchDocument, textId, wasDeleted } from './changes.js';
import { annotatedDocument, annotationNames, type DocumentSources, FACT_MAPS } from './layout.js';
import { checkPath } from './path.js';

type Review = { readonly id: string; readonly comments: Feedback; readonly suggestions: Suggestions };

/**
 * A text with a path, and with comments, suggestions, versions and an approval. The first write creates it. The handle
 * follows it through renames, and once it is deleted, writing through the handle throws `not_found`.
 * @example
 * const plan = me.shared.document('notes/plan.md');
 * plan.append('Ship on Friday.');
 * plan.comments.add('Which Friday?', 'Friday');
 * await plan.rename('notes/launch.md');
 */
export class Document {
  readonly #sources: DocumentSources;
  /** Where it was last seen, or will be created. */
  #path: string;
  #id: string | undefined;
  #lastReview: Review | undefined;

  /** @internal */
  constructor(sources: DocumentSources, path: string, id?: string) {
    this.#sources = sources;
    this.#path = checkPath(path);
    this.#id = id;
    this.#find();
    bindStore(this, 'get');
  }

  /** Its present path, or the one that it had when it was deleted. */
  get path(): string {
    this.#find();
    return this.#path;
  }

  /**
   * The name of its text, which no rename changes. It is the `id` in listings, and an editor binds to
   * `partition.doc.getText('text:' + name)`.
   */
  get name(): string {
    return this.#find() ?? catalogOf(this.#sources.source).nextId(this.#path);
  }

  /** Whether it is prose or code, by its path's extension. That decides how a rewrite merges. */
  get format(): TextFormat {
    return formatOf(this.path);
  }

  /** Whether it is a rich-text editor's `Y.XmlFragment`, which is read and written as Markdown. */
  get rich(): boolean {
    return fragmentOf(this.#sources.source.doc, this.name) !== undefined;
  }

  /** Whether it has been created and is not deleted. */
  get exists(): boolean {
    return this.#find() !== undefined && !this.deleted;
  }

  /** Whether someone has deleted it. `undelete` brings it back. */
  get deleted(): boolean {
    const id = this.#find();
    return id !== undefined && catalogOf(this.#sources.source).facts(id)?.deletion !== undefined;
  }

  /** The whole text. It is empty until someone writes, and while the document is deleted. */
  get(): string {
    return this.deleted ? '' : this.#text().get();
  }

  /** The text in spans, each with the member who wrote it. */
  blame(): readonly Span[] {
    return this.deleted ? Object.freeze([]) : this.#text().blame();
  }

  /** Adds text at the end. Like every write to a text, it turns CRLF into LF. */
  append(text: string): void {
    this.#text().append(text);
  }

  /** Deletes and inserts at an index in UTF-16 units. An edit that would split a character takes all of it. */
  splice(index: number, deleteCount: number, text = ''): void {
    this.#text().splice(index, deleteCount, text);
  }

  /** Replaces the one place where `quote` stands. Rejects with `no_match`, or `ambiguous_match` for several. */
  async replace(quote: string, replacement: string, options?: CallOptions): Promise<{ readonly revision: number }> {
    return this.#text().replace(quote, replacement, options);
  }

  /**
   * Calls `writer` once with the text, then merges what it returns with whatever others changed meanwhile. The path's
   * extension chooses the format, unless you give one. Conflicts are in the result, and stay in `suggestions`.
   */
  async rewrite(writer: (read: string) => string | Promise<string>, options?: RewriteOptions): Promise<RewriteResult> {
    this.#assertWritable(this.name);
    return this.#text().rewrite(writer, { ...options, format: options?.format ?? formatOf(this.#path) });
  }

  /**
   * Like `rewrite`, but the text stays as it is, and each change goes into `suggestions` for someone to accept or dismiss.
   * @example await plan.suggest((read) => model(`Shorten this: ${read}`), { note: 'Shorter.' });
   */
  async suggest(writer: (read: string) => string | Promise<string>, options?: SuggestOptions): Promise<SuggestResult> {
    this.#assertAnnotatable(this.name);
    return this.#text().suggest(writer, { ...options, format: options?.format ?? formatOf(this.#path) });
  }

  /** Appends tokens as they come, in one piece whatever others type or move meanwhile, and gives all that it wrote. */
  async stream(tokens: AsyncIterable<string> | Iterable<string>, options?: { signal?: AbortSignal }): Promise<string> {
    return this.#text().stream(tokens, options);
  }

  /**
   * Calls `listener` with the whole text after each change to it, to its path, or to its comments, suggestions, versions
   * or approval. For a binary file the text is empty. Gives a function that stops the calls.
   */
  subscribe(listener: (text: string) => void): Unsubscribe {
    const { source } = this.#sources;
    const tell = (): void => listener(catalogOf(source).facts(this.name)?.file ? '' : this.get());
    const watchRoots = (id: string): Unsubscribe => {
      const [names, { records }] = [annotationNames(id), annotatedDocument(this.#sources, id)];
      return unsubscribeAll([
        source.watch((doc) => textRoot(doc, id), changed),
        source.watch(fragmentChanges(id), changed),
        source.watch((doc) => listRoot(doc, names.comments), changed),
        ...[names.resolved, names.suggestions].map((name) => source.watch((doc) => mapRoot(doc, name), changed)),
        ...[names.versions, names.approvals].map((name) => records.watch((doc) => listRoot(doc, name), changed)),
      ]);
    };
    const place = (): string => JSON.stringify([this.name, this.path, this.deleted]);
    const changed = (): void => {
      seen = place();
      if (watched.id !== this.name) {
        watched.stop();
        watched = { id: this.name, stop: watchRoots(this.name) };
      }
      tell();
    };
    let seen = place();
    let watched = { id: this.name, stop: watchRoots(this.name) };
    const look = (): unknown => seen === place() || changed();
    const stops = FACT_MAPS.map((name) => source.watch((doc) => mapRoot(doc, name), look));
    return () => unsubscribeAll([...stops, watched.stop])();
  }

  /** Gives who did what to it and when, under all the paths that it has had, oldest first. It is for `for await`. */
  async *history(
    options: Pick<CallOptions, 'signal'> & {
      readonly since?: When;
      readonly until?: When;
      readonly member?: string;
    } = {},
  ): AsyncGenerator<HistoryEntry, void> {
    const { source } = this.#sources;
    const { member, signal } = options;
    let [since, until] = [options.since, options.until].map((when) => (when === undefined ? when : pointOf(when)));
    for (let more = true; more; ) {
      const input = { partition: source.name, document: this.name, member, since, until };
      const page = await source.host.call('history.list', input, { signal });
      yield* page.entries;
      [since, until, more] = [page.next, until ?? page.revision, page.more];
    }
  }

  /** The comments on it, in threads. */
  get comments(): Feedback {
    return this.#review().comments;
  }

  /** What others have suggested, and the parts of rewrites that conflicted, to accept or dismiss. */
  get suggestions(): Suggestions {
    return this.#review().suggestions;
  }

  /** The text as it was each time that it was saved as a version or approved, oldest first. */
  get versions(): readonly Version[] {
    return versionsOf(this.#annotated());
  }

  /** Who last approved it and when. `changed` says whether the text now differs from the one that they read. */
  get approval(): Approval | undefined {
    const text = this.#annotated();
    const last = approvalsOf(text).at(-1);
    return last && approvalOf(text, last);
  }

  /** The `number` of the version that `approval` covers. */
  get approvedVersion(): number | undefined {
    return approvalsOf(this.#annotated()).at(-1)?.version;
  }

  /** Approves the text that you read, and keeps it as a version. Rejects with `conflict` if it has changed since. */
  async approve(read: string, options?: CallOptions): Promise<{ readonly version: number; readonly revision: number }> {
    const text = cleanText(read, 'that was read');
    return this.#sources.source.host.call('document.approve', { ...this.#address(), text }, options);
  }

  /** Keeps the present text as a version, unless the last version is the same, and gives its number. */
  async saveVersion(options?: CallOptions): Promise<{ readonly version: number; readonly revision: number }> {
    return this.#sources.source.host.call('document.saveVersion', this.#address(), options);
  }

  /** Deletes all versions but the `keep` newest and the approved one, and gives how many. */
  async deleteVersions(options: CallOptions & { readonly keep: number }): Promise<number> {
    const { keep, ...terms } = onlyOptions('deleteVersions', options, ['keep', ...CALL_OPTIONS]);
    if (keep === undefined) throw new CoslateError('invalid_input', 'Say how many versions stay, such as { keep: 3 }.');
    const input = { ...this.#address(), keep };
    return (await this.#sources.source.host.call('document.deleteVersions', input, terms)).deleted;
  }

  /** Gives it another path. Its text, comments and history stay with it, and so do edits that are on their way. */
  async rename(to: string, options?: CallOptions): Promise<void> {
    const input = { ...this.#address(), to: checkPath(to) };
    this.#id = (await this.#sources.source.host.call('document.rename', input, options)).renamed[0]?.id ?? this.#id;
  }

  /** Deletes it, which `undelete` undoes. With `discard`, its content is dropped too, and only history keeps that. */
  async delete({ discard, ...options }: CallOptions & { readonly discard?: boolean } = {}): Promise<void> {
    const input = { ...this.#address(), discard };
    [this.#id] = (await this.#sources.source.host.call('document.delete', input, options)).deleted;
  }

  /** Brings it back as it was. If its path has been taken since, give another as `to`. */
  async undelete({ to, ...options }: CallOptions & { readonly to?: string } = {}): Promise<void> {
    this.#id = (await this.#sources.source.host.call('document.undelete', { ...this.#address(), to }, options)).id;
  }

  /** Its id, unless it has yet to be created. A restore can take a document back to that. */
  #find(): string | undefined {
    const catalog = catalogOf(this.#sources.source);
    const facts = this.#id === undefined ? undefined : catalog.facts(this.#id);
    if (facts) {
      this.#path = catalog.pathOf(facts.id) ?? facts.path;
      return facts.id;
    }
    const id = catalog.idAt(this.#path);
    this.#id = id ?? this.#id;
    return id;
  }

  #address(): DocumentAddress & { partition: string } {
    const document = this.#find();
    return { partition: this.#sources.source.name, ...(document === undefined ? { path: this.#path } : { document }) };
  }

  #assertWritable(id: string, words?: unknown): void {
    const { source } = this.#sources;
    const catalog = catalogOf(source);
    const facts = catalog.facts(textId(catalog, id));
    if (facts?.deletion) throw wasDeleted(source, id, typeof words === 'string' ? words : undefined);
    if (!facts) catalog.paths.assertFree(this.#path);
  }

  /** A comment or a suggestion does not create a document. */
  #assertAnnotatable(id: string): void {
    const { source } = this.#sources;
    this.#assertWritable(id);
    if (!catalogOf(source).facts(id)) throw noSuchDocument(source, this.#path);
  }

  /** The partition as the parts of one document use it: a write creates the document, and is refused once it is deleted. */
  #guarded(id: string): Source {
    const { source } = this.#sources;
    // The server finds the document, so it refuses a deleted one, and creates a new one only if the call succeeds.
    const call: Call = async (operation, input, options) => {
      const { name, ...rest }: { name?: unknown } = { name: undefined, ...input };
      if (name !== id) return source.host.call(operation, input, options);
      const address = catalogOf(source).facts(id) ? { document: id } : { path: this.#path };
      // Every operation that takes the name of a text takes these in its place.
      const result = await source.host.call(operation, { ...rest, ...address } as typeof input, options);
      if (catalogOf(source).facts(id)) this.#id = id;
      return result;
    };
    const guarded = guardedSource(source, () => this.#assertAnnotatable(id), call);
    guarded.write = (write, change) => {
      if (write.kind === 'text') this.#assertWritable(id, write.content);
      else this.#assertAnnotatable(id);
      source.host.transact(() => {
        if (write.kind === 'text') keepListed(source, id);
        source.write(write, change);
      });
      this.#id = id;
    };
    return guarded;
  }

  #text(): Text {
    const id = textId(catalogOf(this.#sources.source), this.name);
    return new Text(this.#guarded(id), id);
  }

  /** The same handles each time, so that their readings stay the same objects too. */
  #review(): Review {
    const id = this.name;
    if (this.#lastReview?.id !== id) {
      const text = this.#annotated();
      this.#lastReview = { id, comments: new Feedback(text), suggestions: new Suggestions(text) };
    }
    return this.#lastReview;
  }

  #annotated(): AnnotatedText {
    const id = this.name;
    return annotatedDocument({ source: this.#guarded(id), ledger: this.#sources.ledger }, id);
  }
}
