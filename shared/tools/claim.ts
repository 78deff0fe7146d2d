import { z } from 'zod';
import { CoslateError } from '../base/errors.js';
import { badCall, optionalText, type Reply, type ToolContext, tool } from './tool.js';

const DEFAULT_MINUTES = 10;

/** A model does not renew while it works, so its claims last for minutes. */
export function ttlOf(minutes: number): number {
  if (minutes >= 0.01 && minutes <= 1440) return Math.round(minutes * 60_000);
  throw badCall('"minutes" must be from 0.01 to 1440.');
}

async function take({ call }: ToolContext, name: string, minutes = DEFAULT_MINUTES): Promise<Reply> {
  const { fence, holder, revision } = await call('claim.take', { name, ttlMs: ttlOf(minutes) });
  if (fence !== null) return { revision, changed: `the claim on ${name}`, claim: fence, minutes };
  const message =
    holder.member === (await call('member.self', {})).name
      ? `You hold it already, with claim ${holder.fence}. Go on with that number, unless another run of yours took it.`
      : `${holder.member} holds it, with claim ${holder.fence}. Choose other work.`;
  throw new CoslateError('conflict', message, { details: { holder } });
}

async function release({ call }: ToolContext, fence: number): Promise<Reply> {
  return { changed: `claim ${fence}`, held: false, ...(await call('claim.release', { fence })) };
}

async function renew({ call }: ToolContext, fence: number, minutes: number | undefined): Promise<Reply> {
  const { revision, ttlMs } = await call('claim.renew', { fence });
  const differs = minutes !== undefined && Math.round(minutes * 60_000) !== ttlMs;
  const note = differs ? 'A claim keeps its length. For another, release it and take it again.' : undefined;
  return { revision, changed: `claim ${fence}`, held: true, minutes: ttlMs / 60_000, note };
}

export const claimTool = tool({
  description:
    'Take a section or any name so that nobody else works on it, renew that, or release it when you are done. Pass the claim number as "claim" when you write, so that late work is refused.',
  effect: 'additive',
  fields: {
    action: z.enum(['take', 'renew', 'release']),
    section: optionalText('The id of a section.'),
    name: optionalText('Anything else, such as a path. For the board, use "task".'),
    minutes: z.number().optional().describe(`How long it lasts unless renewed. By default ${DEFAULT_MINUTES}.`),
    claim: z.int().optional().describe('To renew or release: the number, or else give the section or name.'),
  },
  async run({ action, section, minutes, claim, ...given }, context) {
    const { call } = context;
    const keep = (fence: number) => (action === 'renew' ? renew(context, fence, minutes) : release(context, fence));
    if (action !== 'take' && claim !== undefined) return keep(claim);
    if ((section === undefined) === (given.name === undefined))
      throw badCall(`To ${action} a claim, give ${action === 'take' ? '' : '"claim", or '}either "section" or "name".`);
    const name = given.name ?? (await call('section.get', { section: section ?? '' })).claimName;
    if (action === 'take') return take(context, name, minutes);

    const [self, { claims, revision }] = await Promise.all([call('member.self', {}), call('claim.list', {})]);
    const holder = claims.find((one) => one.name === name);
    if (holder?.member === self.name) return keep(holder.fence);
    const own = claims.filter(({ member }) => member === self.name).map((one) => one.name);
    const facts = `${holder?.member ?? 'Nobody'} holds ${name}. You hold: ${own.join(', ') || 'nothing'}.`;
    if (holder || action === 'renew') throw new CoslateError('claim_lost', facts);
    return { revision, changed: `nothing: there is no claim on ${name}`, held: false, note: facts };
  },
});
