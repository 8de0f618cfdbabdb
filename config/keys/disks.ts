import type { DiskProps } from "../group-props";
import { ALLOCATION_UNITS_KB, DISK_TYPES } from "../types";
import { integer, oneOf, text } from "../values";
import type { TableOf } from "./table";

export const GP3_BASELINE = { iops: 3000, throughput: 125 };

export const DISK_KEYS = {
  gb: { value: integer(1, 65536), about: "The size in GiB. It can only grow.", required: "100" },
  type: { value: oneOf(DISK_TYPES), about: "The EBS volume type.", default: "gp3" },
  iops: {
    value: integer(100, 256_000),
    about: "Operations a second, for gp3, io1 and io2.",
    otherwise: `${GP3_BASELINE.iops} for gp3; required for io1 and io2`,
  },
  throughput: {
    value: integer(125, 2000),
    about: "MiB a second, for gp3.",
    otherwise: String(GP3_BASELINE.throughput),
  },
  label: {
    value: text(/^[^\t\r\n]{1,32}$/, "up to 32 characters on one line"),
    about: "The volume's name in Windows.",
  },
  allocationUnitKb: {
    value: oneOf(ALLOCATION_UNITS_KB),
    about: "NTFS's cluster size. It applies only when a blank disk is formatted.",
    otherwise: "Windows' choice for the size",
  },
} as const satisfies TableOf<DiskProps>;
