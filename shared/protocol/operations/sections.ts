import { z } from 'zod';
import { SECTION_STATUSES } from '../../workflow/article/machines.js';
import { nameSchema } from '../names.js';
import { nothing, type Operation } from './operation.js';

const strings = z.array(z.string()).readonly();
const section = nameSchema.describe('The id of a section.');
const status = z.enum(SECTION_STATUSES);
const allowed = strings.describe('The events that you may send now.');
const transitions = z
  .array(z.object({ event: z.string(), from: z.string(), to: z.string(), author: z.string(), time: z.number() }))
  .readonly();

const heading = z.object({
  id: z.string(),
  title: z.string(),
  level: z.int(),
  description: z.string(),
  status,
  allowed,
  claimName: z.string().describe('The name of the claim that workers take on it.'),
  holder: z.object({ member: z.string(), fence: z.int(), since: z.number() }).optional(),
  failure: z
    .object({ member: z.string(), status, message: z.string(), attempts: z.int(), time: z.number() })
    .optional(),
});

const thread = z.object({
  id: z.string(),
  quote: z.string().optional().describe('The passage as it was when the thread began.'),
  passage: z.object({ from: z.int(), to: z.int(), text: z.string() }).optional().describe('That passage now.'),
  comments: z.array(z.object({ author: z.string(), text: z.string(), time: z.number() })).readonly(),
  resolved: z.boolean(),
  resolvedBy: z.string().optional(),
});

const fields = {
  description: z.string().optional(),
  level: z.int().min(1).max(6).optional(),
  plan: strings.optional().describe('The research plan: what to find out.'),
  before: nameSchema.optional().describe('Put it before this section.'),
  after: nameSchema.optional().describe('Put it after this section.'),
};

const edit = { access: 'editor', effect: 'write' } as const;

/** What `me.article` does by itself, for callers that hold no replica. Drafts are edited by the text operations. */
export const sectionOperations = {
  'article.get': {
    summary: 'Read the topic, status and outline of the article, without the drafts.',
    access: 'member',
    effect: 'read',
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
    access: 'member',
    effect: 'read',
    input: z.strictObject({ section }),
    output: heading.extend({
      plan: strings,
      draft: z.string(),
      draftName: z.string().describe('The name of the text that holds the draft.'),
      snippets: z
        .array(
          z.object({ id: z.string(), source: z.string(), content: z.string(), time: z.number(), author: z.string() }),
        )
        .readonly(),
      feedback: z.array(thread).readonly(),
      versions: z
        .array(z.object({ number: z.int(), text: z.string(), author: z.string(), time: z.number() }))
        .readonly(),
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
  'snippet.add': {
    summary: 'Add a research snippet to a section. The same source and content is stored once.',
    ...edit,
    input: z.strictObject({ section, source: z.string(), content: z.string().min(1) }),
    output: z.object({ id: z.string() }),
  },
  'feedback.add': {
    summary: 'Start a feedback thread on a passage of a draft, or on all of it.',
    ...edit,
    input: z.strictObject({
      section,
      text: z.string(),
      quote: z.string().optional().describe('A passage that stands once in the draft.'),
    }),
    output: z.object({ thread: z.string() }),
  },
  'feedback.reply': {
    summary: 'Reply in a feedback thread.',
    ...edit,
    input: z.strictObject({ section, thread: z.string(), text: z.string() }),
    output: nothing,
  },
  'feedback.resolve': {
    summary: 'Resolve a feedback thread, or with "resolved": false, reopen it.',
    ...edit,
    input: z.strictObject({ section, thread: z.string(), resolved: z.boolean().default(true) }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;
