import type { BaseMemoryService, MemoryEntry, SearchMemoryRequest, SearchMemoryResponse, Session } from '@google/adk';
import { parseStored } from '../../../shared/base/json.js';
import { userWorkspace } from '../../../shared/features/adk/names.js';
import { spokenSchema } from '../../../shared/features/adk/operations.js';
import type { SearchHit } from '../../../shared/protocol/operations/search.js';
import { type ServiceOptions, unlessMissing, Workspaces } from '../workspaces.js';

export interface MemoryServiceOptions extends ServiceOptions {
  /** The most memories that a search gives. By default 10. */
  readonly limit?: number | undefined;
}

/** A note that a person or another agent kept is a memory too. */
function entryOf({ text, source, author, time }: SearchHit): MemoryEntry {
  const spoken = spokenSchema.safeParse(parseStored(source)).data;
  const date = new Date(spoken?.timestamp ?? time ?? Number.NaN);
  return {
    content: { role: spoken?.role ?? 'user', parts: [{ text }] },
    author: spoken ? spoken.author : author,
    timestamp: date.toJSON() ?? undefined,
  };
}

/** Keeps what was said in a user's sessions as notes, and searches them with `recall`. */
export class CoslateMemoryService implements BaseMemoryService {
  readonly #workspaces: Workspaces;
  readonly #limit: number | undefined;

  constructor({ limit, ...options }: MemoryServiceOptions = {}) {
    this.#workspaces = new Workspaces(options);
    this.#limit = limit;
  }

  /** Keeps each event's text as a note, without a model's thoughts. A session may be added again as it grows. */
  async addSessionToMemory({ id, appName, userId, events: all }: Session): Promise<void> {
    const events = all.flatMap(({ id, author, timestamp, content }) => {
      const texts = (content?.parts ?? []).flatMap(({ text, thought }) => (text && !thought ? text : []));
      return texts.length > 0
        ? { id, author, timestamp, role: content?.role, text: texts.join('\n').toWellFormed() }
        : [];
    });
    await this.#workspaces.made(userWorkspace(appName, userId))('session.remember', { id, events });
  }

  /** Searches a user's notes, best first. */
  async searchMemory({ appName, userId, query }: SearchMemoryRequest): Promise<SearchMemoryResponse> {
    const call = this.#workspaces.existing(userWorkspace(appName, userId));
    // The admin key could read members' private notes too.
    const input = { query: query.toWellFormed(), limit: this.#limit, partitions: ['shared'] };
    const found = await call('memory.recall', input).catch(unlessMissing);
    return { memories: found?.results.map(entryOf) ?? [] };
  }
}
