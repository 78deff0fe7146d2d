import { z } from 'zod';
import { CoslateError } from '../base/errors.js';
import { assertNotRounded, parseExactly } from '../base/json-text.js';
import { check } from '../base/schema.js';
import { badCall, type Tool } from './tool.js';

interface FieldSchema {
  readonly type: unknown;
}

export interface ParametersSchema {
  readonly type: 'object';
  readonly properties: Readonly<Record<string, FieldSchema>>;
  readonly required?: string[];
}

/** Keeps only the keywords that OpenAI, Anthropic and Gemini all take. */
function portable(schema: z.core.JSONSchema.JSONSchema['items']): FieldSchema {
  const keywords = typeof schema === 'object' && !Array.isArray(schema) ? schema : {};
  const { type, description, enum: choices, items } = keywords;
  return {
    type,
    ...(description && { description }),
    ...(choices && { enum: choices }),
    ...(items && { items: portable(items) }),
  };
}

/** What a text stands for if it is JSON, or else that text. */
function unquoted(text: string): unknown {
  try {
    return parseExactly(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
  } catch (error) {
    if (error instanceof CoslateError) throw error;
    return text;
  }
}

/** Hosts that guess at types send a number, flag or list as text, or parse a text that looks like one. */
function converted(value: unknown, type: unknown): unknown {
  // A fraction is left to be refused, since 1.10 and 1.1 are different texts.
  if (type === 'string') return Number.isSafeInteger(value) || typeof value === 'boolean' ? `${value}` : value;
  const isList = (text: string): boolean => text === 'null' || text.trimStart().startsWith('[');
  if (type !== 'array') return typeof value === 'string' ? unquoted(value) : value;
  const list = typeof value === 'string' && isList(value) ? unquoted(value) : value;
  return list === null || list === '' ? list : [list].flat().map((item) => converted(item, 'string'));
}

const isEmpty = (value: unknown): boolean =>
  value === null || value === '' || value === 0 || (Array.isArray(value) && value.length === 0);

/** A tool's parameters: what models are told of them, and how what they send is read. */
export class Parameters {
  readonly shown: ParametersSchema;
  readonly #name: string;
  readonly #tool: Tool;
  readonly #types: ReadonlyMap<string, unknown>;
  readonly #schema: z.ZodObject;

  constructor(name: string, tool: Tool) {
    const { properties = {}, required } = z.toJSONSchema(z.object(tool.fields), { io: 'input' });
    const all = Object.entries(properties).map(([field, schema]) => [field, portable(schema)] as const);
    const listed = all.filter(([field]) => !tool.unlisted?.includes(field));
    this.shown = { type: 'object', properties: Object.fromEntries(listed), ...(required && { required }) };
    this.#name = name;
    this.#tool = tool;
    this.#types = new Map(all.map(([field, { type }]) => [field, type]));
    this.#schema = z.strictObject(tool.fields);
  }

  parse(input: unknown): Record<string, unknown> {
    const given = (typeof input === 'string' ? unquoted(input) : input) ?? {};
    const meant =
      typeof given === 'object' && !Array.isArray(given)
        ? Object.fromEntries(Object.entries(given).flatMap(([field, value]) => this.#meant(field, value)))
        : given;
    assertNotRounded(meant);
    const checked = check(this.#schema, meant, '');
    if (checked.ok) return checked.value;
    const where = checked.path ? `"${checked.path}" is not valid. ` : '';
    const fields = Object.keys(this.shown.properties).join(', ');
    throw badCall(`${where}${checked.reason}. The fields of ${this.#name} are: ${fields}.`);
  }

  /** Models fill the optional fields that they do not mean with null, "", 0 or []. Those give no entry. */
  #meant(field: string, sent: unknown): [string, unknown][] {
    const type = this.#types.get(field);
    if (type === undefined || this.#tool.raw?.includes(field)) return [[field, sent]];
    const value = converted(sent, type);
    if (this.shown.required?.includes(field)) return [[field, value]];
    const isFiller = value === 0 ? !this.#tool.takesZero?.includes(field) : isEmpty(value) || isEmpty(sent);
    return isFiller ? [] : [[field, value]];
  }
}
