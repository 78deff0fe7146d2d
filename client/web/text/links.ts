import { toast } from '../ui/notices.js';

/** What lies around a text. A `target` is relative, as it was written but with its escapes decoded. */
export interface Surroundings {
  /** The address in this page of the document at a target, if there is one. */
  hrefOf?(target: string): string | undefined;
  /** A `blob:` address for the image at a target, if there is one. The preview revokes it. */
  imageOf?(target: string): Promise<string | undefined>;
  /** Markdown whose link definitions hold in this text too, as the other sections of an article do. */
  readonly definitions?: string;
  /** The heading to start at, as the link that led here names it after its `#`. */
  readonly fragment?: string;
}

export const EXTERNAL = /^(https?:|mailto:)/i;
/** An empty tag that only names a place for links. */
export const ANCHOR = /<a (?:id|name)=["']([\w.:-]+)["'] ?(?:\/>|><\/a>)/;

/** Gives each heading in turn the name by which a code host links to it. The second of one title is `title-1`. */
function slugger(): (title: string) => string {
  const counts = new Map<string, number>();
  return (title) => {
    const slug = title
      .trim()
      .toLowerCase()
      .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-');
    const count = counts.get(slug) ?? 0;
    counts.set(slug, count + 1);
    return count ? `${slug}-${count}` : slug;
  };
}

/** Scrolls to the heading or anchor on the page that a fragment names. */
export function scrollToHeading(scope: Element, fragment: string): boolean {
  const slugOf = slugger();
  const found = [...scope.querySelectorAll<HTMLElement>('h1, h2, h3, h4, h5, h6, [data-anchor]')].find((place) => {
    if (!place.checkVisibility()) return false;
    const name = place.dataset.anchor?.toLowerCase() ?? slugOf(place.ariaLabel ?? place.textContent);
    return !fragment || name === fragment.toLowerCase();
  });
  found?.scrollIntoView();
  return found !== undefined;
}

/** The heading or anchor in a Markdown source that a fragment names. */
export function headingIn(source: string, fragment: string): { from: number; to: number } | undefined {
  const slugOf = slugger();
  const places = source.matchAll(RegExp(`^#+ (?=(.*))|${ANCHOR.source}`, 'gm'));
  for (const { 0: start, 1: title = '', 2: anchor, index } of places) {
    const name = anchor?.toLowerCase() ?? slugOf(title.replace(ANCHOR, '').replace(/\]\([^()]*\)/g, ''));
    if (name === fragment.toLowerCase()) return { from: index, to: index + start.length + title.length };
  }
  return undefined;
}

/** Goes where a link leads, or says why it cannot. */
export function follow(target: string, surroundings: Surroundings | undefined): void {
  if (EXTERNAL.test(target)) open(target, '_blank', 'noopener,noreferrer');
  else if (target.startsWith('#')) {
    if (!scrollToHeading(document.querySelector('main') ?? document.body, target.slice(1)))
      toast(`There is no heading “${target}”.`);
  } else {
    const href = surroundings?.hrefOf?.(target);
    if (href) location.assign(href);
    else toast(`There is no document at “${target}”.`);
  }
}
