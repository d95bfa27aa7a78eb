/*
 * quota.c
 *		Reads the CPU quota from the cgroup file systems, which hwloc does not.
 *
 * /proc/self/cgroup names our group in each hierarchy, and /proc/self/mountinfo says which part of
 * a hierarchy is mounted where.  Whatever cannot be read sets no limit.
 */
#include "machine/quota.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"

typedef enum CgroupVersion
{
	CGROUP_V1,
	CGROUP_V2
} CgroupVersion;

typedef struct Mount
{
	CgroupVersion version;
	const char *group; /* at its top */
	const char *folder;
} Mount;

static FILE *
open_in(const char *folder, const char *name)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The first two numbers in a file.  A word such as "max", and all after it, reads as 0. */
static void
read_numbers(const char *folder, const char *name, double numbers[2])
{
	FILE *file = open_in(folder, name);
	char line[64] = "";
	char *rest;

	if (file != NULL)
	{
		(void) !fgets(line, sizeof line, file);
		(void) fclose(file);
	}
	numbers[0] = (double) strtoll(line, &rest, 10);
	numbers[1] = (double) strtoll(rest, NULL, 10);
}

static double
own_limit(const char *folder, CgroupVersion version)
{
	double numbers[3]; /* the quota, and its period */

	read_numbers(folder, version == CGROUP_V2 ? "cpu.max" : "cpu.cfs_quota_us", numbers);
	if (version == CGROUP_V1)
		read_numbers(folder, "cpu.cfs_period_us", numbers + 1);
	return numbers[0] > 0 && numbers[1] > 0 ? numbers[0] / numbers[1] : INFINITY;
}

static bool
lists_cpu(char *controllers)
{
	for (const char *name; (name = strsep(&controllers, ",")) != NULL;)
		if (strcmp(name, "cpu") == 0)
			return true;
	return false;
}

/* A line is "ID:CONTROLLERS:PATH", and version 2 lists no controllers. */
static const char *
find_group(const char *root, CgroupVersion version, char line[PATH_MAX])
{
	FILE *file = open_in(root, "proc/self/cgroup");
	const char *group = NULL;

	while (file != NULL && group == NULL && fgets(line, PATH_MAX, file) != NULL)
	{
		char *rest = line;
		char *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (rest != NULL && (version == CGROUP_V2 ? *controllers == '\0' : lists_cpu(controllers)))
			group = strsep(&rest, "\n");
	}
	if (file != NULL)
		(void) fclose(file);
	return group;
}

/* The kernel writes a space or a backslash in a mount's paths as three octal digits. */
static const char *
unescape(char *path)
{
	char *to = path;

	for (const char *from = path; *from != '\0'; from++)
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3)
		{
			*to++ = (char) ((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
			from += 3;
		}
		else
			*to++ = *from;
	*to = '\0';
	return path;
}

/* A line is "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS". */
static bool
parse_mount(char *line, Mount *mount)
{
	char *tail = strstr(line, " - ");
	char *before[5];
	char *after[4];

	if (tail == NULL)
		return false;
	*tail++ = '\0';
	for (size_t i = 0; i < COUNT_OF(before); i++)
		before[i] = strsep(&line, " ");
	for (size_t i = 0; i < COUNT_OF(after); i++)
		after[i] = strsep(&tail, " \n");
	if (before[4] == NULL || after[3] == NULL)
		return false;
	*mount = (Mount){strcmp(after[1], "cgroup2") == 0 ? CGROUP_V2 : CGROUP_V1, unescape(before[3]),
					 unescape(before[4])};
	return mount->version == CGROUP_V2 || (strcmp(after[1], "cgroup") == 0 && lists_cpu(after[3]));
}

/* The rest of a group's path, or NULL if the group is not at or below the top. */
static const char *
path_below(const char *group, const char *top)
{
	size_t len = strcmp(top, "/") == 0 ? 0 : strlen(top);

	if (group == NULL || strncmp(group, top, len) != 0 || strncmp(group + len, "/../", 4) == 0)
		return NULL;
	return group[len] == '/' || group[len] == '\0' ? group + len : NULL;
}

static double
lowest_limit(const char *root, const Mount *mount)
{
	char line[PATH_MAX];
	char folder[PATH_MAX];
	const char *below = path_below(find_group(root, mount->version, line), mount->group);
	double lowest = INFINITY;
	char *top_end;

	if (below == NULL ||
		snprintf(folder, sizeof folder, "%s%s%s", root, mount->folder, below) >= PATH_MAX)
		return INFINITY;
	top_end = folder + strlen(root) + strlen(mount->folder);
	for (char *end = strchr(top_end, '\0'); end != NULL; end = strrchr(top_end, '/'))
	{
		*end = '\0';
		lowest = fmin(lowest, own_limit(folder, mount->version));
	}
	return lowest;
}

double
quota_cpus(const char *root)
{
	FILE *mounts = open_in(root, "proc/self/mountinfo");
	double lowest = INFINITY;
	char line[2 * PATH_MAX];
	Mount mount;

	if (mounts == NULL)
		return INFINITY;
	while (fgets(line, sizeof line, mounts) != NULL)
		if (parse_mount(line, &mount))
			lowest = fmin(lowest, lowest_limit(root, &mount));
	(void) fclose(mounts);
	return lowest;
}
