import { inspect } from "node:util";

export const defaultBudget = 10_000;

/** Returns what to save of a tool's result, if that is over the budget. */
export function textIfOver(value: unknown, budget?: number): string | Uint8Array | undefined {
  const fits = (text: string | Uint8Array) => Buffer.byteLength(text) <= (budget || defaultBudget);
  if (typeof value === "string" || value instanceof Uint8Array) return fits(value) ? undefined : value;
  return fits(asText(value)) ? undefined : asText(value, 2); // a value on each line, for grep
}

function asText(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent) ?? "";
  } catch {
    // A BigInt, or a cycle.
    return inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });
  }
}
