import { exampleConfig } from "../../sandbox/project";
import { inProcess } from "../support/in-process";
import { bareProject } from "../support/synthesized";

const project = bareProject(exampleConfig("fleet-only"));

test("--help lists the commands and exits 0", async () => {
  const { code, stdout } = await project.winfleet(["--help"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /init[^]*status[^]*recover[^]*wait[^]*doctor[^]*inventory[^]*exec[^]*password[^]*render[^]*preview/,
  );
});

test.each([
  [["stauts"], /Did you mean status/],
  [["status", "--config", "nowhere.yaml"], /nowhere.yaml does not exist/],
  [["status", "--env", "prod"], /no environment "prod"/],
  [["recover", "--env", "prod"], /no environment "prod"/],
])("winfleet %j is exit 2", async (args, message) => {
  expect(await inProcess(project).winfleet(args)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test("status names each missing tool and credential, and exits 1", async () => {
  const { code, stdout } = await project.winfleet(["status"], {
    env: { HOME: project.folder, AWS_EC2_METADATA_DISABLED: "true" },
  });
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^failed +terraform +Cannot run terraform.*\nfailed +AWS account +Cannot use the AWS credentials/,
  );
});
