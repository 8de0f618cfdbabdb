/** The README's way on a new machine: Node 24, and npm 12, which blocks install scripts. Each test builds on the one before. */
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { ensureNewestNpm, ensureNode } from "../../sandbox/toolchain";
import { REPOSITORY } from "../../sandbox/tools";
import { useSandbox } from "../support/bootstrap";
import { succeeded } from "../support/succeeded";
import {
  cloneOf,
  deployWithApproval,
  emptyFolder,
  hostsOf,
  type Machine,
  npm,
  npx,
  projectOn,
  sourceRepository,
  stacksIn,
  THIS_NODE,
} from "./support";

const world = useSandbox({ windows: true });
const folder = emptyFolder();
const machines: Record<string, Machine> = { "the Node of the tests": THIS_NODE };
const on = (name = "Node 24 with npm 12") => projectOn(machines[name], folder, world.sandbox);
let source: string;

beforeAll(async () => {
  machines["Node 22 with npm 10"] = [await ensureNode(22)];
  machines["Node 24 with npm 11"] = [await ensureNode(24)];
  machines["Node 24 with npm 12"] = [await ensureNewestNpm(), await ensureNode(24)];
  const [, install] = /```sh\n([^]*?)^npx winfleet init/m.exec(
    readFileSync(join(REPOSITORY, "README.md"), "utf8"),
  )!;
  source = await sourceRepository(world.sandbox);
  const url = `git+file://${source}`;
  succeeded(await npm(machines["Node 24 with npm 12"], folder, install.replace("<git URL>", url)));
});

test.each([
  ["Node 22 with npm 10", /^v22\.\S+\n10\./],
  ["Node 24 with npm 11", /^v24\.\S+\n11\./],
  ["Node 24 with npm 12", /^v24\.\S+\n12\./],
])("%s is what runs", async (name, versions) => {
  expect((await on(name).run("sh", ["-c", "node -v && npm -v"])).stdout).toMatch(versions);
});

test("the package has no sandbox, tests or sources", () => {
  const files = readdirSync(join(folder, "node_modules/winfleet"), { recursive: true, encoding: "utf8" });
  const own = files.filter((file) => !file.startsWith("node_modules"));
  expect(own).toEqual(expect.arrayContaining(["dist/index.d.ts", "winfleet.schema.json", "LICENSE"]));
  expect(own.filter((file) => /^(dist\/)?(sandbox|__tests__|bench)|(?<!\.d)\.ts$/.test(file))).toEqual([]);
});

test("every command loads from it", async () => {
  const winfleet = async (...args) => succeeded(await on().run("node_modules/.bin/winfleet", args)).stdout;
  const commands = [...(await winfleet("--help")).split("Commands:")[1].matchAll(/^ {2}(?!help)(\w+)/gm)].map(
    ([, name]) => name,
  );
  expect(commands).toEqual(expect.arrayContaining(["init", "exec", "copy", "preview"]));
  for (const command of commands) expect(await winfleet(command, "--help")).toContain(`winfleet ${command}`);
});

test("init finds nothing amiss, and cdktf deploys once it has the approval", async () => {
  const { stdout } = await npx(on(), "winfleet", "init", "--name", "from-git", "--allow-from", "127.0.0.0/8");
  expect(stdout).not.toMatch(/Note:|Before you deploy/);
  let beforeApproval;
  await deployWithApproval(
    on(),
    "cdktf",
    "windows-fleet",
    () => (beforeApproval = hostsOf(world.sandbox, "from-git")),
  );
  expect(beforeApproval).toEqual([]);
  // The account and the region were detected.
  expect(hostsOf(world.sandbox, "from-git")).toMatchObject([
    { region: "eu-west-1", accountId: "123456789012", state: "running" },
  ]);
  await npx(on(), "winfleet", "wait");
});

test.each(["the Node of the tests", "Node 22 with npm 10", "Node 24 with npm 12"])(
  "on %s, exec logs in with the key that init made",
  async (name) => {
    expect((await npx(on(name), "winfleet", "exec", "app-1", "--", "6 * 7")).stdout).toMatch(/\b42\b/);
  },
);

test.each(["the Node of the tests", "Node 22 with npm 10"])(
  "on %s, cdktf synthesizes the same bytes",
  async (name) => {
    const deployed = stacksIn(on());
    rmSync(join(folder, "cdktf.out"), { recursive: true });
    await npx(on(name), "cdktf", "synth");
    expect(stacksIn(on())).toEqual(deployed);
  },
);

test("in a clone, every npm takes the lock file, and npm 12 fetches from git only because of .npmrc", async () => {
  const clone = await cloneOf(on());
  for (const name of ["Node 22 with npm 10", "Node 24 with npm 11"])
    succeeded(await npm(machines[name], clone, "npm ci --dry-run"));

  // A dry run fetches nothing, and a real one would build winfleet again. So the lock gets a commit with no build.
  const withoutBuild = "npm pkg delete scripts && git commit -qam 'No build' && git rev-parse HEAD";
  const commit = succeeded(await on().run("sh", ["-c", withoutBuild], { cwd: source })).stdout.trim();
  const lock = JSON.parse(readFileSync(join(clone, "package-lock.json"), "utf8"));
  const entry = lock.packages["node_modules/winfleet"];
  Object.assign(entry, { resolved: entry.resolved.replace(/#.*/, `#${commit}`), integrity: undefined });
  writeFileSync(join(clone, "package-lock.json"), JSON.stringify(lock));

  const ci = () => npm(machines["Node 24 with npm 12"], clone, "npm ci --omit=peer --omit=optional");
  succeeded(await ci());
  expect(existsSync(join(clone, "node_modules/winfleet/bin/winfleet.js"))).toBe(true);
  rmSync(join(clone, ".npmrc"));
  expect((await ci()).stderr).toContain("EALLOWGIT");
});

test("with cdktf's own terminal library, cdktf crashes on Node 24, and init and status say what to run", async () => {
  const library = "node_modules/@cdktf/node-pty-prebuilt-multiarch";
  mkdirSync(join(folder, "aside"));
  renameSync(join(folder, library), join(folder, "aside", "fork"));
  symlinkSync(join(folder, "node_modules/@cdktf/cli-core", library), join(folder, library));
  expect((await on().run("npx", ["cdktf", "synth"])).output).toContain("pty.node");

  const fix = /run "npm install .*@npm:@lydell\/node-pty/;
  expect((await npx(on(), "winfleet", "init")).stdout).toMatch(fix);
  expect(JSON.parse((await npx(on(), "winfleet", "status", "--json")).stdout).next).toMatch(fix);
  expect((await npx(on("Node 22 with npm 10"), "winfleet", "init")).stdout).not.toMatch(fix);
});
