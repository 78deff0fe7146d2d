import { z } from 'zod';
import { readJson, withoutPreamble } from './answers.js';
import { Corpus } from './corpus.js';
import { NOTHING_FOUND } from './draft.js';
import { type ModelOptions, openEndpoint, type Prompt } from './endpoint.js';
import { planOutline, rankChapters } from './outline.js';
import { draftPrompt, planPrompt, repairPrompt, reviewPrompt, revisePrompt } from './prompts.js';
import { retrieval } from './research.js';
import { occursOnce } from './review.js';
import { type CallOptions, SkillError, type Skills, type Source } from './skills.js';
import { excerpt } from './words.js';

const CHAPTERS_SHOWN = 16;
const MAX_SECTIONS = 8;

/** Shared memory refuses lone surrogates, which a model's JSON escapes can produce. */
const text = z
  .string()
  .trim()
  .transform((value) => value.toWellFormed());
const filled = text.refine((value) => value !== '');

/** Small models often give the list without the object around it. */
function listUnder<T>(key: string, item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value : Reflect.get(Object(value), key)), z.array(item));
}

const outlineAnswer = listUnder(
  'sections',
  z.object({
    title: filled.transform((title) => excerpt(title.replace(/^#+\s+(?=\S)/, ''), 120)),
    description: text.catch(''),
    queries: z.union([z.array(text), text.transform((query) => [query])]).catch([]),
  }),
).refine((sections) => sections.length > 0);
const reviewAnswer = listUnder('faults', z.object({ quote: text, comment: filled }));
const reply = z.union([
  z.object({ text: filled, addressed: z.boolean().catch(true) }),
  filled.transform((said) => ({ text: said, addressed: true })),
]);
const revisionAnswer = z.object({ text: filled, replies: z.array(reply).catch([]) });

/** Skills in which a model plans, writes and reviews. Research is retrieval, so a snippet is always a real passage. */
export async function modelSkills(sources: readonly Source[], settings: ModelOptions): Promise<Skills> {
  const endpoint = await openEndpoint(settings);
  const corpus = Corpus.of(sources);

  async function ask<T>(prompt: Prompt, schema: z.ZodType<T>, options?: CallOptions): Promise<T> {
    const answer = await endpoint.complete(prompt, options);
    const value =
      readJson(answer, schema) ?? readJson(await endpoint.complete(repairPrompt(prompt, answer), options), schema);
    if (value !== undefined) return value;
    throw new SkillError(`The model "${settings.model}" twice failed to give the JSON asked for. Try a larger model.`);
  }

  return {
    label: `model ${settings.model}`,
    takesWishes: true,
    async plan({ topic }, options) {
      const outlined = new Set(planOutline(corpus, topic).flatMap((section) => section.queries));
      const chapters = new Set([
        ...corpus.chapters.filter((chapter) => outlined.has(chapter.source)),
        ...rankChapters(corpus, topic).map(({ chapter }) => chapter),
      ]);
      const sections = await ask(planPrompt(topic, [...chapters].slice(0, CHAPTERS_SHOWN)), outlineAnswer, options);
      const titles = sections.map((section) => section.title.toLowerCase());
      return sections.filter((section, i) => titles.indexOf(section.title.toLowerCase()) === i).slice(0, MAX_SECTIONS);
    },
    ...retrieval(corpus),
    async *draft(task, options) {
      options?.signal?.throwIfAborted();
      // With nothing to rest on, a model would invent the section.
      if (task.snippets.length === 0) {
        yield NOTHING_FOUND;
        return;
      }
      let wrote = false;
      for await (const token of withoutPreamble(endpoint.stream(draftPrompt(task), options))) {
        wrote = true;
        yield token;
      }
      if (!wrote) throw new SkillError(`The model "${settings.model}" wrote an empty draft. Try another model.`);
    },
    async review(task, options) {
      options?.signal?.throwIfAborted();
      if (task.draft === NOTHING_FOUND) return [];
      const faults = await ask(reviewPrompt(task), reviewAnswer, options);
      return faults.filter(({ quote }) => occursOnce(task.draft, quote));
    },
    async revise(task, options) {
      const answer = await ask(revisePrompt(task), revisionAnswer, options);
      const addressed = answer.text !== task.draft.trim();
      const unanswered = { text: addressed ? 'Revised the draft.' : 'Left the draft as it is.', addressed };
      return {
        text: addressed ? answer.text : task.draft,
        replies: task.threads.map((_, i) => {
          const given = answer.replies[i] ?? unanswered;
          return { text: given.text, addressed: addressed && given.addressed };
        }),
      };
    },
  };
}
