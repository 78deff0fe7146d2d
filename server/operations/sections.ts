import type { sectionOperations } from '../../shared/protocol/operations/sections.js';
import { Article } from '../../shared/workflow/article/article.js';
import type { Section } from '../../shared/workflow/article/section.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';

const sectionIn = (context: Context, id: string): Section => new Article(context.article).section(id);

function headingOf({ id, title, level, description, status, allowed, claimName, holder, failure }: Section) {
  return { id, title, level, description, status, allowed, claimName, holder, failure };
}

export const sectionHandlers: Handlers<keyof typeof sectionOperations> = {
  'article.get'(context) {
    const { topic, status, allowed, transitions, humanApproval, preamble, sections } = new Article(context.article);
    const outline = sections.map(headingOf);
    return { topic, status, allowed, transitions, humanApproval, preamble: preamble.get(), sections: outline };
  },

  'article.setTopic'(context, { topic }) {
    new Article(context.article).setTopic(topic);
    return {};
  },

  'section.get'(context, { section: id }) {
    const section = sectionIn(context, id);
    return {
      ...headingOf(section),
      ...section.toJSON(),
      draftName: section.draft.name,
      transitions: section.transitions,
    };
  },

  'section.add'(context, { title, ...options }) {
    const article = new Article(context.article);
    const before = article.sections.length;
    return { id: article.add(title, options).id, created: article.sections.length > before };
  },

  'section.update'(context, { section: id, title, level, description, plan, before, after }) {
    const section = sectionIn(context, id);
    if (title !== undefined) section.rename(title);
    if (level !== undefined) section.setLevel(level);
    if (description !== undefined) section.setDescription(description);
    if (plan !== undefined) section.setPlan(plan);
    if (before !== undefined || after !== undefined) section.move({ before, after });
    return {};
  },

  'section.remove'(context, { section }) {
    sectionIn(context, section).remove();
    return {};
  },

  'snippet.add': (context, { section, ...snippet }) => ({ id: sectionIn(context, section).addSnippet(snippet) }),

  'feedback.add': (context, { section, text, quote }) => ({
    thread: sectionIn(context, section).feedback.add(text, quote),
  }),

  'feedback.reply'(context, { section, thread, text }) {
    sectionIn(context, section).feedback.reply(thread, text);
    return {};
  },

  'feedback.resolve'(context, { section, thread, resolved }) {
    const { feedback } = sectionIn(context, section);
    if (resolved) feedback.resolve(thread);
    else feedback.reopen(thread);
    return {};
  },
};
