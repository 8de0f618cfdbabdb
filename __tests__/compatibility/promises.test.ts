/**
 * released/ holds what the releases so far have promised, one fact a line. A line that no longer holds is a break.
 * `npm run record-release` adds new lines and removes none. Remove one by hand only with a tested migration.
 */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exampleConfig } from "../../sandbox/project";
import { inProcess } from "../support/in-process";
import { bareProject, stackIn, synthesized } from "../support/synthesized";
import { exportedNames } from "./exported-names";
import { commandsAndFlags, configKeys } from "./interface";
import { storedLines } from "./stored";

function broken(name: string, current: string[]) {
  const file = join(__dirname, "released", `${name}.txt`);
  const read = () => readFileSync(file, "utf8").trimEnd().split("\n");
  if (process.env.WINFLEET_RECORD_RELEASE) {
    writeFileSync(
      file,
      `${[...new Set([...(existsSync(file) ? read() : []), ...current])].sort().join("\n")}\n`,
    );
  }
  return read().filter((line) => !current.some((now) => now === line || requiresLess(now, line)));
}

/** A prop may become optional. */
function requiresLess(now: string, released: string) {
  const [[type, names], [releasedType, releasedNames]] = [now, released].map((line) =>
    line.split(" requires: "),
  );
  if (type !== releasedType || !names || !releasedNames) return false;
  return names.split(", ").every((name) => name === "nothing" || releasedNames.split(", ").includes(name));
}

test("the exports and their props", () => expect(broken("exports", exportedNames())).toEqual([]));
test("the commands and flags", () => expect(broken("commands", commandsAndFlags())).toEqual([]));
test("the config keys and values", () => expect(broken("config", configKeys())).toEqual([]));

describe("addresses, and values that would replace or restart a host", () => {
  let team: Record<string, string>;
  beforeAll(async () => {
    team = await synthesized(inProcess(bareProject(exampleConfig("team"))));
  });

  test.each(["bootstrap", "aws-oidc", "windows-fleet"])("team.yaml: %s", (stack) => {
    expect(broken(`team.${stack}`, storedLines(stackIn(team, stack)))).toEqual([]);
  });

  test.each([
    ["fleet-only", ["windows-fleet"]],
    ["private", ["windows-fleet"]],
    ["shop", ["aws-oidc", "windows-fleet"]],
  ] as const)("%s.yaml", async (example, stacks) => {
    const files = await synthesized(inProcess(bareProject(exampleConfig(example))));
    for (const stack of stacks)
      expect(broken(`${example}.${stack}`, storedLines(stackIn(files, stack)))).toEqual([]);
  });

  test.each([
    ["a renamed resource", (host, { resource }) => delete resource.aws_instance.fleet_web],
    ["another instance type", (host) => (host.instance_type = "t3.large")],
    ["a new attribute", (host) => (host.ebs_optimized = true)],
    ["user data that is no longer ignored", (host) => (host.lifecycle.ignore_changes = ["ami"])],
    ["other host keys", (host, { locals }) => (locals.fleet_web_hosts = { 1: 0 })],
  ])("the guard sees %s", (_, change) => {
    const stack = stackIn(team, "windows-fleet");
    const before = storedLines(stack);
    change(stack.resource.aws_instance.fleet_web, stack);
    expect(storedLines(stack)).not.toEqual(expect.arrayContaining(before));
  });
});
