import type * as Y from 'yjs';
import { CoslateError, quote } from '../base/errors.js';
import type { Json } from '../base/json.js';
import { checkKey } from '../base/names.js';
import { adviceFor } from '../base/options.js';
import { HANDLE_KINDS } from '../base/roots.js';
import type { Schema } from '../base/schema.js';
import { atOnce } from '../base/slices.js';
import { holdsAnything } from '../yjs/roots.js';
import { handleNames, hasContent } from './content.js';
import { Counter } from './counter.js';
import { EventLog } from './event-log.js';
import { findProblems, type PartitionState, readState } from './kinds.js';
import { List } from './list.js';
import { ValueMap } from './map.js';
import type { Problem, Source } from './source.js';
import { Text } from './text.js';
import { Value } from './value.js';

/** The handles of one partition. Each kind has names of its own, so a value and a list may share a name. */
export class Handles {
  readonly #source: Source;

  /** @internal */
  constructor(source: Source) {
    this.#source = source;
  }

  /** The partition's name, such as `shared` or `team/writers`. */
  get name(): string {
    return this.#source.name;
  }

  /** The Yjs document, for editor bindings. The replica's `reset` event says that it has been replaced. */
  get doc(): Y.Doc {
    return this.#source.doc;
  }

  /** The JSON value of this name. With a schema, writes and reads are checked against it. */
  value<T = Json>(name: string, schema?: Schema<T>): Value<T> {
    return new Value(this.#source, { name: checkKey(name, 'value name') }, schema);
  }

  /** The counter of this name, which members can add to at the same time. */
  counter(name: string): Counter {
    return new Counter(this.#source, checkKey(name, 'counter name'));
  }

  /** The list of this name. The schema is that of one item. */
  list<T = Json>(name: string, schema?: Schema<T>): List<T> {
    return new List(this.#source, checkKey(name, 'list name'), schema);
  }

  /** The map of this name. The schema is that of one entry. */
  map<T = Json>(name: string, schema?: Schema<T>): ValueMap<T> {
    return new ValueMap(this.#source, checkKey(name, 'map name'), schema);
  }

  /** The text of this name, which members can edit at the same time. */
  text(name: string): Text {
    return new Text(this.#source, checkKey(name, 'text name'));
  }

  /** The append-only log of this name. The schema is that of one event. */
  events<T = Json>(name: string, schema?: Schema<T>): EventLog<T> {
    return new EventLog(this.#source, name, schema);
  }

  /**
   * The names of one kind of handle that hold anything, sorted. It reads no content, and unlike `toJSON` it includes a
   * counter that is back at 0, and a value or a map that holds only deletions.
   */
  names(kind: 'value' | 'counter' | 'list' | 'map' | 'text'): readonly string[] {
    if (!HANDLE_KINDS.includes(kind)) {
      const advice = adviceFor(String(kind), HANDLE_KINDS);
      throw new CoslateError('invalid_input', `There is no kind of handle ${quote(kind)}. ${advice}.`);
    }
    const { doc } = this.#source;
    return Object.freeze(
      handleNames(doc, kind, (name) => (kind === 'text' ? hasContent(doc, name) : holdsAnything(doc, kind, name))),
    );
  }

  /** All that its handles hold, frozen. A name that was only read, or was cleared, is left out. */
  toJSON(): PartitionState {
    return atOnce(readState(this.#source, false));
  }

  /** What handles skip because another Yjs client wrote it in the wrong layout. */
  problems(): readonly Problem[] {
    return atOnce(findProblems(this.#source));
  }
}
