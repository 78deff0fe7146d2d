import { useLayoutEffect } from 'preact/hooks';
import type { Review } from '../text/review.js';
import type { Route } from '../ui/route.js';
import { elementOf } from './controls.js';

/** Shows the part of the article that a route names, where that is no passage of a text: a title, or research. */
export function useFoundPart({ name, section, key }: Route, review: Review): void {
  useLayoutEffect(() => {
    if (name === 'snippet') review.set({ panel: true, tab: 'research' });
    // An imported file's first section stands in for the topic.
    const topic = document.querySelector('.page:not(.titled) > h1, .page.titled .section > h2');
    const heading = name === 'title' ? elementOf(section)?.querySelector('h2') : name === 'topic' ? topic : undefined;
    heading?.classList.add('revealed');
    heading?.scrollIntoView({ block: 'nearest' });
    return () => heading?.classList.remove('revealed');
  }, [name, section, key]);
}
