import ts from 'typescript';
import type { Form, Shape } from './shape';

const { TypeFlags, SymbolFlags } = ts;

/** Compiles a file, and returns the shape of each type that it exports. `edit` may change the text of any source. */
export function exportedShapes(file: string, edit: (text: string) => string = (text) => text) {
  const options = { strict: true, module: ts.ModuleKind.Node16, target: ts.ScriptTarget.ES2022, types: [] };
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => {
    const text = ts.sys.readFile(name);
    return text && edit(text);
  };
  const program = ts.createProgram([file], options, host);
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!);
  return new Map(exported.map((symbol) => [symbol.name, typeShape(checker.getDeclaredTypeOfSymbol(symbol), checker)]));
}

function typeShape(type: ts.Type, checker: ts.TypeChecker): Shape {
  const shape = (type.isUnion() ? type.types : [type])
    .filter((member) => !(member.flags & (TypeFlags.Undefined | TypeFlags.Never)))
    .filter((member) => member.symbol?.name !== 'Resolvable') // Step Functions replaces it
    .map((member) => form(member, checker));
  const json = ['string', 'number', 'boolean', 'null', 'list', 'map'];
  return json.every((wanted) => shape.some(({ kind }) => kind === wanted)) ? [{ kind: 'any' }] : shape;
}

function form(type: ts.Type, checker: ts.TypeChecker): Form {
  if (type.flags & TypeFlags.Any) {
    throw new Error('A type is any, or does not compile');
  }
  if (type.flags & TypeFlags.Unknown) {
    return { kind: 'any' };
  }
  if (type.isStringLiteral()) {
    return { kind: 'word', word: type.value };
  }
  if (checker.isTypeAssignableTo(type, checker.getStringType()) || isWrittenAsText(type)) {
    return { kind: 'string' };
  }
  if (type.flags & (TypeFlags.Number | TypeFlags.BooleanLike | TypeFlags.Null)) {
    return { kind: type.flags & TypeFlags.Number ? 'number' : type.flags & TypeFlags.Null ? 'null' : 'boolean' };
  }
  if (checker.isArrayType(type)) {
    return { kind: 'list', of: () => typeShape(type.getNumberIndexType()!, checker) };
  }
  const values = type.getStringIndexType();
  if (values) {
    return { kind: 'map', of: () => typeShape(values, checker) };
  }
  const keys = type
    .getProperties()
    .map((key) => ({ key, value: checker.getTypeOfSymbol(key) }))
    .filter(({ value }) => !(value.flags & TypeFlags.Undefined)) // `key?: never` forbids a key
    .map(
      ({ key, value }) =>
        [key.name, { required: !(key.flags & SymbolFlags.Optional), shape: () => typeShape(value, checker) }] as const,
    );
  return { kind: 'object', keys: new Map(keys) };
}

/** A bucket, a location or an executor goes into the config as its name, and a Duration as text. */
function isWrittenAsText({ symbol }: ts.Type) {
  return symbol !== undefined && (Boolean(symbol.flags & SymbolFlags.Class) || symbol.name === 'IBucket');
}
