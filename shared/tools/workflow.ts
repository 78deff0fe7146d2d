import { z } from 'zod';
import { SHARED } from '../base/names.js';
import { type Address, addressOf, identified, labelOf, readCall } from './address.js';
import { seenIn } from './readings.js';
import { badCall, claimField, fenced, optionalText, partitionField, type ToolContext, tool, unused } from './tool.js';

/** The text that a version showed. An approval covers what was read, so that must be all of it. */
async function wholeText(context: ToolContext, address: Address, version: string | undefined): Promise<string> {
  const what = address.section === undefined ? 'document' : 'draft';
  const how = `Call ${readCall(address)}, follow any "cursor" to the end, and pass the last page's "version".`;
  if (version === undefined) throw badCall(`To approve the ${what} that you read, give "version". ${how}`);
  const { shown, rest } = await seenIn(context, await context.call('workspace.head', {}), address, version);
  if (rest === '') return shown;
  throw badCall(`That version showed only the beginning of the ${what}, and an approval covers all of it. ${how}`);
}

export const workflowTools = {
  add_research: tool({
    description: 'Keep a finding with its source under a section, for whoever drafts it.',
    effect: 'additive',
    fields: {
      section: z.string().describe("A section's id."),
      source: z.string().describe('A URL, file or citation.'),
      content: z.string(),
      claim: claimField,
    },
    run: async ({ claim, ...input }, { call }) => ({
      changed: `the research of section ${input.section}`,
      ...(await call('snippet.add', input, fenced(claim))),
    }),
  }),

  transition: tool({
    description:
      'Move a workflow on by sending an event. A section takes: research, draft, submit (from any of those states), then request_changes or approve, and reopen, or approve again if it changed since its approval. A document takes approve. With no target it goes to the article, which takes: plan, write.',
    effect: 'destructive',
    fields: {
      event: z.string(),
      section: optionalText("A section's id."),
      path: optionalText('Or a document.'),
      partition: partitionField,
      machine: optionalText('Or a machine that the application declared.'),
      version: optionalText('To approve: from the reply that showed you the whole text, or its last page.'),
      claim: claimField,
      revision: z.int().optional(),
    },
    unlisted: ['revision'],
    async run({ event, section, path, partition, machine, version, revision, claim }, context) {
      const { call } = context;
      const options = fenced(claim);
      if (path !== undefined) {
        unused({ section, machine }, 'approve a document');
        if (event !== 'approve') throw badCall('A document takes only the event "approve".');
        const address = await identified(context, await addressOf(context, { path, partition }));
        const text = await wholeText(context, address, version);
        const input = { partition: address.partition, document: address.document, text };
        const approved = await call('document.approve', input, options);
        return { revision: approved.revision, changed: `the approval of ${labelOf(address)}` };
      }
      if (section !== undefined) {
        unused({ machine }, 'move a section');
        const read = version === undefined && revision ? revision : undefined;
        const draft =
          event === 'approve' && !read ? await wholeText(context, { partition: SHARED, section }, version) : undefined;
        const moved = await call('section.send', { section, event, read, draft, skipAhead: true }, options);
        return { changed: `section ${section}`, ...moved };
      }
      if (machine === undefined) return { changed: 'the article', ...(await call('article.send', { event }, options)) };
      return { changed: `machine ${machine}`, ...(await call('machine.send', { name: machine, event }, options)) };
    },
  }),
};
