import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { Article } from '../../../shared/features/article/article.js';
import { type ArticleSources, Layout } from '../../../shared/features/article/layout.js';
import type { Source } from '../../../shared/state/source.js';
import type { Context } from '../../dispatch/context.js';

const sourcesOf = (context: Context, ledger = context.privileged(LEDGER)): ArticleSources => ({
  shared: context.source(SHARED),
  ledger,
  member: () => context.caller,
});

export const articleOf = (context: Context): Article => new Article(sourcesOf(context));

/** With `ledger`, such as an earlier one, that stands in for the present ledger. */
export const layoutOf = (context: Context, ledger?: Source): Layout => new Layout(sourcesOf(context, ledger));
