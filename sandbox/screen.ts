/** What a person sees on a terminal after a program has redrawn its prompts and its progress. */
import type { ChildProcess } from "node:child_process";
import type { Project } from "./project";

export interface Cell {
  readonly character: string;
  /** One of the eight colours of ANSI, from 0 for black. */
  readonly color?: number;
}

export interface Seen {
  readonly code: number;
  readonly rows: readonly (readonly Cell[])[];
  readonly text: string;
}

/** Wide enough that no line wraps, which is not modelled. */
const SIZE = "cols 250 rows 60";
// eslint-disable-next-line no-control-regex
const TOKEN = /\x1b\[([?\d;]*)([A-Za-z])|[^\x1b]/gu;

function colorAfter(color: number | undefined, code: number): number | undefined {
  if (code === 0 || code === 39) return undefined;
  return (code >= 30 && code <= 37) || (code >= 90 && code <= 97) ? code % 10 : color;
}

function rowsOf(output: string): Cell[][] {
  const rows: Cell[][] = [];
  let [y, x] = [0, 0];
  let color: number | undefined;
  for (const [character, parameters = "", command] of output.matchAll(TOKEN)) {
    const row = (rows[y] ??= []);
    const count = Number(parameters) || 1;
    if (command === "m") color = parameters.split(";").map(Number).reduce(colorAfter, color);
    else if (command === "A") y = Math.max(0, y - count);
    else if (command === "G") x = count - 1;
    else if (command === "K" || command === "J") row.splice(parameters === "2" ? 0 : x);
    else if (character === "\r") x = 0;
    else if (character === "\n") rows[++y] ??= [];
    else if (!command) {
      while (row.length < x) row.push({ character: " " });
      row[x++] = { character, color };
    }
  }
  return rows;
}

export function textOf(cells: readonly Cell[]): string {
  return cells.map(({ character }) => character).join("");
}

/** Runs a line of the shell on a terminal. It presses Enter at each question, and at cdktf's menu, where that approves. */
export async function runOnScreen(project: Project, line: string): Promise<Seen> {
  let output = "";
  let terminal: ChildProcess | undefined;
  let [looked, answeredRow] = [0, -1];
  let lines: string[] = [];
  const person = setInterval(() => {
    // Only a program that has stopped writing is waiting.
    if (looked < output.length) [looked, lines] = [output.length, []];
    else if (lines.length === 0) lines = rowsOf(output).map(textOf);
    const isAsking = lines.at(-1)?.endsWith(": ") && answeredRow < lines.length;
    if (isAsking) answeredRow = lines.length;
    // cdktf draws its menu a moment before it listens for keys, so Enter is pressed until the menu is gone.
    if (isAsking || lines.slice(-8).some((text) => text.includes("Dismiss"))) terminal?.stdin?.write("\r");
  }, 200);
  const { code } = await project
    .runOnTerminal("sh", ["-c", `stty ${SIZE}; ${line}`], {
      onOutput(text, child) {
        output += text;
        terminal = child;
      },
    })
    .finally(() => clearInterval(person));
  const rows = rowsOf(output);
  return { code, rows, text: rows.map((row) => textOf(row).trimEnd()).join("\n") };
}
