/* The CPU time that control groups allow this process. */
#pragma once

/*
 * The tightest quota on the process's group or above it, in cores, rounded up; or INT_MAX.
 * `groups` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup.
 */
int scope__quota_cores(const char *groups, const char *mount);
