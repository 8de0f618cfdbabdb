/** Child processes of the sandbox. Each leads a process group, and no group outlives this process. */
import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process";
import { writeFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";

export type Env = Record<string, string | undefined>;

export interface RunOptions {
  readonly cwd?: string;
  /** The whole environment. Default: this process's. */
  readonly env?: Env;
  /** Written to stdin, which is then closed. */
  readonly input?: string | Buffer;
  /** Sees stdout and stderr as they come. */
  readonly onOutput?: (text: string, child: ChildProcess) => void;
  /** Leaves stdin open, so that `onOutput` can answer a prompt. */
  readonly interactive?: boolean;
}

export interface RunResult {
  /** -1 when a signal ended it. */
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
  /** Both streams in the order they came, without colour codes. */
  readonly output: string;
}

const running = new Set<ChildProcess>();

/** Signals the child and everything it started. */
export function killGroup(child: ChildProcess, signal: NodeJS.Signals = "SIGKILL"): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, signal);
  } catch {
    // Already gone.
  }
}

export function killAll(): void {
  for (const child of running) killGroup(child);
}

process.on("exit", killAll);

export function start(command: string, args: readonly string[], options: SpawnOptions = {}): ChildProcess {
  const child = spawn(command, args, { ...options, detached: true });
  running.add(child);
  child.on("close", () => running.delete(child));
  return child;
}

export async function stop(child: ChildProcess): Promise<void> {
  if (!running.has(child)) return;
  const closed = new Promise((resolve) => child.once("close", resolve));
  killGroup(child);
  await closed;
}

/** Runs a program to its end. A non-zero exit is a result, not an error. */
export function run(command: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  return new Promise((resolve, reject) => {
    const child = start(command, args, { cwd: options.cwd, env: options.env ?? process.env });
    const seen = { stdout: "", stderr: "", output: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text: string) => {
        seen[name] += text;
        seen.output += text;
        options.onOutput?.(text, child);
      });
    }
    // A program may end without reading its input.
    child.stdin?.on("error", () => undefined);
    if (!options.interactive) child.stdin?.end(options.input);
    child.on("error", reject);
    child.on("close", (code) =>
      resolve({ ...seen, code: code ?? -1, output: stripVTControlCharacters(seen.output) }),
    );
  });
}

/** Like `run`, but a non-zero exit throws with the output. */
export async function mustRun(
  command: string,
  args: readonly string[],
  options: RunOptions = {},
): Promise<RunResult> {
  const result = await run(command, args, options);
  if (result.code !== 0)
    throw new Error(`${command} ${args.join(" ")} exited ${result.code}:\n${result.output}`);
  return result;
}

/** One word for a POSIX shell. */
export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Writes a shell script that runs `before`, and then becomes `command` with the script's own arguments added. */
export function writeLauncher(file: string, command: readonly string[], before = ""): void {
  writeFileSync(file, `#!/bin/sh\n${before}exec ${command.map(shellQuote).join(" ")} "$@"\n`, {
    mode: 0o755,
  });
}
