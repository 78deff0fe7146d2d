import { z } from 'zod';
import { nameSchema } from '../../base/names.js';
import {
  editorWrites,
  memberAnnotates,
  memberReads,
  nothing,
  type Operation,
  textUpTo,
} from '../../protocol/operation.js';
import {
  approvalSchema,
  suggestionSchema,
  threadSchema,
  versionSchema,
} from '../../protocol/operations/annotations.js';
import { transitionSchema } from '../machines/operations.js';
import { SECTION_STATUSES } from './machines.js';
import { snippetFields } from './research.js';

/** `key` is where the section is stored. With it, a call cannot reach a later section of the same id. */
const storedSection = { section: nameSchema, key: z.string().optional() };
const moved = z.object({ from: z.string(), to: z.string() });
const strings = z.array(z.string()).readonly();
const section = nameSchema.describe('The id of a section.');
const status = z.enum(SECTION_STATUSES);
const allowed = strings.describe('The events that you may send now.');
const transitions = z.array(transitionSchema).readonly();

const failure = z.object({ member: z.string(), status, message: z.string(), attempts: z.int(), time: z.number() });
const heading = z.object({
  id: z.string(),
  title: z.string(),
  level: z.int(),
  description: z.string(),
  status,
  approval: approvalSchema.optional().describe('Who approved a complete section, and when.'),
  allowed,
  claimName: z.string().describe('The name of the claim that workers take on it.'),
  holder: z.object({ member: z.string(), fence: z.int(), since: z.number() }).optional(),
  failure: failure.optional(),
});

const fields = {
  description: z.string().optional(),
  level: z.int().min(1).max(6).optional(),
  plan: strings.optional().describe('The research plan: what to find out.'),
  before: nameSchema.optional().describe('Put it before this section.'),
  after: nameSchema.optional().describe('Put it after this section.'),
};

const edit = { ...editorWrites, batchable: true } as const;
const annotate = { ...memberAnnotates, batchable: true } as const;

export const articleOperations = {
  'article.send': {
    summary: "Send an event to the article's machine.",
    ...edit,
    input: z.strictObject({ event: z.string() }),
    output: moved,
  },
  'section.send': {
    summary: 'Send an event to a section\'s machine. "approve" needs the draft that was read, or its revision.',
    ...edit,
    input: z.strictObject({
      ...storedSection,
      event: z.string(),
      skipAhead: z
        .boolean()
        .optional()
        .describe('To submit: first send "research" and "draft", if they are still due.'),
      draft: z.string().optional().describe('To approve: the draft that you read. Give this or "read".'),
      read: z.int().nonnegative().optional().describe('To approve: the revision at which you read the draft.'),
    }),
    output: moved,
  },
  'section.fail': {
    summary: 'Record that work on a section was given up. Workers then skip it until it is retried or moves.',
    ...editorWrites,
    input: z.strictObject({
      ...storedSection,
      status: z.string().describe('The status in which the work failed.'),
      message: textUpTo('failureLength'),
      attempts: z.int().positive().default(1),
    }),
    output: nothing,
  },
  'section.retry': {
    summary: "Clear a section's failure, so that workers take it again.",
    ...editorWrites,
    input: z.strictObject(storedSection),
    output: nothing,
  },
  'section.deleteVersions': {
    summary:
      "Delete a section's old versions. The approved one stays, and the rest keep their numbers. With no section, do so for each, and delete all versions of removed sections.",
    ...editorWrites,
    input: z.strictObject({
      ...storedSection,
      section: nameSchema.optional(),
      keep: z.int().nonnegative().describe('How many of the newest versions to keep.'),
    }),
    output: z.object({ deleted: z.int() }),
  },
  'article.import': {
    summary: 'Make a Markdown text the article of a workspace that has none.',
    ...editorWrites,
    input: z.strictObject({
      markdown: z.string(),
      /** The topic, if neither the workspace nor the text has one. */
      fallbackTopic: z.string().optional(),
    }),
    output: z.object({ sections: z.array(z.string()) }),
  },
  'article.export': {
    summary: 'Give the article as Markdown.',
    ...memberReads,
    input: nothing,
    output: z.object({ markdown: z.string() }),
  },

  // What `me.article` does by itself, for callers that hold no replica. Drafts are edited by the text operations.
  'article.get': {
    summary: 'Read the topic, status and outline of the article, without the drafts.',
    ...memberReads,
    batchable: true,
    input: nothing,
    output: z.object({
      topic: z.string().optional(),
      status: z.enum(['initialized', 'planning_outline', 'writing', 'complete']),
      allowed,
      transitions,
      humanApproval: z.boolean(),
      preamble: z.string().describe('The text "article/preamble", which stands before the first section.'),
      sections: z.array(heading),
    }),
  },
  'article.setTopic': {
    summary: "Set the article's topic.",
    ...edit,
    input: z.strictObject({ topic: z.string() }),
    output: nothing,
  },
  'section.get': {
    summary: 'Read a section with its draft, research, feedback and submitted versions.',
    ...memberReads,
    batchable: true,
    input: z.strictObject({ section }),
    output: heading.extend({
      plan: strings,
      draft: z.string(),
      draftName: z.string().describe('The name of the text that holds the draft.'),
      snippets: z.array(z.object(snippetFields)).readonly(),
      feedback: z.array(threadSchema).readonly(),
      suggestions: z.array(suggestionSchema).readonly().optional(),
      versions: z.array(versionSchema).readonly(),
      approvedVersion: z.int().optional().describe('The number of the version that the approval covers.'),
      transitions,
    }),
  },
  'section.add': {
    summary: 'Add a section, by default at the end. If its id exists, that section stays as it is.',
    ...edit,
    input: z.strictObject({
      title: z.string(),
      id: nameSchema.optional().describe('By default it comes from the title.'),
      ...fields,
    }),
    output: z.object({ id: z.string(), created: z.boolean() }),
  },
  'section.update': {
    summary: 'Rename, describe, plan or move a section. Its id never changes.',
    ...edit,
    input: z.strictObject({ section, title: z.string().optional(), ...fields }),
    output: nothing,
  },
  'section.remove': {
    summary: 'Remove a section with its draft, research and feedback.',
    ...edit,
    input: z.strictObject({ section }),
    output: nothing,
  },
  'section.restore': {
    summary: 'Undo the last removal of a section. It comes back in its place, with all that it had and its status.',
    ...editorWrites,
    input: z.strictObject({ section }),
    output: nothing,
  },
  'snippet.add': {
    summary: 'Add a research snippet to a section. The same source and content is stored once.',
    ...edit,
    input: z.strictObject({ section, source: z.string(), content: z.string().min(1) }),
    output: z.object({ id: z.string() }),
  },
  'feedback.add': {
    summary: 'Start a feedback thread on a passage of a draft, or on all of it.',
    ...annotate,
    input: z.strictObject({
      section,
      text: z.string(),
      quote: z.string().optional().describe('A passage that stands once in the draft.'),
    }),
    output: z.object({ thread: z.string() }),
  },
  'feedback.reply': {
    summary: 'Reply in a feedback thread.',
    ...annotate,
    input: z.strictObject({ section, thread: z.string(), text: z.string() }),
    output: nothing,
  },
  'feedback.resolve': {
    summary: 'Resolve a feedback thread, or with "resolved": false, reopen it.',
    ...annotate,
    input: z.strictObject({ section, thread: z.string(), resolved: z.boolean().default(true) }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof articleOperations> {}
}
