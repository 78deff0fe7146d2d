import type { ComponentProps } from 'preact';

const PATHS = {
  article: 'M4 1.75h5.5L13 5.25v8a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V2.75a1 1 0 0 1 1-1ZM5.5 8h5M5.5 11h3',
  documents: 'M1.75 4a1 1 0 0 1 1-1H6l1.5 1.75h5.75a1 1 0 0 1 1 1V12a1 1 0 0 1-1 1H2.75a1 1 0 0 1-1-1Z',
  file: 'M4 1.75h5.5L13 5.25v8a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V2.75a1 1 0 0 1 1-1ZM9.25 2v3.5h3.5',
  image: 'M3 2.75h10a1 1 0 0 1 1 1v8.5a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1v-8.5a1 1 0 0 1 1-1ZM2.5 12 6 8l4.5 5M10.5 6v.5',
  upload: 'M8 10.5v-8M5 5.5l3-3 3 3M2.5 10.5v3h11v-3',
  chevron: 'm6.5 4.5 3.5 3.5-3.5 3.5',
  home: 'M2.5 7 8 2.25 13.5 7v5.75a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1ZM6.25 13.75V9.5h3.5v4.25',
  board: 'M2.25 2.75h4.5v10.5h-4.5ZM9.25 2.75h4.5v6.5h-4.5Z',
  team: 'M6 7.5a2.4 2.4 0 1 0 0-4.8 2.4 2.4 0 0 0 0 4.8ZM1.7 13.3a4.3 3.8 0 0 1 8.6 0M10.7 2.9a2.4 2.4 0 0 1 0 4.4M12.2 9.9a4 4 0 0 1 2.1 3.4',
  comment:
    'M3.5 2.75h9A1.5 1.5 0 0 1 14 4.25v5.5a1.5 1.5 0 0 1-1.5 1.5H8l-3 2.5v-2.5H3.5A1.5 1.5 0 0 1 2 9.75v-5.5a1.5 1.5 0 0 1 1.5-1.5Z',
  messages: 'M14 2 7 9M14 2 9.6 14 7 9 2 6.4Z',
  activity: 'M1.5 8h3l2-5 3 10 2-5h3',
  history: 'M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 4.8V8l2.2 1.5',
  workflow: 'M2 2.5h5v4H2ZM9 9.5h5v4H9ZM4.5 6.5v3a2 2 0 0 0 2 2H9',
  state: 'M5.5 2.5C3 2.5 5 8 2 8c3 0 1 5.5 3.5 5.5M10.5 2.5C13 2.5 11 8 14 8c-3 0-1 5.5-3.5 5.5',
  search: 'M7 11.75a4.75 4.75 0 1 0 0-9.5 4.75 4.75 0 0 0 0 9.5ZM10.5 10.5 14 14',
  menu: 'M2.5 4h11M2.5 8h11M2.5 12h11',
  more: 'M3 7.6v.8M8 7.6v.8M13 7.6v.8',
  close: 'm4 4 8 8M12 4l-8 8',
  check: 'm3 8.5 3.2 3.2L13 4.5',
  plus: 'M8 3v10M3 8h10',
  panel: 'M3 2.75h10a1 1 0 0 1 1 1v8.5a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1v-8.5a1 1 0 0 1 1-1ZM10 2.75v10.5',
  eye: 'M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8ZM8 9.8a1.8 1.8 0 1 0 0-3.6 1.8 1.8 0 0 0 0 3.6Z',
  suggest: 'M8 2.5v7M4.5 6h7M4.5 13h7',
  authors: 'm9.8 2.7 3 3L7 11.5H4v-3ZM2.5 14h11',
};

type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

type IconButtonProps = ComponentProps<'button'> & { icon: IconName; label: string };

export function IconButton({ icon, label, class: more = '', ...props }: IconButtonProps) {
  return (
    <button type="button" class={`quiet square ${more}`} aria-label={label} title={label} {...props}>
      <Icon name={icon} />
    </button>
  );
}
