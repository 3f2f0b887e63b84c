#include "live/record/procfs.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

static struct ww_error *list_numbers(const char *path, struct ww_ids *ids)
{
    DIR *folder = opendir(path);
    bool fits = true;
    for (const struct dirent *entry; folder && fits && (entry = readdir(folder));) {
        int32_t id = (int32_t)strtol(entry->d_name, NULL, 10);
        fits = id <= 0 || WW_VEC_PUSH(ids, id);
    }
    if (folder)
        closedir(folder);
    return fits ? NULL : ww_error_no_memory();
}

struct ww_error *ww_procfs_processes(struct ww_ids *pids)
{
    return list_numbers("/proc", pids);
}

struct ww_error *ww_procfs_threads(int32_t pid, struct ww_ids *tids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return list_numbers(path, tids);
}

size_t ww_procfs_text(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, size - 1, file) : 0;
    if (file)
        fclose(file);
    text[length] = 0;
    return length;
}

long ww_procfs_number(const char *path)
{
    char text[32];
    ww_procfs_text(path, text, sizeof text);
    return strtol(text, NULL, 10);
}

int32_t ww_procfs_living_process(int32_t id)
{
    char path[32];
    char status[8192];
    snprintf(path, sizeof path, "/proc/%d/status", id);
    ww_procfs_text(path, status, sizeof status);
    const char *pid = strstr(status, "\nTgid:");
    /* A leader that has exited before its threads is a zombie too. */
    bool ended = strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
    return pid && !ended ? (int32_t)strtol(pid + 6, NULL, 10) : 0;
}

bool ww_procfs_in_pid_namespace(void)
{
    const ino_t first_namespace = 0xeffffffc; /* PROC_PID_INIT_INO */
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != first_namespace;
}
