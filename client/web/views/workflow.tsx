import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { MachineDefinition, Transition } from '../../index.js';
import { ChangedSinceApproval } from '../text/approval.js';
import { sectionSubject } from '../text/subject.js';
import { Button } from '../ui/form.js';
import { counted, spoken, Time } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { useAnswer, useLive, useMe } from '../ui/live.js';
import { Who } from '../ui/people.js';
import { Diagram } from './diagram.js';

interface CardProps<E extends string> {
  readonly title: ComponentChildren;
  readonly definition: MachineDefinition;
  readonly state: string;
  readonly transitions: readonly Transition[];
  readonly allowed?: readonly E[];
  /** What qualifies the state. */
  readonly note?: ComponentChildren;
  send?(event: E): Promise<unknown>;
}

function MachineCard<E extends string>({ title, definition, state, transitions, allowed, note, send }: CardProps<E>) {
  const last = transitions.at(-1);
  return (
    <div class="card machine">
      <div class="row spread">{title}</div>
      <Diagram definition={definition} state={state} />
      {note}
      <div class="row wrap">
        <span class="muted grow">
          {last ? (
            <>
              Moved by <Who name={last.author} />, <Time at={last.time} />
            </>
          ) : (
            'It has not moved yet.'
          )}
        </span>
        {allowed?.map((event) => (
          <Button key={event} onClick={() => send?.(event)}>
            {spoken(event)}
          </Button>
        ))}
      </div>
    </div>
  );
}

/** The server makes these moves by itself, so the definition has no events for them. */
const AUTOMATIC = [
  { event: 'all approved', from: 'writing', to: 'complete' },
  { event: 'more work', from: 'complete', to: 'writing' },
];

export function Workflow() {
  const me = useMe();
  const { article } = me;
  useLive((changed) => article.subscribe(changed));
  const names = me.ledger.map('definitions').keys();
  const { value: declared, error } = useAnswer(
    (signal) => Promise.all(names.map((name) => me.machine(name, undefined, { signal }))),
    [names.join()],
  );
  const [chosen, choose] = useState('');
  const { sections } = article;
  const section = sections.find(({ id }) => id === chosen) ?? sections[0];
  const changed = sections.filter(({ approval }) => approval?.changed).length;
  return (
    <>
      <Heading title="Workflow">The server enforces these machines. The present state is marked.</Heading>
      {error && <p class="callout">{error}</p>}
      <div class="machines">
        {declared?.map((machine) => (
          <MachineCard
            key={machine.name}
            title={<h2>{machine.name}</h2>}
            definition={machine.definition}
            state={machine.state}
            transitions={machine.transitions}
            allowed={machine.allowed}
            send={(event) => machine.send(event)}
          />
        ))}
        {section && (
          <MachineCard
            title={
              <>
                <h2>Section</h2>
                <select aria-label="Section" value={section.id} onChange={(event) => choose(event.currentTarget.value)}>
                  {sections.map(({ id, title, approval }) => (
                    <option key={id} value={id}>
                      {title}
                      {approval?.changed && ' (changed since approval)'}
                    </option>
                  ))}
                </select>
              </>
            }
            definition={section.definition}
            state={section.status}
            transitions={section.transitions}
            note={<ChangedSinceApproval subject={sectionSubject(me, section)} />}
          />
        )}
        {(section || names.length === 0) && (
          <MachineCard
            title={<h2>Article</h2>}
            definition={{ ...article.definition, transitions: [...article.definition.transitions, ...AUTOMATIC] }}
            state={article.status}
            transitions={article.transitions}
            allowed={article.allowed}
            note={changed > 0 && <p class="callout">{counted(changed, 'section')} changed since approval.</p>}
            send={(event) => article.send(event)}
          />
        )}
      </div>
    </>
  );
}
