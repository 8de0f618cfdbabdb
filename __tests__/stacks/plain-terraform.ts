/** The fleet's stack under Terraform itself, which costs half of what cdktf does. */
import { DescribeSnapshotsCommand, DescribeVolumesCommand } from "@aws-sdk/client-ec2";
import type { Sandbox } from "../../sandbox";
import type { RunOptions } from "../../sandbox/process";
import type { Project } from "../../sandbox/project";
import { succeeded } from "../support/succeeded";
import { operatorEc2, watching } from "./fleet-support";

export function plainTerraform(sandbox: Sandbox, project: Project, always: RunOptions = {}) {
  const cwd = project.path("cdktf.out", "stacks", "windows-fleet");
  const run = (args: string[], options: RunOptions = {}) =>
    project.run("terraform", args, { ...always, ...options, cwd });
  const change = async (...args: string[]) => {
    const seen = await watching(sandbox, () => run(["apply", "-auto-approve", "-no-color", ...args]));
    succeeded(seen.result);
    expect(seen.denials).toEqual([]);
    return seen;
  };
  return {
    run,
    apply: change,
    /** Edits the config, and synthesizes. */
    async edit(values: Record<string, unknown> = {}) {
      const env = { CDKTF_OUTDIR: "cdktf.out" };
      succeeded(await project.configure(values).synthesize({ env }));
    },
    /** The errors of a deploy that must fail in its plan, as one line. */
    async refused() {
      const { result, writes } = await watching(sandbox, () => run(["apply", "-auto-approve", "-no-color"]));
      expect({ code: result.code, writes }).toEqual({ code: 1, writes: [] });
      return result.stderr.replace(/\s+/g, " ");
    },
  };
}

const Filters = [{ Name: "tag-key", Values: ["winfleet:disk"] }];
const nameOf = ({ Tags }: { Tags?: { Key?: string; Value?: string }[] }) =>
  Tags.find(({ Key }) => Key === "Name").Value;

/** By name, such as "sql-1 D". */
export async function dataVolumes(sandbox: Sandbox) {
  const { Volumes } = await operatorEc2(sandbox).send(new DescribeVolumesCommand({ Filters }));
  expect(new Set(Volumes.map(nameOf)).size).toBe(Volumes.length);
  return Object.fromEntries(Volumes.map((volume) => [nameOf(volume), volume]));
}

export async function finalSnapshots(sandbox: Sandbox) {
  const { Snapshots } = await operatorEc2(sandbox).send(new DescribeSnapshotsCommand({ Filters }));
  return Snapshots.map(nameOf).sort();
}
