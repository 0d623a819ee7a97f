// The types of a package. In each, `Name` is the names that may stand for an enum or a struct.

/** Schemas by name, as in a package's YAML files. */
export type Package<Name extends string = QualifiedName> = Readonly<Record<string, Schema<Name>>>;

/** Has the compiler check a package, in which a property's type must be built in or be one of the package's names. */
export function definePackage<Name extends string>(schemas: {
  readonly [name in Name]: Schema<NoInfer<Name>>;
}): { readonly [name in Name]: Schema<never> } {
  // No name is left to check, so the result fits wherever a package does.
  return schemas as { readonly [name in Name]: Schema<never> };
}

/** A name with a dot, which cannot be a misspelt built-in type. */
type QualifiedName = `${string}.${string}`;

/** A union whose members refuse each other's keys. TypeScript alone would let them mix. */
type OneOf<Member, All = Member> = Member extends unknown
  ? Member & { readonly [key in Exclude<KeyOfAny<All>, keyof Member>]?: never }
  : never;
type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;

/** A table, a type or a piece of SQL. */
export type Schema<Name extends string = QualifiedName> =
  // An object needs no `type`, so only it has to refuse the others' keys. On them, that would spoil editors' suggestions.
  OneOf<ObjectSchema<Name>, ObjectSchema<Name> | SchemaWithType<Name>> | SchemaWithType<Name>;

type SchemaWithType<Name extends string> =
  | RecordSchema<Name>
  | EnumSchema
  | StructSchema<Name>
  | SequenceSchema
  | QuerySchema<Name>
  | ViewSchema<Name>
  | ProcedureSchema<Name>;

interface Described {
  readonly description?: string;
}

interface Renamable {
  /** The earlier name. Deploy renames what has that name. */
  readonly renamedFrom?: string;
}

interface Filtered<Name extends string> {
  /** Named filters on the rows. */
  readonly queries?: Readonly<Record<string, NamedQuery<Name>>>;
}

interface Indexed {
  /** Each is a list of properties, or an object that can also make the index unique. */
  readonly indexes?: readonly (
    readonly string[] | { readonly properties: readonly string[]; readonly unique?: boolean }
  )[];
}

interface WrittenInSql {
  /** Refers to a schema as `@{name}` and to an argument as `${name}`. One text, or one for each engine. */
  readonly sql: string | { readonly postgres?: string; readonly snowflake?: string };
  /** The schemas that the SQL refers to. */
  readonly using?: Readonly<Record<string, string | { readonly dataset?: string; readonly schema: string }>>;
}

/** A table of rows that have ids. */
interface ObjectSchema<Name extends string> extends Described, Renamable, Filtered<Name>, Indexed {
  readonly type?: 'object';
  readonly properties?: Properties<Name>;
  /** Derives a row's id from the row, or makes one up. */
  readonly id?: { readonly expression: string };
  /** The sequence schema that numbers rows with no id. */
  readonly sequence?: string;
  /** `retain`, such as `2160h`, is how long a replaced version is kept. @default ENABLED */
  readonly history?: 'ENABLED' | 'DISABLED' | { readonly retain: `${number}${TimeUnit}${string}` };
  /** The properties whose highest values decide which of an id's rows wins. */
  readonly orderBy?: readonly string[];
  /** A table that already exists. It needs `key`. */
  readonly table?: string;
  /** The properties that identify a row of `table`. */
  readonly key?: readonly string[];
}

type TimeUnit = 'h' | 'm' | 's' | 'ms' | 'us' | 'µs' | 'ns';

/** A table that is only appended to. */
interface RecordSchema<Name extends string> extends Described, Renamable, Filtered<Name>, Indexed {
  readonly type: 'record';
  readonly properties: Properties<Name>;
}

/** A type: one of some texts. */
interface EnumSchema extends Described {
  readonly type: 'enum';
  readonly values: readonly string[];
}

/** A type: JSON with known members. */
interface StructSchema<Name extends string> extends Described {
  readonly type: 'struct';
  readonly properties: Properties<Name>;
}

/** A source of ids. */
interface SequenceSchema extends Described, Renamable {
  readonly type: 'sequence';
  /** @default 1 */
  readonly start?: number;
  /** @default 1 */
  readonly increment?: number;
}

/** SQL that is a source of rows. */
interface QuerySchema<Name extends string> extends Described, Filtered<Name>, WrittenInSql {
  readonly type: 'query';
  readonly properties: Properties<Name>;
  readonly arguments?: readonly Argument<Name>[];
}

/** An SQL view. Only a materialized one may have `indexes` and `renamedFrom`. */
interface ViewSchema<Name extends string> extends Described, Renamable, Filtered<Name>, Indexed, WrittenInSql {
  readonly type: 'view';
  readonly properties: Properties<Name>;
  /** Makes the view a table that REFRESH fills. */
  readonly materialized?: boolean;
}

/** SQL that CALL runs. */
interface ProcedureSchema<Name extends string> extends Described, WrittenInSql {
  readonly type: 'procedure';
  readonly arguments?: readonly Argument<Name>[];
}

interface NamedQuery<Name extends string> {
  readonly arguments?: readonly Argument<Name>[];
  /** Such as `status == inputStatus`. */
  readonly expression: string;
}

interface Argument<Name extends string> {
  readonly name: string;
  readonly type: PropertyType<Name>;
}

/** Properties by name, in the order of their columns. */
export type Properties<Name extends string = QualifiedName> = Readonly<Record<string, Property<Name>>>;

/** A type alone, or a type with options. */
export type Property<Name extends string = QualifiedName> =
  TypeName<Name> | (OneOf<Compound<Name> | { readonly type: PropertyType<Name> }> & PropertyOptions);

interface PropertyOptions extends Described, Renamable {
  /** A row that is written must have a value. `string!` is short for it. */
  readonly required?: boolean;
  /** Fills a key that a JSON row lacks. */
  readonly default?: Json;
  /** Supplies the value where the source has none. */
  readonly expression?: string;
  /** Keeps, in a map of any, the source's columns that fill no other property. */
  readonly rest?: boolean;
}

type Json = string | number | boolean | null | readonly Json[] | { readonly [name: string]: Json };

/** The type of a property or an argument. */
export type PropertyType<Name extends string = QualifiedName> = TypeName<Name> | OneOf<Compound<Name>>;

type TypeName<Name extends string> = `${BuiltInType | Name}${'' | '!'}`;

type BuiltInType = 'string' | 'integer' | 'number' | 'decimal' | 'boolean' | 'date' | 'datetime' | 'binary' | 'any';

type Compound<Name extends string> = DecimalType | ArrayType<Name> | MapType<Name>;

interface DecimalType {
  /** Up to 38 digits. */
  readonly decimal: { readonly precision: number; readonly scale?: number };
}

interface ArrayType<Name extends string> {
  readonly array: PropertyType<Name>;
}

interface MapType<Name extends string> {
  readonly map: PropertyType<Name>;
}
