import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type * as Y from 'yjs';
import type { Subject } from './subject.js';

/**
 * Each text as this person has read it: as it first came on screen, with their own edits and the changes that they
 * were shown as such. A change that merely arrives does not count, even on screen, since it is easily missed.
 */
export class Readings {
  readonly #texts = new Map<string, string>();

  of(subject: Subject): string | undefined {
    return this.#texts.get(subject.key);
  }

  set(subject: Subject, text: string): void {
    this.#texts.set(subject.key, text);
  }

  /** The person has made or seen the change from one text to another. It counts if they had read the first. */
  advance(subject: Subject, from: string, to: string): void {
    if (this.of(subject) === from) this.set(subject, to);
  }
}

/** Keeps the reading of a text whose element is on the page. */
export function useReading(readings: Readings, subject: Subject, element: RefObject<HTMLElement | null>): void {
  const { root } = subject;
  /** The person is watching a first draft being written from nothing, and so reads what is added at its end. */
  const watching = useRef(false);

  useLayoutEffect(() => {
    if (!element.current) return;
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      observer.disconnect();
      if (readings.of(subject)?.trim()) return;
      readings.set(subject, subject.text.get());
      watching.current = subject.text.get().trim() === '';
    });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [subject.key]);

  useLayoutEffect(() => {
    let last = subject.text.get();
    const follow = (_event: Y.YTextEvent, { local }: Y.Transaction): void => {
      const now = subject.text.get();
      const isWatched = watching.current && !subject.record?.versions.length && now.startsWith(last);
      if (local || isWatched) readings.advance(subject, last, now);
      last = now;
    };
    root.observe(follow);
    return () => root.unobserve(follow);
  }, [root]);
}
