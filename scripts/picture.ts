/** `npm run picture`: runs real commands against the sandbox, and draws their terminal as the README's picture. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { withSandbox } from "../sandbox/lifetime";
import type { Project } from "../sandbox/project";
import { readersProject } from "../sandbox/reader";
import { type Cell, runOnScreen, textOf } from "../sandbox/screen";
import { REPOSITORY } from "../sandbox/tools";

const FILE = "docs/terminal.svg";
const SHOWN = [
  "npx winfleet wait",
  "npx winfleet inventory > hosts.yml",
  "ansible -i hosts.yml windows -m ansible.windows.win_ping",
  "npx winfleet exec web -- hostname",
];

/** Black, red, green, yellow, blue, magenta, cyan and white, on a dark ground. */
const PALETTE = ["#8b949e", "#ff7b72", "#7ee787", "#e3b341", "#79c0ff", "#d2a8ff", "#76e3ea", "#e6edf3"];
const [BLUE, WHITE] = [4, 7];
const [COLUMN_WIDTH, ROW_HEIGHT, MARGIN] = [8.5, 20, 16];

type Row = readonly Cell[];

async function run(project: Project, command: string): Promise<Row[]> {
  console.log(`$ ${command}`);
  const { code, rows, text } = await runOnScreen(project, command);
  if (code !== 0) throw new Error(`That exited ${code}:\n${text}`);
  const typed = [...`$ ${command}`].map((character) => ({ character, color: BLUE }));
  return [typed, ...rows.filter((row) => textOf(row).trim() !== "")];
}

function spans(row: Row): string {
  const starts = [...row.keys()].filter((x) => x === 0 || row[x]?.color !== row[x - 1]?.color);
  return starts
    .map((start, index) => {
      const text = textOf(row.slice(start, starts[index + 1]));
      const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
      return `<tspan fill="${PALETTE[row[start]?.color ?? WHITE]}">${escaped}</tspan>`;
    })
    .join("");
}

function svg(rows: readonly Row[]): string {
  const width = Math.ceil(Math.max(...rows.map((row) => row.length)) * COLUMN_WIDTH) + 2 * MARGIN;
  const height = rows.length * ROW_HEIGHT + 2 * MARGIN;
  const font = `font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" ${font}>`,
    `<rect width="${width}" height="${height}" rx="8" fill="#161b22"/>`,
    ...rows.map(
      (row, y) =>
        `<text x="${MARGIN}" y="${MARGIN + 15 + y * ROW_HEIGHT}" xml:space="preserve">${spans(row)}</text>`,
    ),
    "</svg>\n",
  ].join("\n");
}

withSandbox({ windows: true }, async (sandbox) => {
  const project = readersProject(sandbox);
  await run(project, "npx winfleet init --name shop --region us-east-1 --allow-from 203.0.113.7");
  project.configure({ "fleet.groups": { web: { count: 2, computerName: "shop-{host}" } } });
  await run(project, "npx cdktf deploy windows-fleet");

  const rows: Row[] = [];
  for (const command of SHOWN) rows.push(...(await run(project, command)));
  const text = rows.map(textOf).join("\n");
  if (text.includes(sandbox.folder) || text.includes(REPOSITORY))
    throw new Error(`The output has a path of this machine, so no picture was written:\n${text}`);
  writeFileSync(join(REPOSITORY, FILE), svg(rows));
  console.log(`Wrote ${FILE}:\n${text}`);
});
