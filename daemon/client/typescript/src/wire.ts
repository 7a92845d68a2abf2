// The API's names are in snake case, and ours in camel case.

/** Makes a request's JSON. Only its own fields are renamed, and not the variables in `env`. */
export function encode(fields: object): string {
  const snake = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return JSON.stringify(Object.fromEntries(Object.entries(fields).map(([name, value]) => [snake(name), value])));
}

/** Reads a reply's JSON. */
export function decode<Reply>(text: string): Reply {
  return convert(JSON.parse(text)) as Reply;
}

function convert(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(convert);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, field]) => [
      name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
      name.endsWith("_at") ? new Date(field as string) : convert(field),
    ]),
  );
}
