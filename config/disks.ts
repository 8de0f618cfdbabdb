/** A group's `disks` with their defaults, and the sizes and speeds that EBS and NTFS allow. */
import type { DiskProps, HostProps } from "./group-props";
import { DISK_KEYS, GP3_BASELINE } from "./keys/disks";
import { given, missingKeys } from "./keys/table";
import { type Problem, under } from "./problems";
import type { DiskType } from "./types";

/** A gp3 disk always has `iops` and `throughput`, so that removing a key goes back to the baseline. */
export interface DataDisk extends DiskProps {
  readonly letter: string;
  readonly type: DiskType;
}

type Range = readonly [min: number, max: number];

const IOPS_FOR_A_MIB = 4;
/** NTFS has fewer than 2^32 clusters. */
const GB_FOR_A_CLUSTER_KB = 4096;

const LIMITS: Readonly<Record<DiskType, { gb: Range; iops?: Range; iopsPerGb?: number }>> = {
  gp3: { gb: [1, 65536], iops: [3000, 80_000], iopsPerGb: 500 },
  gp2: { gb: [1, 16384] },
  io1: { gb: [4, 16384], iops: [100, 64_000], iopsPerGb: 50 },
  io2: { gb: [4, 65536], iops: [100, 256_000], iopsPerGb: 1000 },
  st1: { gb: [125, 16384] },
  sc1: { gb: [125, 16384] },
};

/** In the order of their letters. */
export function dataDisks({ disks = {} }: Pick<HostProps, "disks">): DataDisk[] {
  return Object.entries(disks)
    .map(([letter, disk]) => {
      const { type = DISK_KEYS.type.default } = disk;
      return { ...(type === "gp3" && GP3_BASELINE), ...given(disk), letter, type };
    })
    .sort((a, b) => (a.letter < b.letter ? -1 : 1));
}

function outside(value: number, [min, max]: Range, type: DiskType): string | undefined {
  return value < min || value > max
    ? `is ${value}, and ${type} takes ${min} to ${max}; change it, or the type`
    : undefined;
}

function iopsFault({ type, gb, iops }: DataDisk): string | undefined {
  const { iops: range, iopsPerGb } = LIMITS[type];
  if (!range || !iopsPerGb) return iops ? `cannot be set for ${type}; remove it, or use type gp3` : undefined;
  if (!iops)
    return `is missing, and ${type} needs it; add it, such as: iops: ${Math.min(3000, gb * iopsPerGb)}`;
  if (iops > Math.max(range[0], gb * iopsPerGb)) {
    return `is ${iops}, and ${type} gives at most ${iopsPerGb} for each GiB; lower it, or raise gb to ${Math.ceil(iops / iopsPerGb)}`;
  }
  return outside(iops, range, type);
}

function throughputFault({ type, iops = 0, throughput }: DataDisk): string | undefined {
  if (!throughput) return undefined;
  if (type !== "gp3") return `cannot be set for ${type}; remove it, or use type gp3`;
  const needed = throughput * IOPS_FOR_A_MIB;
  return needed > iops ? `is ${throughput}, which needs ${needed} iops; lower it, or raise iops` : undefined;
}

function clusterFault({ gb, allocationUnitKb }: DataDisk): string | undefined {
  return allocationUnitKb && gb > allocationUnitKb * GB_FOR_A_CLUSTER_KB
    ? `is ${allocationUnitKb}, with which NTFS holds ${allocationUnitKb * GB_FOR_A_CLUSTER_KB} GiB at most; raise it, or lower gb`
    : undefined;
}

/** Paths start at `disks`. */
export function diskProblems(group: Pick<HostProps, "disks">): Problem[] {
  return dataDisks(group).flatMap((disk) => {
    const missing = missingKeys(DISK_KEYS, disk);
    if (missing.length > 0) return under([disk.letter], missing);
    return Object.entries({
      gb: outside(disk.gb, LIMITS[disk.type].gb, disk.type),
      iops: iopsFault(disk),
      throughput: throughputFault(disk),
      allocationUnitKb: clusterFault(disk),
    }).flatMap(([key, message]) => (message ? [{ path: [disk.letter, key], message }] : []));
  });
}
