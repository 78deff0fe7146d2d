import type * as Y from 'yjs';
import type { Document, Feedback, Partition, Replica, Section, Suggestions, Text } from '../../index.js';
import { canComment, canWrite } from '../ui/live.js';

/** Whether a member may change a text, only comment and suggest, or only read. */
type Access = 'edit' | 'suggest' | 'read';

/** A text as the page works on it, whether it is a document, a section's draft or the article's preamble. */
export interface Subject {
  /** Names it in the workspace, whatever it is renamed to. */
  readonly key: string;
  readonly noun: 'document' | 'section' | 'preamble';
  readonly title: string;
  /** What screen readers call its editor. */
  readonly label: string;
  /** What its editor shows while it is empty. */
  readonly hint?: string;
  readonly format: 'prose' | 'code';
  readonly access: Access;
  readonly root: Y.Text;
  readonly text: Pick<Text, 'get' | 'blame'>;
  readonly comments?: Feedback;
  readonly suggestions?: Suggestions;
  /** What has its versions and its approval. */
  readonly record?: Section | Document;
  subscribe(changed: () => void): () => void;
}

function placed(me: Replica, partition: Partition, text: Text | Document) {
  const { name } = text;
  const access: Access = canWrite(me, partition) ? 'edit' : canComment(me) ? 'suggest' : 'read';
  return { key: `${partition.name}/${name}`, root: partition.doc.getText(`text:${name}`), text, access };
}

/** Make a subject anew at each drawing: a reset gives its text a new root. */
export const documentSubject = (me: Replica, partition: Partition, document: Document): Subject => ({
  ...placed(me, partition, document),
  noun: 'document',
  title: document.path,
  label: `Text of ${document.path}`,
  format: document.format,
  comments: document.comments,
  suggestions: document.suggestions,
  record: document,
  subscribe: (changed) => document.subscribe(changed),
});

export const sectionSubject = (me: Replica, section: Section): Subject => ({
  ...placed(me, me.shared, section.draft),
  noun: 'section',
  title: section.title,
  label: `Draft of ${section.title}`,
  hint: section.description,
  format: 'prose',
  comments: section.feedback,
  suggestions: section.suggestions,
  record: section,
  subscribe: (changed) => section.subscribe(changed),
});

export const preambleSubject = (me: Replica): Subject => ({
  ...placed(me, me.shared, me.article.preamble),
  noun: 'preamble',
  title: 'Preamble',
  label: 'Preamble',
  format: 'prose',
  subscribe: (changed) => me.article.preamble.subscribe(changed),
});
