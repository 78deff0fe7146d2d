import { z } from 'zod';
import { CoslateError } from '../protocol/errors.js';
import { badCall, claimField, fenced, needed, optionalText, tool, unused } from './tool.js';

const section = z.string().describe('The id of a section.');
const DEFAULT_CLAIM_MINUTES = 10;

export const workflowTools = {
  outline: tool({
    description:
      'Change the outline of the article: add a section, update (rename, describe, plan or move) one, remove one with all its content, or set the topic.',
    effect: 'destructive',
    fields: {
      action: z.enum(['add', 'update', 'remove', 'set_topic']),
      section: optionalText('The id of the section. For "add" it comes from the title by default.'),
      title: optionalText('The title of the section, or for "set_topic" the topic.'),
      description: optionalText('What the section should cover.'),
      plan: z.array(z.string()).optional().describe('What to find out.'),
      level: z.int().optional().describe('The heading level, from 1 to 6.'),
      before: optionalText('Put it before the section with this id.'),
      after: optionalText('Put it after the section with this id.'),
    },
    async run({ action, section: id, title, ...fields }, { call }) {
      if (action === 'set_topic') {
        unused({ section: id, ...fields }, 'set the topic');
        const topic = needed(title, 'title', 'set the topic');
        return { changed: 'the topic', topic, ...(await call('article.setTopic', { topic })) };
      }
      if (action === 'add') {
        const added = await call('section.add', { id, title: needed(title, 'title', 'add a section'), ...fields });
        const { id: section, created, revision } = added;
        return { revision, changed: created ? 'the outline' : 'nothing: that section exists already', section };
      }
      const section = needed(id, 'section', `${action} a section`);
      if (action === 'update')
        return { changed: `section ${section}`, ...(await call('section.update', { section, title, ...fields })) };
      return { changed: 'the outline', removed: section, ...(await call('section.remove', { section })) };
    },
  }),

  add_research: tool({
    description: 'Keep a finding with its source under a section, for whoever drafts it.',
    effect: 'additive',
    fields: {
      section,
      source: z.string().describe('A URL, file or citation.'),
      content: z.string(),
      claim: claimField,
    },
    run: async ({ claim, ...input }, { call }) => ({
      changed: `the research of section ${input.section}`,
      ...(await call('snippet.add', input, fenced(claim))),
    }),
  }),

  feedback: tool({
    description: "Comment on a section's draft, or reply to, resolve or reopen a feedback thread.",
    effect: 'additive',
    fields: {
      action: z.enum(['comment', 'reply', 'resolve', 'reopen']),
      section,
      text: optionalText('Your comment or reply. With "resolve" and "reopen" it is an optional last word.'),
      quote: optionalText('For "comment": the exact passage. Without it, the comment is on the whole draft.'),
      thread: optionalText('The id of the thread, for all but "comment".'),
    },
    async run({ action, section, text, quote, thread: id }, { call }) {
      const changed = `the feedback on section ${section}`;
      if (action === 'comment') {
        unused({ thread: id }, 'start a thread (or use "reply")');
        return { changed, ...(await call('feedback.add', { section, text: needed(text, 'text', action), quote })) };
      }
      const thread = needed(id, 'thread', action);
      if (action === 'reply') needed(text, 'text', action);
      const resolved = action === 'resolve';
      const { revision } = await call('workspace.batch', {
        steps: [
          ...(text === undefined ? [] : [{ operation: 'feedback.reply', input: { section, thread, text } } as const]),
          ...(action === 'reply'
            ? []
            : [{ operation: 'feedback.resolve', input: { section, thread, resolved } } as const]),
        ],
      });
      return { revision, changed, thread, resolved: action === 'reply' ? undefined : resolved };
    },
  }),

  transition: tool({
    description:
      'Move a workflow on by sending an event. A section takes: research, draft, submit, then request_changes or approve, and reopen. With neither "section" nor "machine" it goes to the article, which takes: plan, write.',
    effect: 'destructive',
    fields: {
      event: z.string(),
      section: optionalText('The id of a section.'),
      machine: optionalText('The name of a machine that the application declared.'),
      revision: z.int().optional().describe('To approve: the "revision" of the reply in which you read the draft.'),
      claim: claimField,
    },
    async run({ event, section, machine, revision: read, claim }, { call }) {
      const options = fenced(claim);
      if (section !== undefined) {
        unused({ machine }, 'move a section');
        if (event === 'approve') needed(read, 'revision', 'approve the draft that you read');
        return { changed: `section ${section}`, ...(await call('section.send', { section, event, read }, options)) };
      }
      if (machine === undefined) return { changed: 'the article', ...(await call('article.send', { event }, options)) };
      return { changed: `machine ${machine}`, ...(await call('machine.send', { name: machine, event }, options)) };
    },
  }),

  claim: tool({
    description:
      'Take a section or a named task so that nobody else works on it, renew that, or release it when you are done. Pass the claim number as "claim" when you write, so that late work is refused.',
    effect: 'additive',
    fields: {
      action: z.enum(['take', 'renew', 'release']),
      section: optionalText('To take a section: its id.'),
      name: optionalText('To take anything else: a name for the task.'),
      minutes: z.number().optional().describe(`How long it lasts unless renewed. By default ${DEFAULT_CLAIM_MINUTES}.`),
      claim: z.int().optional().describe('To renew or release: the claim number.'),
    },
    async run({ action, section, ...given }, { call }) {
      if (action !== 'take') {
        const fence = needed(given.claim, 'claim', `${action} a claim`);
        const changed = `claim ${fence}`;
        if (action === 'release') return { changed, held: false, ...(await call('claim.release', { fence })) };
        const { revision, ttlMs } = await call('claim.renew', { fence });
        const differs = given.minutes !== undefined && Math.round(given.minutes * 60_000) !== ttlMs;
        const note = differs ? 'A claim keeps its length. For another, release it and take it again.' : undefined;
        return { revision, changed, held: true, minutes: ttlMs / 60_000, note };
      }
      const { minutes = DEFAULT_CLAIM_MINUTES } = given;
      if ((section === undefined) === (given.name === undefined))
        throw badCall('To take a claim, give either "section" or "name".');
      if (!(minutes >= 0.01 && minutes <= 1440)) throw badCall('"minutes" must be from 0.01 to 1440.');
      const name = given.name ?? (await call('section.get', { section: section ?? '' })).claimName;
      const { fence, holder, revision } = await call('claim.take', { name, ttlMs: Math.round(minutes * 60_000) });
      if (fence !== null) return { revision, changed: `the claim on ${name}`, claim: fence, minutes };
      const message =
        holder.member === (await call('member.self', {})).name
          ? `You hold it already, with claim ${holder.fence}. Go on with that number, unless another run of yours took it.`
          : `${holder.member} holds it, with claim ${holder.fence}. Choose other work.`;
      throw new CoslateError('conflict', message, { details: { holder } });
    },
  }),
};
