export type { Changes } from '../shared/context/changes.js';
export type { ChatContent, ChatMessage, Conversation, ToolCall } from '../shared/context/conversation.js';
export type { Goal, GoalStatus, Goals, Step } from '../shared/context/goals.js';
export type { Message, MessageFilter } from '../shared/context/mailbox.js';
export { memoryWorkspace, nameFor } from '../shared/context/memory-name.js';
export type { Note, NoteOptions, NoteSelector } from '../shared/context/notes.js';
export type { Observation, Observations } from '../shared/context/observations.js';
export type { Activity, Present } from '../shared/context/presence.js';
export type { Omission } from '../shared/context/prompt.js';
export type { CountTokens } from '../shared/context/tokenizer.js';
export type { Spending, UsageReport } from '../shared/context/usage.js';
export type { When } from '../shared/history/when.js';
export type { Condition } from '../shared/protocol/condition.js';
export { CoslateError, type ErrorCode, type UnsavedWrite } from '../shared/protocol/errors.js';
export type { Member, MemberKind, Role } from '../shared/protocol/names.js';
export type { TokenInfo } from '../shared/protocol/operations/access.js';
export type { Difference, HistoryEntry, Span } from '../shared/protocol/operations/history.js';
export type { Hit } from '../shared/protocol/operations/memory.js';
export type { CheckpointInfo } from '../shared/protocol/operations/rewind.js';
export type {
  Call,
  CallOptions,
  Input as OperationInput,
  OperationName,
  Output as OperationOutput,
} from '../shared/protocol/operations/table.js';
export type { WorkspaceInfo } from '../shared/protocol/operations/workspace.js';
export type { Counter } from '../shared/state/counter.js';
export { diffText, type TextEdit } from '../shared/state/diff.js';
export type { EventEntry, EventLog } from '../shared/state/event-log.js';
export type { Fold, Reducer } from '../shared/state/fold.js';
export type { Frozen, Json, Writable } from '../shared/state/json.js';
export type { List } from '../shared/state/list.js';
export type { ValueMap } from '../shared/state/map.js';
export type { TextConflict } from '../shared/state/merge.js';
export type { Partition, PartitionState } from '../shared/state/partition.js';
export type { Schema } from '../shared/state/schema.js';
export type { Problem, Unsubscribe } from '../shared/state/source.js';
export type { RewriteResult, Text } from '../shared/state/text.js';
export type { Conflict, Value } from '../shared/state/value.js';
export { decodeTextFile } from '../shared/text-file.js';
export type { Article, ArticleJson, NewSection } from '../shared/workflow/article/article.js';
export type { Comment, Feedback, Passage, Thread } from '../shared/workflow/article/feedback.js';
export type { ArticleEvent, ArticleStatus, SectionEvent, SectionStatus } from '../shared/workflow/article/machines.js';
export type { Snippet } from '../shared/workflow/article/research.js';
export type { Moved, Section, SectionJson, Version } from '../shared/workflow/article/section.js';
export type { Suggestion, Suggestions } from '../shared/workflow/article/suggestions.js';
export type { Failure } from '../shared/workflow/article/work.js';
export type { Holding } from '../shared/workflow/claims.js';
export type { MachineDefinition } from '../shared/workflow/definition.js';
export type { Transition } from '../shared/workflow/machine.js';
export type { Inbox } from './context/inbox.js';
export type { NewMessage } from './context/participant.js';
export type { Presence } from './context/presence.js';
export type { Context, ContextOptions } from './context/prompt.js';
export type { MemberAwareness } from './context/rooms.js';
export type { Usage } from './context/usage.js';
export type { PastView } from './history/past-view.js';
export type { DiffOptions, HistoryOptions } from './history/timeline.js';
export {
  type Admin,
  type AdminOptions,
  type AdminWorkspace,
  type CreatedWorkspace,
  createAdmin,
  type ForkedWorkspace,
} from './replica/admin.js';
export { type ConnectOptions, connect } from './replica/connect.js';
export type { Status } from './replica/events.js';
export { indexedDbStorage } from './replica/indexed-db.js';
export { inviteLink } from './replica/invite.js';
export type { Members, NewToken, Teams, Tokens } from './replica/management.js';
export type { Recalled, RecallOptions } from './replica/recall.js';
export type { Replica } from './replica/replica.js';
export type { Snapshot, SnapshotOptions } from './replica/snapshot.js';
export type { ReplicaStorage } from './replica/stash.js';
export type { TempPartition } from './replica/temp.js';
export { connectMemory, type UserMemoryOptions } from './replica/user-memory.js';
export type { Claim } from './workflow/claim.js';
export type { ClaimOptions } from './workflow/claims.js';
export type { Machine } from './workflow/machine.js';
export type { OnceOptions } from './workflow/once.js';
export type { Job, Worker, WorkHandler, WorkOptions } from './workflow/worker.js';
