/** Compares a terminal with the output that a page shows, where `...` stands for any text, and ids and addresses differ. */
const PERSONAL = /\bi-[0-9a-f]{17}\b|\b\d+(?:\.\d+){3}\b/g;

/** cdktf indents its lines and starts some with the stack's name. */
const tidy = (text: string) =>
  text
    .split("\n")
    .map((line) => line.replace(/^windows-fleet {2}/, "").trim())
    .filter(Boolean)
    .join("\n");

export class Transcript {
  /** The reader's own ids and addresses, by the page's. */
  private readonly own = new Map<string, string>();

  /** With the ids and addresses that earlier output has shown, in place of the page's. */
  personal(text: string) {
    return text.replace(PERSONAL, (example) => this.own.get(example) ?? example);
  }

  expectShown(screen: string, shown: string) {
    const examples = shown.match(PERSONAL) ?? [];
    const pattern = tidy(shown)
      .replace(/[$()*+?[\\\]^{|}]/g, "\\$&")
      .replace(new RegExp(`${PERSONAL.source}|\\.\\.\\.\\n?|\\.`, "g"), (found) => {
        if (found === ".") return "\\.";
        return found.startsWith("...") ? "[^]*?" : `(${PERSONAL.source})`;
      });
    const values = new RegExp(`^${pattern}$`).exec(tidy(screen))?.slice(1);
    if (!values) throw new Error(`The page shows:\n${shown}\nThe terminal shows:\n${screen}`);
    for (const [index, example] of examples.entries()) {
      if (!this.own.has(example)) this.own.set(example, values[index]);
      expect(values[index]).toBe(this.own.get(example));
    }
  }
}
