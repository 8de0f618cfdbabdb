import { readFileSync, writeFileSync } from "node:fs";
import { HOST_FOLDER } from "../../windows/report";
import { COUNTING_SCRIPT, setupOf } from "./fixtures";
import { changesBy, scriptRuns, useMachines } from "./machines";

const { boot } = useMachines();

test("a host whose state.json is empty or full of zeros is not taken for a new one", async () => {
  const host = await boot(setupOf({}, { script: COUNTING_SCRIPT }));
  const file = host.path(`${HOST_FOLDER}\\state.json`);
  const state = () => JSON.parse(readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
  const [runs, before] = [scriptRuns(host), state()];
  for (const damaged of ["", "\0".repeat(900)]) {
    writeFileSync(file, damaged);
    expect(await changesBy(host, () => host.runTasks("daily"))).toEqual([]);
    expect([host.lastRun?.code, scriptRuns(host), state()]).toEqual([0, runs, before]);
  }
});
