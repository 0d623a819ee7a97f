import type { Form, Shape } from './shape';

/** As much of JSON Schema as schema/ uses to give a value its form. */
export interface JsonSchema {
  $ref?: string;
  $defs?: Record<string, JsonSchema>;
  anyOf?: JsonSchema[];
  type?: string | string[];
  enum?: string[];
  pattern?: string;
  items?: JsonSchema;
  properties?: Record<string, JsonSchema | true>;
  required?: string[];
  additionalProperties?: JsonSchema | boolean;
}

/** The config lets this stand for any scalar. The constructs have no use for it. */
const VARIABLE = String.raw`\$\{.+\}`;

/** The shape of a part of a JSON Schema. */
export function schemaShape(schema: JsonSchema | true, root: JsonSchema): Shape {
  if (schema === true) {
    return [{ kind: 'any' }];
  }
  if (schema.$ref) {
    return schemaShape(root.$defs![schema.$ref.replace('#/$defs/', '')]!, root);
  }
  if (schema.anyOf) {
    return schema.anyOf.flatMap((form) => (form.pattern === VARIABLE ? [] : schemaShape(form, root)));
  }
  return schema.enum?.map((word) => ({ kind: 'word', word })) ?? [form(schema, root)];
}

function form({ type, items, properties, required = [], additionalProperties }: JsonSchema, root: JsonSchema): Form {
  // YAML lets a number or a boolean stand for text.
  switch (String(type) === 'string,number,boolean' ? 'string' : type) {
    case undefined:
      return { kind: 'any' };
    case 'string':
      return { kind: 'string' };
    case 'integer':
    case 'number':
      return { kind: 'number' };
    case 'boolean':
      return { kind: 'boolean' };
    case 'null':
      return { kind: 'null' };
    case 'array':
      return { kind: 'list', of: () => schemaShape(items ?? true, root) };
    case 'object': {
      if (!properties) {
        return { kind: 'map', of: () => schemaShape(additionalProperties || true, root) };
      }
      const keys = Object.entries(properties).map(
        ([key, value]) => [key, { required: required.includes(key), shape: () => schemaShape(value, root) }] as const,
      );
      return { kind: 'object', keys: new Map(keys) };
    }
    default:
      throw new Error(`The drift test does not know the type ${String(type)}`);
  }
}
