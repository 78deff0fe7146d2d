import { describeCondition, describeSenders } from './conditions.js';
import { conditionsOf, leaves, type MachineDefinition, type Rule, statesOf } from './definition.js';

/** Anything that Mermaid could read as syntax, Markdown or HTML becomes a character code. */
const literal = (text: string): string =>
  text.replace(
    /[^\p{L}\p{N} _.,-]|(?<![\p{L}\p{N}])_|(?<=direction) /giu,
    (character) => `#${character.codePointAt(0)};`,
  );

function labelOf(rule: Rule): string {
  const by = rule.by === undefined ? [] : `by ${describeSenders(rule.by)}`;
  const guard = conditionsOf(rule).map(describeCondition).join(' and ');
  return literal([rule.event, by, guard ? `if ${guard}` : []].flat().join(' '));
}

/** A machine as a Mermaid state diagram, with its present state in bold. */
export function printMermaid(definition: MachineDefinition, present: string): string {
  const states = statesOf(definition);
  const id = (state: string): string => `s${states.indexOf(state)}`;
  const lines = [
    ...states.map((state) => `state "${literal(state)}" as ${id(state)}`),
    `[*] --> ${id(definition.initial)}`,
    ...definition.transitions.flatMap((rule) =>
      states.filter((state) => leaves(rule, state)).map((state) => `${id(state)} --> ${id(rule.to)}: ${labelOf(rule)}`),
    ),
    ...(states.includes(present) ? ['classDef present font-weight:bold', `class ${id(present)} present`] : []),
  ];
  return `stateDiagram-v2\n${lines.map((line) => `  ${line}\n`).join('')}`;
}
