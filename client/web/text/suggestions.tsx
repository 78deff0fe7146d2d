import { useEffect, useRef, useState } from 'preact/hooks';
import type { Suggestion, Suggestions } from '../../index.js';
import { Button } from '../ui/form.js';
import { counted } from '../ui/format.js';
import { useMe } from '../ui/live.js';
import { ask, toast } from '../ui/notices.js';
import { Byline } from '../ui/people.js';
import { useReview } from './review.js';
import type { Subject } from './subject.js';
import { WordDiff } from './word-diff.js';

interface Props {
  readonly subject: Subject;
  readonly suggestions: Suggestions;
}

/** How many cards are drawn at first. They are drawn again at each keystroke. */
const PAGE = 25;

const endOf = ({ passage, index }: Suggestion): number => passage?.to ?? index;
const idsOf = (some: readonly Suggestion[]): string[] => some.map(({ id }) => id);

/** Those that can be accepted together unread: no passage of theirs has changed, and no other is for the same words. */
function clearOf(sorted: readonly Suggestion[]): Suggestion[] {
  const fresh = sorted.filter(({ stale }) => !stale);
  let reach = 0;
  return fresh.filter((one, nth) => {
    const clear = reach <= one.index && endOf(one) <= (fresh[nth + 1]?.index ?? Number.POSITIVE_INFINITY);
    reach = Math.max(reach, endOf(one));
    return clear;
  });
}

/** Accepts suggestions that are in the order of the text. Their changes then count as read. */
function useAccept({ subject, suggestions }: Props) {
  const { readings } = useReview();
  return async (some: readonly Suggestion[], force = false): Promise<void> => {
    const before = subject.text.get();
    await suggestions.accept(idsOf(some), { force });
    const after = some.reduceRight(
      (text, one) => text.slice(0, one.index) + one.proposed + text.slice(endOf(one)),
      before,
    );
    readings.advance(subject, before, after);
  };
}

/** White space alone would show as nothing. */
const visible = (words: string): string => (words.trim() ? words : words.replaceAll('\n', '↵').replace(/\s/g, '␣'));

function SuggestionCard({ suggestion, ...props }: Props & { suggestion: Suggestion }) {
  const { subject, suggestions } = props;
  const { member } = useMe();
  const { thread, set } = useReview();
  const accept = useAccept(props);
  const { id, author, time, passage, index, proposed, note, conflict, stale } = suggestion;
  const [chosen, own, decides] = [thread === id, author === member.name, subject.access === 'edit'];
  const card = useRef<HTMLDivElement>(null);
  useEffect(() => void (chosen && card.current?.scrollIntoView({ block: 'nearest' })), [chosen]);
  const show = (): void => set({ thread: id, wanted: { key: subject.key, from: index, to: endOf(suggestion) } });
  return (
    <div class={`card suggestion ${chosen ? 'chosen' : ''}`} ref={card}>
      <Byline name={author} time={time} />
      {note && <p dir="auto">{note}</p>}
      {conflict && <p class="muted">Suggested this while someone else changed the same passage.</p>}
      {stale && !conflict && <p class="muted">The passage has changed since this was suggested.</p>}
      <WordDiff before={visible(passage?.text ?? '')} after={visible(proposed)} />
      <div class="row">
        <Button class="quiet show" title="Show in the text" onClick={show}>
          Show
        </Button>
        {(decides || (own && subject.access === 'suggest')) && (
          <Button class="quiet" onClick={() => suggestions.dismiss(id)}>
            {own ? 'Withdraw' : 'Dismiss'}
          </Button>
        )}
        {decides && (
          <Button online onClick={() => accept([suggestion], stale && !conflict)}>
            Accept
          </Button>
        )}
      </div>
    </div>
  );
}

/** Decides on exactly the suggestions that are on the page, and on none that arrives meanwhile. */
function Together({ some, whose = '', ...props }: Props & { some: readonly Suggestion[]; whose?: string }) {
  const me = useMe();
  const accept = useAccept(props);
  async function acceptAll(): Promise<void> {
    const clear = clearOf(some);
    if (clear.length > 0) await accept(clear);
    const left = some.length - clear.length;
    if (left > 0) toast(`Left ${counted(left, 'suggestion')} to decide singly: the same words have other changes too.`);
  }
  async function dismissAll(): Promise<void> {
    const title = `Dismiss ${counted(some.length, 'suggestion')}?`;
    if (!(await ask({ title, body: <p>The text stays as it is.</p>, action: 'Dismiss' }))) return;
    const open = new Set(idsOf(props.suggestions.get()));
    props.suggestions.dismiss(idsOf(some).filter((id) => open.has(id)));
  }
  const label = whose ? `${some.length} by ${me.displayNameOf(whose)}` : counted(some.length, 'suggestion');
  return (
    <fieldset class="row together" aria-label={label}>
      <span class="clip muted">{label}</span>
      <Button class="quiet" onClick={dismissAll}>
        Dismiss all
      </Button>
      <Button online onClick={acceptAll}>
        Accept all
      </Button>
    </fieldset>
  );
}

/** A text's open suggestions, in its order. */
export function SuggestionList(props: Props) {
  const open = props.suggestions.get().toSorted((a, b) => a.index - b.index || endOf(a) - endOf(b));
  const { thread } = useReview();
  const [limit, setLimit] = useState(PAGE);
  const listed = open.filter(({ id }, nth) => nth < limit || id === thread);
  const authors = [...new Set(open.map(({ author }) => author))];
  const groups = authors.map((whose) => ({ whose, some: open.filter(({ author }) => author === whose) }));
  return (
    <>
      {props.subject.access === 'edit' &&
        [{ whose: '', some: open }, ...(groups.length > 1 ? groups : [])].map(
          (group) => group.some.length > 1 && <Together key={group.whose} {...props} {...group} />,
        )}
      {listed.map((suggestion) => (
        <SuggestionCard key={suggestion.id} {...props} suggestion={suggestion} />
      ))}
      {open.length > listed.length && (
        <Button class="quiet" data-repeats onClick={() => setLimit(limit + PAGE)}>
          Show more
        </Button>
      )}
    </>
  );
}
