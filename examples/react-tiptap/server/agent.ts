import { connect } from 'coslate';
import { jwtFor } from './sign-in';

/** A commenter can suggest but not edit, so a person decides on every change. */
const AGENT = { sub: 'agent:assistant', name: 'Assistant', role: 'commenter', kind: 'agent' } as const;

/** A STAND-IN for a model. It ignores the request and cuts filler words. The passage and the answer are Markdown. */
async function revise(passage: string, _request: string): Promise<string> {
  return passage.replace(/\b(really|very|basically|in order) /gi, '');
}

/**
 * Answers every open thread in which someone else had the last word. It goes by what the workspace holds and not by the
 * event, so it does nothing for an event that comes twice or tells of its own reply, and it makes up for any it missed.
 */
async function answerComments(url: string, workspace: string): Promise<void> {
  const me = await connect({ url, workspace, token: () => jwtFor(AGENT, workspace) });
  try {
    const page = me.shared.document('default');
    for (const { id, passage, comments } of page.comments.unresolved()) {
      const last = comments.at(-1);
      if (!last || !passage || last.author === me.member.name) continue;
      const revised = await revise(passage.text, last.text);

      // People go on typing while a model thinks, so look up where the passage is now.
      const now = page.comments.unresolved().find((thread) => thread.id === id)?.passage;
      if (!now) continue;
      if (now.text !== passage.text) page.comments.reply(id, 'The passage changed while I read it. Ask me again.');
      else if (revised === passage.text) page.comments.reply(id, 'I found nothing to cut.');
      else {
        page.suggestions.add(now, revised);
        page.comments.reply(id, 'I have suggested a shorter wording.');
      }
    }
  } finally {
    await me.close();
  }
}

let queue = Promise.resolve();

/** Runs one wake-up at a time, so that two never answer the same comment. With several processes, use a job queue. */
export function wakeAgent(url: string, workspace: string): void {
  queue = queue.then(() => answerComments(url, workspace)).catch(console.error);
}
