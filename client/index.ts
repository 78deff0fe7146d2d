export type { Approval } from '../shared/annotations/approvals.js';
export type { Comment, Feedback, Thread } from '../shared/annotations/comments.js';
export type { Passage } from '../shared/annotations/passages.js';
export type {
  AcceptOptions,
  NewSuggestion,
  Suggestion,
  SuggestionChoice,
  Suggestions,
} from '../shared/annotations/suggestions.js';
export type { Version } from '../shared/annotations/versions.js';
export { CoslateError, type ErrorCode, type UnsavedWrite } from '../shared/base/errors.js';
export type { Frozen, Json, Writable } from '../shared/base/json.js';
export { parseExactly } from '../shared/base/json-text.js';
export type { PartitionRef } from '../shared/base/name-rule.js';
export type { Member, MemberKind, Role } from '../shared/base/names.js';
export type { Schema } from '../shared/base/schema.js';
export { type DecodeOptions, decodeTextFile } from '../shared/base/text-file.js';
export type { Article, ArticleJson, NewSection } from '../shared/features/article/article.js';
export type { ArticleEvent, ArticleStatus, SectionEvent, SectionStatus } from '../shared/features/article/machines.js';
export type { Snippet } from '../shared/features/article/research.js';
export type { Moved, Section, SectionJson } from '../shared/features/article/section.js';
export type { Failure } from '../shared/features/article/work.js';
export type { Document } from '../shared/features/documents/document.js';
export type { DocumentChange, Documents } from '../shared/features/documents/documents.js';
export type { GrepOptions } from '../shared/features/documents/grep.js';
export type { GrepMatch } from '../shared/features/documents/grep-operation.js';
export type { DocumentEntry, DocumentInfo } from '../shared/features/documents/listing.js';
export type { DownloadOptions, UploadedFile, UploadOptions } from '../shared/features/documents/transfer.js';
export { type DocumentAction, documentAction } from '../shared/features/documents/wording.js';
export type { MachineDefinition } from '../shared/features/machines/definition.js';
export type { Transition } from '../shared/features/machines/machine.js';
export type { Message, MessageFilter } from '../shared/features/messages/message.js';
export type { WhichMessages } from '../shared/features/messages/which-messages.js';
export { memoryWorkspace, nameFor } from '../shared/features/notes/memory-name.js';
export type { Note, NoteOptions, NoteSelector } from '../shared/features/notes/notes.js';
export type { Conversation } from '../shared/features/own-context/conversation.js';
export type { Goal, GoalStatus, Goals, Step } from '../shared/features/own-context/goals.js';
export type { Observation, Observations } from '../shared/features/own-context/observations.js';
export type { Partition } from '../shared/features/partition.js';
export type { Changes } from '../shared/features/prompt/changes.js';
export type { AnyMessage, ChatContent, ChatMessage, ToolCall } from '../shared/features/prompt/chat.js';
export type { Omission } from '../shared/features/prompt/prompt.js';
export type { CountTokens } from '../shared/features/prompt/tokenizer.js';
export type { TaskCounts, TaskStatus } from '../shared/features/tasks/lifecycle.js';
export type { NewTask, TaskChanges, TaskFilter, TaskInfo } from '../shared/features/tasks/operations.js';
export type { TaskComment } from '../shared/features/tasks/records.js';
export type { Spending, UsageReport } from '../shared/features/usage/usage.js';
export { joinRun } from '../shared/history/entries.js';
export { diffText, type TextEdit } from '../shared/merge/diff.js';
export type { TextFormat } from '../shared/merge/format.js';
export type { TextConflict } from '../shared/merge/outcome.js';
export type { Condition } from '../shared/protocol/given-condition.js';
export type { TokenInfo } from '../shared/protocol/operations/access.js';
export type {
  EventFilter,
  FeedEvent,
  FeedEventType,
  FeedPage,
  NewWebhook,
  WebhookInfo,
} from '../shared/protocol/operations/feed.js';
export type { Difference, HistoryEntry, Span } from '../shared/protocol/operations/history.js';
export type { CheckpointInfo } from '../shared/protocol/operations/rewind.js';
export type { Hit, SearchHit } from '../shared/protocol/operations/search.js';
export type {
  Call,
  CallOptions,
  Input as OperationInput,
  OperationName,
  Output as OperationOutput,
} from '../shared/protocol/operations/table.js';
export type { When } from '../shared/protocol/operations/when.js';
export type { WorkspaceInfo } from '../shared/protocol/operations/workspace.js';
export type { Activity, Present } from '../shared/protocol/presence.js';
export type { SnapshotPiece, SnapshotProgress } from '../shared/protocol/snapshot-stream.js';
export type { FileContent } from '../shared/protocol/transfer.js';
export type { Counter } from '../shared/state/counter.js';
export type { EventEntry, EventLog, Fold, Reducer } from '../shared/state/event-log.js';
export type { Holding } from '../shared/state/holdings.js';
export type { PartitionState } from '../shared/state/kinds.js';
export type { List } from '../shared/state/list.js';
export type { ValueMap } from '../shared/state/map.js';
export type { Removal } from '../shared/state/removals.js';
export type { Problem, Unsubscribe } from '../shared/state/source.js';
export type { RewriteOptions, RewriteResult, SuggestOptions, SuggestResult, Text } from '../shared/state/text.js';
export type { Conflict, Value } from '../shared/state/value.js';
export {
  type Admin,
  type AdminOptions,
  type AdminWorkspace,
  type CreatedWorkspace,
  createAdmin,
  type ForkedWorkspace,
} from './admin.js';
export { type ConnectOptions, connect } from './connect.js';
export type { WorkHandler, WorkOptions } from './features/article/section-work.js';
export type { Machine } from './features/machines/machine.js';
export type { Inbox, NewMessage } from './features/messages/inbox.js';
export type { OnceOptions, OnceSelection } from './features/once/once.js';
export type { Context, ContextOptions } from './features/prompt/prompt.js';
export type { AdminTasks } from './features/tasks/admin-tasks.js';
export type { TakenTask, Task, TaskComments } from './features/tasks/task.js';
export type { TaskHandler, TaskJob, TaskWorkOptions } from './features/tasks/task-work.js';
export type { TakeOptions, TaskListing, Tasks } from './features/tasks/tasks.js';
export type { Usage } from './features/usage/usage.js';
export type { Feed, FeedOptions, Webhooks } from './feed.js';
export type { AdminDocuments } from './files.js';
export type { DiffOptions, HistoryOptions } from './history.js';
export type { Members, NewToken, Teams, Tokens } from './management.js';
export type { PastView } from './past-view.js';
export { inviteLink } from './replica/address.js';
export type { MemberAwareness } from './replica/awareness.js';
export type { Status } from './replica/events.js';
export { indexedDbStorage } from './replica/indexed-db.js';
export type { ReplicaStorage } from './replica/persistence.js';
export type { Presence } from './replica/presence.js';
export type { Recalled, RecallOptions, SearchOptions, SearchResults } from './replica/recall.js';
export type { Replica } from './replica.js';
export { declareSchema, type EditorRange, type EditorSchema, fromEditorRange, toEditorRange } from './rich-text.js';
export type { Snapshot, SnapshotOptions, StreamedSnapshot } from './snapshot.js';
export type { TempPartition } from './temp.js';
export { connectMemory, type UserMemoryOptions } from './user-memory.js';
export type { Claim } from './work/claim.js';
export type { ClaimOptions } from './work/claims.js';
export type { Job, Worker } from './work/worker.js';
