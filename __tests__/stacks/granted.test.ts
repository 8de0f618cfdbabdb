/** The check for roles that are behind the config. permissions.slow.test.ts sees it stop a plan. */
import { fleetStack, labDeployment, trustStack } from "../constructs/deployed-trust";
import { type Json, synthesized } from "../constructs/support";

const TARGETS = "arn:aws:elasticloadbalancing:ap-northeast-1:123456789012:targetgroup/web/0123456789abcdef";
const SECURITY_GROUP = "sg-0123456789abcdef0";
const policy = (name: string) => `arn:aws:iam::aws:policy/${name}`;

const grownWith = (name: string) =>
  labDeployment({
    "fleet.network": { vpcId: "vpc-0123456789abcdef0", subnetIds: ["subnet-0123456789abcdef0"] },
    "fleet.groups.app": {
      permissions: { policyArns: [policy(name)] },
      targetGroupArns: [TARGETS],
      securityGroupIds: [SECURITY_GROUP],
    },
    "hcp.fleetPolicyArns": { plan: [policy("Reading")], apply: [policy("Writing")] },
  });
const [plain, grown] = [labDeployment(), grownWith("A")];
const [plainFleet, grownFleet] = [plain, grown].map((deployment) => synthesized(fleetStack(deployment)));

function boundaryOf(deployment) {
  const policies = Object.values<Json>(trustStack(deployment).resource.aws_iam_policy);
  return policies.find(({ name }) => name === "lab-host-boundary");
}

/** The rights that the fleet's plan would not find in the tags that `aws-oidc` wrote for `granted`. */
function lacking({ locals }, granted) {
  const tags = JSON.stringify(boundaryOf(granted).tags);
  return Object.keys(locals.winfleet_rights).filter((right) => !tags.includes(locals.winfleet_rights[right]));
}

test("the plan reads the boundary's tags, unless it is told not to, and fails when a right is not in them", () => {
  expect(plainFleet.variable.winfleet_check_roles.default).toBe(true);
  expect(Object.values(plainFleet.data.aws_iam_policy)).toMatchObject([
    {
      arn: "arn:aws:iam::123456789012:policy/lab-host-boundary",
      for_each: expect.stringMatching(/^\$\{toset\(var.winfleet_check_roles \? \[".+"] : \[]\)}$/),
      lifecycle: {
        postcondition: [
          {
            condition: expect.stringMatching(
              /local.winfleet_rights .* if !strcontains\(.*self.tags.*\) == 0}$/,
            ),
            error_message: expect.stringContaining("deploy aws-oidc first"),
          },
        ],
      },
    },
  ]);
});

test("nothing is lacking after aws-oidc has been deployed, or when more is granted than is needed", () => {
  expect(lacking(grownFleet, grown)).toEqual([]);
  expect(lacking(plainFleet, plain)).toEqual([]);
  expect(lacking(plainFleet, grown)).toEqual([]);
});

test("each kind of right that the config gains is lacking until then", () => {
  expect(lacking(grownFleet, plain).sort()).toEqual([
    `the apply role's policy ${policy("Reading")}`,
    `the apply role's policy ${policy("Writing")}`,
    "the permissions of group app",
    `the plan role's policy ${policy("Reading")}`,
    `the security group ${SECURITY_GROUP}`,
    `the target group ${TARGETS}`,
  ]);
});

test("so are a group's permissions that have changed", () => {
  expect(lacking(grownFleet, grownWith("B"))).toEqual(["the permissions of group app"]);
});
