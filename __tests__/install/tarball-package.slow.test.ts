/** A tarball from outside the repository, with CDK Terrain in place of cdktf-cli. Each test builds on the one before. */
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ensureNewestNpm, ensureNode } from "../../sandbox/toolchain";
import { REPOSITORY } from "../../sandbox/tools";
import { useSandbox } from "../support/bootstrap";
import { scratch } from "../support/scratch";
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
} from "./support";

const CDK_TERRAIN = "cdktf-cli@npm:cdktn-cli@0.24.0 cdktn@0.24.0 @cdktn/provider-aws@25.7.0";

const world = useSandbox();
const folder = emptyFolder();
const on = (machine: Machine) => projectOn(machine, folder, world.sandbox);
let node22: Machine, node24: Machine, tarball: string;

beforeAll(async () => {
  node22 = [await ensureNode(22)];
  node24 = [await ensureNewestNpm(), await ensureNode(24)];
  const source = await sourceRepository(world.sandbox);
  symlinkSync(join(REPOSITORY, "node_modules"), join(source, "node_modules"));
  tarball = join(source, succeeded(await npm(node22, source, "npm pack --silent")).stdout.trim());
  succeeded(await npm(node22, folder, `npm install "${tarball}" ${CDK_TERRAIN}`));
});

test("init names cdktn, in its advice and in the workflows", async () => {
  expect(existsSync(join(folder, "node_modules/.bin/cdktf"))).toBe(false);
  const flags = ["--name", "packed", "--allow-from", "203.0.113.7", "--organization", "acme"];
  const { stdout } = await npx(on(node22), "winfleet", "init", ...flags);
  expect(stdout).toMatch(/npx cdktn deploy bootstrap\s+npx cdktn deploy windows-fleet/);
  expect(stdout).not.toMatch(/Note:|Before you deploy/);
  const workflow = readFileSync(join(folder, ".github/workflows/winfleet-preview.yml"), "utf8");
  expect([...new Set(workflow.match(/npx cdkt. \w+/g))]).toEqual(["npx cdktn synth"]);
});

test("npm 12 installs winfleet in a clone, once the tarball is gone from where it was", async () => {
  rmSync(tarball);
  const clone = await cloneOf(on(node24));
  // With the machine's cache, npm would find the tarball there by its checksum.
  const install = `npm ci --omit=peer --omit=optional --omit=dev --cache "${scratch()}"`;
  succeeded(await npm(node24, clone, install));
  expect((await npx(projectOn(node24, clone, world.sandbox), "winfleet", "--help")).stdout).toContain(
    "deploy",
  );
});

test("cdktn deploys the bootstrap after an approval, and then the fleet", async () => {
  const project = on(node24);
  let beforeApproval;
  const { output } = await deployWithApproval(project, "cdktn", "bootstrap", () => {
    beforeApproval = [...world.sandbox.hcp.events];
  });
  expect(beforeApproval).toEqual([]);
  expect(output).toContain("run: cdktn deploy windows-fleet");

  await npx(project, "cdktn", "deploy", "windows-fleet", "--auto-approve");
  expect(world.sandbox.hcp.runs.at(-1)).toMatchObject({ status: "applied" });
  const hosts = hostsOf(world.sandbox, "packed");
  expect(hosts).toMatchObject([{ region: "eu-west-1", accountId: "123456789012", state: "running" }]);
  expect((await npx(project, "winfleet", "password", "app-1")).stdout.trim()).toBe(
    world.sandbox.aws.password(hosts[0].instanceId),
  );
});

test("winfleet deploy synthesizes the same stacks as cdktn, and finds nothing to do", async () => {
  const project = on(node22);
  const deployed = stacksIn(project);
  const changes = await world.changesBy(() =>
    npx(project, "winfleet", "deploy", "windows-fleet", "--auto-approve", "--no-wait"),
  );
  expect(changes.aws).toEqual([]);
  expect(stacksIn(project)).toEqual(deployed);
});

describe("a stack of one's own", () => {
  const APPS = ["main.ts", "shop.ts"];

  beforeAll(() => {
    const project = on(node24);
    for (const library of ["cdktf", "cdktn"]) {
      cpSync(join(REPOSITORY, "examples", "own-stack"), project.path(library), { recursive: true });
      cpSync(join(__dirname, "shop.ts.txt"), project.path(library, "shop.ts"));
      for (const file of [...APPS, "build-server.ts"].map((name) => join(library, name)))
        project.write(
          file,
          readFileSync(project.path(file), "utf8").replace(/(from "@?)cdktf/g, `$1${library}`),
        );
    }
  });

  test("compiles against the package's types, on either library", async () => {
    const options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "node16", "--types", "node"];
    const types = ["--typeRoots", join(REPOSITORY, "node_modules/@types")];
    const files = ["main.ts", ...APPS.flatMap((app) => [`cdktf/${app}`, `cdktn/${app}`])];
    succeeded(
      await on(node24).run(join(REPOSITORY, "node_modules/.bin/tsc"), [...options, ...types, ...files]),
    );
  });

  test.each(APPS)("%s gives the same Terraform on cdktn as on cdktf, but for the versions", async (app) => {
    const project = on(node24);
    const synthesized = async (library) => {
      const env = { CDKTF_OUTDIR: `${app}.out` };
      succeeded(await project.run("node", ["--require", "tsx/cjs", join(library, app)], { env }));
      const {
        "//": stamp,
        terraform,
        ...blocks
      } = JSON.parse(Object.values(stacksIn(project, env.CDKTF_OUTDIR))[0]);
      return { versions: [stamp.metadata.version, terraform.required_providers.aws.version], blocks };
    };
    const [old, fork] = [await synthesized("cdktf"), await synthesized("cdktn")];
    expect([old.versions[0], fork.versions]).toEqual(["0.21.0", ["0.24.0", "6.66.0"]]);
    expect(fork.blocks.resource).toHaveProperty("aws_instance");
    expect(fork.blocks).toEqual(old.blocks);
  });
});
