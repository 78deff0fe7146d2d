import { connect, type Document } from 'coslate';
import { jwtFor } from './sign-in';

/** A commenter can suggest but not edit, so a person decides on every change. */
const AGENT = { sub: 'agent:assistant', name: 'Assistant', role: 'commenter', kind: 'agent' } as const;

/** A STAND-IN for a model. It ignores the request and cuts filler words. The passage and the answer are Markdown. */
async function revise(passage: string, _request: string): Promise<string> {
  return passage.replace(/\b(really|very|basically|in order) /gi, '');
}

/** Suggests a change to a thread's passage, and gives the reply for the thread. */
async function answer(page: Document, thread: string, read: string, request: string): Promise<string> {
  const revised = await revise(read, request);
  if (revised === read) return 'I found nothing to cut.';
  // People go on typing while a model thinks, so look up where the passage is now.
  const passage = page.comments.get().find(({ id }) => id === thread)?.passage;
  if (passage?.text !== read) return 'The passage changed while I read it. Comment on it again.';
  page.suggestions.add(passage, revised);
  return 'I have suggested a shorter wording.';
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
      // One thread that fails, as when the editor cannot show what the model wrote, must not hold up the others.
      const reply = await answer(page, id, passage.text, last.text).catch((error) => `I could not: ${error.message}`);
      page.comments.reply(id, reply);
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
