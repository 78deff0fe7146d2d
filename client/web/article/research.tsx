import type { Section } from '../../index.js';
import { Markdown } from '../text/text-view.js';
import { Empty } from '../ui/fallbacks.js';
import { Byline } from '../ui/people.js';
import { Revealed } from '../ui/revealed.js';
import { passageOf, useRoute } from '../ui/route.js';

export function Research({ section }: { section: Section }) {
  const route = useRoute();
  const { description, plan, snippets } = section;
  return (
    <>
      {(description || plan.length > 0) && (
        <div class="brief">
          {description && <p>{description}</p>}
          {plan.length > 0 && (
            <ul aria-label="Research plan">
              {plan.map((step) => (
                <li key={step}>{step}</li>
              ))}
            </ul>
          )}
        </div>
      )}
      {snippets.map(({ id, source, content, author, time }) => (
        <div class="card" key={id}>
          {/^https?:\/\//i.test(source) ? (
            <a class="source" href={source} target="_blank" rel="noopener noreferrer">
              {source}
            </a>
          ) : (
            <span class="source">{source}</span>
          )}
          {route.name === 'snippet' && route.key === id ? (
            <Revealed text={content} passage={passageOf(route)} />
          ) : (
            <Markdown text={content} />
          )}
          <Byline name={author} time={time} />
        </div>
      ))}
      {snippets.length === 0 && (
        <Empty title="No research yet">What agents find for this section appears here, with its sources.</Empty>
      )}
    </>
  );
}
