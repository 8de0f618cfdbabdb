/** Follows docs/tutorial.md as a reader does, on a terminal. The package's test runs its install step. */
import { readFileSync } from "node:fs";
import { startSandbox } from "../../sandbox";
import { readersProject } from "../../sandbox/reader";
import { runOnScreen } from "../../sandbox/screen";
import { blocksOf, prose } from "./pages";
import { Transcript } from "./transcript";

const PAGE = "docs/tutorial.md";
const [, ...BLOCKS] = blocksOf(PAGE);
const SCRIPT = /Save this script as `(.+?)`/.exec(prose(PAGE))[1];
const indexOf = (command) => BLOCKS.findIndex(({ text }) => text.startsWith(command));
const [DEPLOY, CURL, DESTROY] = ["npx cdktf deploy", "curl", "npx cdktf destroy"].map(indexOf);
const CANNOT_CONNECT = 7;

const transcript = new Transcript();
let sandbox, project;

const type = ({ text }) => runOnScreen(project, `set -e; ${transcript.personal(text)}`);
const host = () => sandbox.aws.instances().find(({ state }) => state === "running");

async function follow(blocks) {
  for (const [index, block] of blocks.entries()) {
    if (block.language === "powershell") project.write(SCRIPT, block.text);
    if (block.language === "yaml") {
      const config = readFileSync(project.path("winfleet.yaml"), "utf8");
      project.write("winfleet.yaml", config.split(/^ *groups:/m)[0] + block.text);
    }
    if (block.language !== "sh") continue;
    const { code, text } = await type(block);
    transcript.expectShown(text, blocks[index + 1].text);
    expect(code).toBe(0);
  }
}

beforeAll(async () => {
  sandbox = await startSandbox({ windows: true });
  project = readersProject(sandbox);
});
afterAll(() => sandbox?.stop());

test("each step prints what the page shows, up to the web server's answer", () =>
  follow(BLOCKS.slice(0, DESTROY)));

test("the answer came through the security group and Windows' firewall", async () => {
  const machine = sandbox.machines.get(host().instanceId);
  const curl = async () => (await type(BLOCKS[CURL])).code;
  const setRules = (enabled) =>
    machine.edit(({ firewall }) =>
      firewall.filter(({ ports }) => ports.includes("80")).forEach((rule) => (rule.enabled = enabled)),
    );
  await setRules(false);
  expect(await curl()).toBe(CANNOT_CONNECT);
  await setRules(true);
  expect(await curl()).toBe(0);
  await machine.setAdmittedPorts((port) => port !== 80);
  expect(await curl()).toBe(CANNOT_CONNECT);
});

test("the last step leaves no host", async () => {
  await follow(BLOCKS.slice(DESTROY));
  expect(sandbox.aws.instances().map(({ state }) => state)).toEqual(["terminated"]);
});

test("without the script, the host is ready and its port is open, but nothing answers", async () => {
  project.configure({ "fleet.groups.web.script": undefined });
  expect(await type(BLOCKS[DEPLOY])).toMatchObject({ code: 0 });
  await sandbox.aws.settled();
  const { instanceId, publicAddress, tags } = host();
  expect(tags["winfleet:status"]).toBe("ready");
  expect(await sandbox.aws.admits({ from: "203.0.113.7", to: instanceId, port: 80 })).toBe(true);
  expect(sandbox.machines.get(instanceId).admits(80)).toBe(true);
  expect(await project.run("curl", [`http://${publicAddress}/`])).toMatchObject({ code: CANNOT_CONNECT });
});
