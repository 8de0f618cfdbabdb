/** Reads props with the parser of the config's keys. Tokens are set aside for that, and put back afterwards. */
import { Token } from "cdktf";
import { given, type Key, keysOf, section, type Table } from "../../config/keys/table";
import type { Problem } from "../../config/problems";

export const NEEDED_AT_SYNTHESIS = "holds a token, and is needed at synthesis; give a plain value";

type Path = Problem["path"];

const parsers = new Map<Table, ReturnType<typeof section>>();

function isNested(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function tokenPaths(value: unknown, path: Path): Path[] {
  if (Token.isUnresolved(value)) return [path];
  return isNested(value)
    ? Object.entries(value).flatMap(([key, part]) => tokenPaths(part, [...path, key]))
    : [];
}

function mayHoldTokens({ tokens }: Key, value: unknown): boolean {
  // The keys of a map must be known, even where its values need not be.
  if (Token.isUnresolved(value) && isNested(value) && !Array.isArray(value)) return false;
  return (
    tokens === true ||
    tokenPaths(value, []).every((path) => path.some((part) => tokens?.includes(String(part))))
  );
}

function withoutTokens(value: unknown): unknown {
  if (Array.isArray(value)) {
    const plain = value.filter((entry) => !Token.isUnresolved(entry)).map(withoutTokens);
    return plain.length > 0 || value.length === 0 ? plain : undefined;
  }
  if (!isNested(value)) return value;
  const entries = Object.entries(value).filter(([, part]) => !Token.isUnresolved(part));
  return given(Object.fromEntries(entries.map(([key, part]) => [key, withoutTokens(part)])));
}

/** In a list, the tokens come last. */
function withTokens(parsed: unknown, original: unknown): unknown {
  if (Token.isUnresolved(original)) return original;
  if (tokenPaths(original, []).length === 0 || !isNested(original)) return parsed;
  if (Array.isArray(original)) {
    const plain = original.filter((entry) => !Token.isUnresolved(entry));
    const read = Array.isArray(parsed) ? parsed.map((entry, index) => withTokens(entry, plain[index])) : [];
    return [...read, ...(original as unknown[]).filter((entry) => Token.isUnresolved(entry))];
  }
  const read = isNested(parsed) ? parsed : {};
  return Object.fromEntries(
    Object.entries(given(original)).map(([key, part]) => [key, withTokens(read[key], part)]),
  );
}

export function pickKeys<T extends object>(table: Table, props: T): T {
  return Object.fromEntries(Object.entries(props).filter(([name]) => keysOf(table).includes(name))) as T;
}

/** The props in their canonical spelling, or undefined after what is wrong with them has been added to `problems`. */
export function parseProps<T extends object>(table: Table, props: T, problems: Problem[]): T | undefined {
  const found: Problem[] = Object.entries(props)
    .filter(([name, value]) => table[name] && !mayHoldTokens(table[name], value))
    .map(([name]) => ({ path: [name], message: NEEDED_AT_SYNTHESIS }));
  const whole = Object.entries(given(props)).filter(
    ([name, value]) => table[name]?.parsesTokens && !Token.isUnresolved(value),
  );
  const known = { ...(withoutTokens(props) as object), ...Object.fromEntries(whole) };

  const parser = parsers.get(table) ?? section(table);
  parsers.set(table, parser);
  const { data, error } = parser.safeParse(known);
  for (const issue of error?.issues ?? []) {
    const path = issue.path as Path;
    if (issue.code !== "unrecognized_keys") found.push({ path, message: issue.message });
    else
      found.push(
        ...issue.keys.map((key) => ({
          path: [...path, key],
          message: `is not known; use: ${issue.message}`,
        })),
      );
  }
  problems.push(...found);
  return found.length > 0 ? undefined : (withTokens(data, props) as T);
}
