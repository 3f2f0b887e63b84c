#include "live/proc/cgroup_files.h"

#include "live/proc/proc.h"
#include "model/objects.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

int ww_open_cgroup_file(const char *cgroup, const char *name)
{
    static const char *const mounts[] = {"/sys/fs/cgroup", "/proc/1/root/sys/fs/cgroup"};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < WW_LENGTH(mounts); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s/%s", mounts[i], cgroup, name);
        fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    return fd;
}

FILE *ww_open_cgroup_stream(const char *cgroup, const char *name)
{
    int fd = ww_open_cgroup_file(cgroup, name);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (!stream && fd >= 0)
        close(fd);
    return stream;
}

/* "max" gives 0. */
static uint64_t number_after(const char *line, const char *key)
{
    const char *at = line ? strstr(line, key) : NULL;
    return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

struct ww_io_limit ww_read_io_limit(const char *cgroup, dev_t disk, bool reads)
{
    char text[WW_PROC_TEXT_SIZE];
    char start[32];
    ww_proc_read(ww_open_cgroup_file(cgroup, "io.max"), text);
    snprintf(start, sizeof start, "%u:%u", major(disk), minor(disk));
    const char *line = ww_proc_value(text, start);
    return (struct ww_io_limit){number_after(line, reads ? "rbps=" : "wbps="),
                                number_after(line, reads ? "riops=" : "wiops=")};
}

static bool lists(const char *cgroup, long pid)
{
    FILE *stream = ww_open_cgroup_stream(cgroup, "cgroup.procs");
    bool found = false;
    for (char line[32]; stream && !found && fgets(line, sizeof line, stream);)
        found = strtol(line, NULL, 10) == pid;
    if (stream)
        fclose(stream);
    return found;
}

/* In a cgroup namespace, /proc gives only the end of a path, as in "/../../pod/app". So the whole
 * path is a part of `cgroup`, if any, followed by that end. */
bool ww_cgroup_holds(const char *cgroup, long pid)
{
    char text[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(AT_FDCWD, "/proc/%ld/cgroup", pid), text);
    char *end = strstr(text, "0::");
    size_t size = strlen(cgroup);
    if (!size || !end)
        return !size;
    end += strlen("0::");
    end[strcspn(end, "\n")] = 0;
    while (strncmp(end, "/..", 3) == 0 && (!end[3] || end[3] == '/'))
        end += 3;
    for (size_t cut = 0; cut <= size; cut++) {
        char whole[PATH_MAX];
        if ((!cgroup[cut] || cgroup[cut] == '/') &&
            snprintf(whole, sizeof whole, "%.*s%s", (int)cut, cgroup, end) < (int)sizeof whole &&
            ww_cgroup_is_within(whole, cgroup) && lists(whole, pid))
            return true;
    }
    return false;
}
