import type { ComponentChildren } from 'preact';
import { CoslateError, type Replica } from '../../index.js';
import { Button } from '../ui/form.js';
import { Time } from '../ui/format.js';
import { useMe } from '../ui/live.js';
import { ask } from '../ui/notices.js';
import { nameOf, Who } from '../ui/people.js';
import type { Readings } from './readings.js';
import type { Subject } from './subject.js';
import { WordDiff } from './word-diff.js';

const approvedText = ({ record }: Subject): string =>
  record?.versions.find(({ number }) => number === record.approvedVersion)?.text ?? '';
const nounOf = ({ noun }: Subject): string => (noun === 'section' ? 'draft' : 'text');

function Changes({ before, after, children }: { before: string; after: string; children: ComponentChildren }) {
  return (
    <>
      <p class="muted">{children}</p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else to focus */}
      <section class="changes" aria-label="Changes" tabIndex={0}>
        <WordDiff before={before} after={after} />
      </section>
    </>
  );
}

/** Approves only a text that the person has read, or whose changes they have just been shown. */
export async function approve(me: Replica, subject: Subject, readings: Readings): Promise<void> {
  const approval = subject.record?.approval;
  let known = approval ? approvedText(subject) : (readings.of(subject) ?? subject.text.get());
  let since = approval ? `${nameOf(me, approval.by)} approved it` : 'you read it';
  // The draft can change again while the changes are being read, or while the approval is on its way.
  for (;;) {
    const shown = subject.text.get();
    if (shown !== known) {
      const title = `“${subject.title}” has changed since ${since}`;
      const body = (
        <Changes before={known} after={shown}>
          Your approval will cover the {nounOf(subject)} with these changes.
        </Changes>
      );
      if (!(await ask({ title, body, action: 'Approve with these changes' }))) return;
    }
    [known, since] = [shown, 'you read it'];
    readings.set(subject, shown);
    try {
      return void (await subject.record?.approve(shown));
    } catch (error) {
      if (!(error instanceof CoslateError && error.code === 'conflict') || subject.text.get() === shown) throw error;
    }
  }
}

/** Stands wherever a text's approval is shown, while the text is not the one that was approved. */
export function ChangedSinceApproval({ subject }: { subject: Subject }) {
  const me = useMe();
  const approval = subject.record?.approval;
  if (!approval?.changed) return null;
  const show = () =>
    ask({
      title: `“${subject.title}” has changed since ${nameOf(me, approval.by)} approved it`,
      body: (
        <Changes before={approvedText(subject)} after={subject.text.get()}>
          The approval does not cover these changes.
        </Changes>
      ),
    });
  return (
    <div class="callout approval">
      <span>
        <Who name={approval.by} /> approved an earlier {nounOf(subject)}, <Time at={approval.time} />.
      </span>
      <Button onClick={show}>Show changes</Button>
    </div>
  );
}
