import type { ComponentProps } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { NewTask, Replica } from '../../index.js';
import { Button, Field, Form } from '../ui/form.js';
import { useMe } from '../ui/live.js';
import { membersOf } from '../ui/people.js';

const SUGGESTED = 50;

/** The members who can work on a task. */
export function Assignee(props: ComponentProps<'select'>) {
  const workers = membersOf(useMe()).filter(({ role }) => role === 'owner' || role === 'editor');
  return (
    <select aria-label="Assignee" {...props}>
      <option value="">Anyone</option>
      {workers.map(({ name, displayName }) => (
        <option key={name} value={name}>
          {displayName ?? name}
        </option>
      ))}
    </select>
  );
}

const listOf = (text: string): string[] | undefined => (text ? text.split(/\s*[,\n]\s*/).filter(Boolean) : undefined);

/** The ids of the tasks that a person has named, each by its id or its title. */
function earlierTasks(me: Replica, typed: string): string[] | undefined {
  const titled = (text: string) =>
    me.tasks.list({ text }).filter(({ title }) => title.toLowerCase() === text.toLowerCase());
  // A title may have a comma in it.
  return (typed && titled(typed).length > 0 ? [typed] : listOf(typed))?.map((name) => {
    if (me.tasks.has(name)) return name;
    const [task, another] = titled(name);
    if (another) throw new Error(`Several tasks are called “${name}”. Pick one from the list.`);
    if (task) return task.id;
    const [near] = me.tasks.list({ text: name, limit: 1 });
    // Only the server knows the archive.
    if (!near && me.tasks.counts().archived > 0) return name;
    throw new Error(`There is no task “${name}” to come after.${near ? ` Is it "${near.id}" (${near.title})?` : ''}`);
  });
}

/** A task's id is often made by the server, so the person picks by title. */
function After() {
  const me = useMe();
  const [text, setText] = useState('');
  const last = text.split(',').at(-1) ?? '';
  const status = ['active', 'review', 'ready', 'blocked'] as const;
  return (
    <label>
      After these tasks
      <input
        name="after"
        list="earlier-tasks"
        autocomplete="off"
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <datalist id="earlier-tasks">
        {me.tasks.list({ status, text: last.trim(), limit: SUGGESTED }).map(({ id, title }) => (
          <option key={id} value={text.slice(0, text.length - last.length) + id} label={title} />
        ))}
      </datalist>
    </label>
  );
}

export function AddTask({ close }: { close(): void }) {
  const me = useMe();
  useLayoutEffect(() => document.querySelector<HTMLElement>('.new-task input')?.focus(), []);
  function add(value: (name: string) => string): Promise<unknown> {
    const task: NewTask = {
      title: value('title'),
      description: value('description') || undefined,
      assignee: value('assignee') || undefined,
      review: (['human', 'peer'] as const).find((one) => one === value('review')),
      priority: Number(value('priority')) || undefined,
      labels: listOf(value('labels')),
      documents: listOf(value('documents')),
      after: earlierTasks(me, value('after')),
    };
    return me.tasks.add(task);
  }
  return (
    <Form class="card new-task" aria-label="New task" field="task/new" online submit={add}>
      <Field name="title" label="Title" hint="What is to be done?" required />
      <textarea name="description" rows={2} aria-label="Description" placeholder="What the worker needs to know" />
      <div class="labelled">
        {/* biome-ignore lint/a11y/noLabelWithoutControl: the component is a select */}
        <label>
          Assignee
          <Assignee name="assignee" />
        </label>
        <label>
          Reviewed by
          <select name="review">
            <option value="">Nobody</option>
            <option value="human">A person</option>
            <option value="peer">Any other member</option>
          </select>
        </label>
        <label>
          Priority
          <input name="priority" type="number" step="any" placeholder="0" />
        </label>
        <label>
          Documents
          <input name="documents" autocomplete="off" placeholder="plan.md, notes.md" />
        </label>
        <label>
          Labels
          <input name="labels" autocomplete="off" placeholder="db, urgent" />
        </label>
        <After />
      </div>
      <div class="row end">
        <Button class="quiet" onClick={close}>
          Close
        </Button>
        <button type="submit" class="primary">
          Add task
        </button>
      </div>
    </Form>
  );
}
