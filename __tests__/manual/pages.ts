/** The manual's pages, and the examples in them. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../../sandbox/tools";

export const PAGES = [
  "README.md",
  ...readdirSync(join(REPOSITORY, "docs"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".md"))
    .map((file) => `docs/${file}`),
];

/** A block in a list is indented with its fences. */
const BLOCK = /^( *)(`{3,})(\w*)\n([^]*?)^\1\2$/gm;

const read = (page: string) => readFileSync(join(REPOSITORY, page), "utf8");

export const prose = (page: string) => read(page).replace(BLOCK, "");

export const blocksOf = (page: string) =>
  [...read(page).matchAll(BLOCK)].map(([, indent, , language, text]) => ({
    language,
    text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
  }));
