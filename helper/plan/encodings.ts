/** The forms that a text takes on its way into another: escaped, percent-encoded, in base64 or zipped. */
import { isUtf8 } from "node:buffer";
import { gunzipSync } from "node:zlib";

const MAX_UNZIPPED_BYTES = 1 << 20;
/** How gzip starts in base64. */
const ZIPPED = "H4sIA";
/** Far more than real text has. Past them, `readingsOf` gives up. */
const MAX_LAYERS = 12;
const MAX_READINGS = 200;

/** Those of JSON, of YAML, and of Go's %q. */
const ESCAPE = /\\(?:u([\da-fA-F]{4})|U([\da-fA-F]{8})|x([\da-fA-F]{2})|([^]))/g;
const ESCAPED_LETTERS: Readonly<Record<string, string>> = {
  ...{ "0": "\0", a: "\x07", b: "\b", e: "\x1b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" },
  ...{ N: "\x85", _: "\xa0", L: "\u2028", P: "\u2029" },
};
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

function character(code: number, otherwise: string): string {
  return code <= 0x10ffff ? String.fromCodePoint(code) : otherwise;
}

function unescaped(text: string): string {
  if (!text.includes("\\")) return text;
  return text.replace(ESCAPE, (all, short?: string, long?: string, byte?: string, letter?: string) => {
    if (letter !== undefined) return ESCAPED_LETTERS[letter] ?? letter;
    return character(Number.parseInt(short ?? long ?? byte ?? "", 16), all);
  });
}

function percentDecoded(text: string): string {
  if (!text.includes("%")) return text;
  return text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

function withoutEntities(text: string): string {
  if (!text.includes("&")) return text;
  return text.replace(/&(?:#(x[\da-f]+|\d+)|(amp|lt|gt|quot|apos));/g, (all, code?: string, name?: string) =>
    name ? (ENTITIES[name] ?? all) : character(Number(`0${code}`), all),
  );
}

/** The second byte of a Latin letter is zero, which random bytes seldom are. */
function isUtf16(bytes: Buffer): boolean {
  if (bytes.length % 2 !== 0 || !bytes.includes(0)) return false;
  return bytes.filter((byte, index) => byte === 0 && index % 2 === 1).length > bytes.length / 8;
}

/** The text in base64, zipped or not, in UTF-8 or in PowerShell's UTF-16. Undefined for other bytes. */
export function fromBase64(base64: string): string | undefined {
  let bytes: Buffer = Buffer.from(base64, "base64");
  try {
    if (bytes[0] === 0x1f && bytes[1] === 0x8b)
      bytes = gunzipSync(bytes, { maxOutputLength: MAX_UNZIPPED_BYTES });
  } catch {
    return undefined;
  }
  if (isUtf16(bytes)) return bytes.toString("utf16le");
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

/** What the runs of base64 in a text hold. Undefined if one is zipped and cannot be read. */
function base64Contents(text: string, decodeRun: typeof fromBase64): string | undefined {
  const contents: string[] = [];
  for (const run of text.match(/[\w+/-]{8,}/g) ?? []) {
    const content = decodeRun(run);
    if (content) contents.push(content);
    else if (content === undefined && run.includes(ZIPPED)) return undefined;
  }
  return contents.join("\n");
}

const DECODERS: readonly (typeof base64Contents)[] = [
  unescaped,
  percentDecoded,
  withoutEntities,
  base64Contents,
];

/** The text, and all that undoing its encodings in any order gives. Undefined where some of it stays hidden. */
export function readingsOf(text: string, decodeRun = fromBase64): string[] | undefined {
  const readings = new Set([text]);
  let fresh = [text];
  for (let layer = 0; fresh.length > 0; layer++) {
    if (layer > MAX_LAYERS || readings.size > MAX_READINGS) return undefined;
    const encoded = fresh;
    fresh = [];
    for (const outer of encoded) {
      for (const decode of DECODERS) {
        const reading = decode(outer, decodeRun);
        if (reading === undefined) return undefined;
        if (reading !== "" && !readings.has(reading)) fresh.push(reading);
        readings.add(reading);
      }
    }
  }
  return [...readings];
}

/**
 * What base64 has for `text` wherever that lies in the encoded bytes, less the letters that it shares with its
 * neighbours. These find it also in base64 that is wrapped, cut, or holds more than text.
 */
export function base64Forms(text: string): string[] {
  return [Buffer.from(text), Buffer.from(text, "utf16le")].flatMap((bytes) =>
    [0, 1, 2].map((shift) =>
      Buffer.concat([Buffer.alloc(shift), bytes])
        .toString("base64")
        .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
    ),
  );
}
