import { connect, type Document, type Thread } from 'coslate';
import { jwtFor } from './sign-in';

/** A commenter can suggest but not edit, so a person decides on every change. */
const AGENT = { sub: 'agent:assistant', name: 'Assistant', role: 'commenter', kind: 'agent' } as const;

/** A STAND-IN for a model. It ignores the request and cuts filler words. The passage and the answer are Markdown. */
async function revise(passage: string, _request: string): Promise<string> {
  return passage.replace(/\b(really|very|basically|in order) /gi, '');
}

/** Suggests a change to a thread's passage, and replies in the thread. */
async function answer(page: Document, { id, comments, passage }: Thread): Promise<void> {
  const request = comments.at(-1)?.text;
  if (!passage || !request) return;
  const revised = await revise(passage.text, request);
  // People go on while a model thinks. If one has added a comment, the wake-up for that answers it.
  const now = page.comments.unresolved().find((thread) => thread.id === id);
  if (now?.comments.length !== comments.length) return;
  const reply = (text: string) => void page.comments.reply(id, text);
  if (revised === passage.text) return reply('I found nothing to cut.');
  if (now.passage?.text !== passage.text) return reply('The passage changed while I read it. Comment on it again.');
  page.suggestions.add(now.passage, revised);
  reply('I have suggested a shorter wording.');
}

/**
 * Answers every open thread in which someone else had the last word. It goes by what the workspace holds and not by the
 * event, so it does nothing for an event that comes twice or tells of its own reply, and it makes up for any it missed.
 */
async function answerComments(url: string, workspace: string): Promise<void> {
  const me = await connect({ url, workspace, token: () => jwtFor(AGENT, workspace) });
  try {
    const page = me.shared.document('default');
    for (const thread of page.comments.unresolved()) {
      if (thread.comments.at(-1)?.author === me.member.name) continue;
      // One thread that fails, as when the editor cannot show what the model wrote, must not hold up the others.
      await answer(page, thread).catch((error) => page.comments.reply(thread.id, `I could not: ${error.message}`));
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
