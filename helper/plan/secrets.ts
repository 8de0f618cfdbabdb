/** Finds a plan's sensitive values inside other texts. Providers and `nonsensitive` copy them without their marks. */
import { base64Forms, fromBase64, readingsOf } from "./encodings";

export const HIDDEN_TEXT = "(sensitive)";
/** A shorter text turns up by chance, and hiding it there would give it away. */
const MIN_LENGTH = 6;
/** Secrets are looked up by this many of their first characters. */
const START = 4;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*-----|$)/g;
const END_OF_KEY_HEADER = "PRIVATE KEY-----";

/**
 * Leaves out what indenting, wrapping, quoting and a change of case alter. "+" is a space in a URL, and doubling
 * is how quotes and dollars are escaped in PowerShell, SQL, YAML and Terraform.
 */
function folded(text: string): string {
  return text
    .toUpperCase()
    .replace(/[\s+]+/g, "")
    .replace(/(['"$%])\1+/g, "$1");
}

function startAt(text: string, index: number): number {
  let hash = 0;
  for (let next = index; next < index + START; next++)
    hash = (hash * 131 + text.charCodeAt(next)) & 0x3fffffff;
  return hash;
}

export class Secrets {
  readonly #texts = new Set<string>();
  /** The lengths of the texts with each start, so that a search takes no longer for many secrets than for one. */
  readonly #lengths = new Map<number, Set<number>>();
  /** Those of which folding leaves too little. */
  readonly #unfolded: string[] = [];
  readonly #verdicts = new Map<string, boolean>();
  /** Any long word may be base64, and the same words come in many texts. */
  readonly #runs = new Map<string, string | undefined>();

  constructor(values: Iterable<string>) {
    for (const value of new Set([END_OF_KEY_HEADER, ...values])) {
      if (value.length < MIN_LENGTH) continue;
      if (folded(value).length < START) this.#unfolded.push(value);
      const readings = (readingsOf(value) ?? [value]).filter(({ length }) => length >= MIN_LENGTH);
      for (const text of [...readings, ...base64Forms(value)].map(folded)) {
        if (text.length < START) continue;
        const start = startAt(text, 0);
        this.#texts.add(text);
        this.#lengths.set(start, (this.#lengths.get(start) ?? new Set<number>()).add(text.length));
      }
    }
  }

  #within(reading: string): string[] {
    const text = folded(reading);
    const found = this.#unfolded.filter((secret) => reading.includes(secret));
    for (let index = 0; index + START <= text.length; index++) {
      const lengths = this.#lengths.get(startAt(text, index));
      if (!lengths) continue;
      for (const length of lengths) {
        const part = text.slice(index, index + length);
        if (this.#texts.has(part)) found.push(part);
      }
    }
    return found;
  }

  /** A text that cannot be read to the bottom counts as a secret itself. */
  #found(text: string): string[] {
    return readingsOf(text)?.flatMap((reading) => this.#within(reading)) ?? [text];
  }

  readonly #decodeRun = (run: string): string | undefined => {
    if (!this.#runs.has(run)) this.#runs.set(run, fromBase64(run));
    return this.#runs.get(run);
  };

  #holds(text: string): boolean {
    return (
      readingsOf(text, this.#decodeRun)?.some(
        (reading) => reading !== "" && this.#within(reading).length > 0,
      ) ?? true
    );
  }

  /** Whether the text holds a secret, in any encoding. */
  areIn(text: string): boolean {
    if (text.length < START) return false;
    let verdict = this.#verdicts.get(text);
    if (verdict === undefined) this.#verdicts.set(text, (verdict = this.#holds(text)));
    return verdict;
  }

  /** The text without the lines that hold a secret. If one runs over several lines, nothing is left. */
  maskLines(original: string): string {
    const text = original.replace(PRIVATE_KEY, HIDDEN_TEXT);
    if (!this.areIn(text)) return text;
    const lines = text.split("\n");
    const inLines = new Set(lines.flatMap((line) => this.#found(line)));
    const masked = lines.map((line) => (this.areIn(line) ? HIDDEN_TEXT : line)).join("\n");
    const isClean = this.#found(text).every((secret) => inLines.has(secret)) && !this.areIn(masked);
    return isClean ? masked : HIDDEN_TEXT;
  }
}
