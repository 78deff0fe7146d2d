import type { Feature } from '../../shared/protocol/feature.js';
import type { Operation } from '../../shared/protocol/operation.js';
import type { OperationName } from '../../shared/protocol/operations/table.js';
import type { ClaimHooks } from '../dispatch/claims.js';
import type { Handlers } from '../dispatch/handler.js';
import type { CommitHooks } from '../engine/workspace.js';
import type { FeedHooks } from '../feed/events.js';
import type { Feed } from '../feed/feed.js';
import type { HistoryHooks } from '../history/hooks.js';
import type { Search } from '../search/search.js';
import type { SearchHooks } from '../search/sources.js';
import type { SnapshotHooks } from '../snapshots/capture.js';
import type { MemberHooks } from './members.js';
import type { TextHooks } from './texts.js';
import type { SettingHooks } from './workspace.js';

/** Every hook that a feature may have. Each is declared by the part that calls it. */
export interface ServerHooks
  extends ClaimHooks,
    CommitHooks,
    FeedHooks,
    HistoryHooks,
    MemberHooks,
    SearchHooks,
    SettingHooks,
    SnapshotHooks,
    TextHooks {}

/** What handlers may be built from. */
export interface Core {
  readonly features: readonly ServerFeature[];
  readonly search: Search;
  readonly feed: Feed;
}

/** A feature as the server runs it: a handler for each of its operations, which are `Name`, and its hooks. */
export interface ServerFeature<Name extends OperationName = never> extends Feature, ServerHooks {
  readonly operations?: Readonly<Record<Name, Operation>>;
  readonly handlers: Handlers<Name> | ((core: Core) => Handlers<Name>);
}
