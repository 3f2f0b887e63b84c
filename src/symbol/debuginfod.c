#include "symbol/debuginfod.h"

#include "base/map.h"
#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* It is loaded only when it is asked for, since it brings curl and a TLS library with it. */
#define LIBRARY "libdebuginfod.so.1"

struct ww_fetcher {
    struct ww_listener listener;
    void *client;
    void (*end)(void *client);
    int (*find[2])(void *client, const unsigned char *id, int size, char **path);
    struct ww_map found; /* by request: 1 if it failed, 2 if the library has it in its cache */
    bool gave_up;
};

struct ww_error *ww_fetcher_create(struct ww_listener listener, struct ww_fetcher **fetcher)
{
#ifdef WW_STATIC
    return ww_error_new(WW_ERROR_USAGE,
                        "the static whywait cannot load " LIBRARY
                        "; for --debuginfod, read the recording with an installed whywait");
#endif
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return ww_error_new(WW_ERROR_USAGE,
                            "--debuginfod needs the address of a server in DEBUGINFOD_URLS");
    struct ww_fetcher *made = *fetcher = calloc(1, sizeof *made);
    if (!made)
        return ww_error_no_memory();
    made->listener = listener;
    void *library = dlopen(LIBRARY, RTLD_NOW);
    void *(*begin)(void) = NULL;
    if (library) {
        *(void **)&begin = dlsym(library, "debuginfod_begin");
        *(void **)&made->end = dlsym(library, "debuginfod_end");
        *(void **)&made->find[WW_FETCH_BINARY] = dlsym(library, "debuginfod_find_executable");
        *(void **)&made->find[WW_FETCH_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
    }
    if (!begin || !made->end || !made->find[WW_FETCH_BINARY] || !made->find[WW_FETCH_DEBUG_FILE])
        return ww_error_new(WW_ERROR_USAGE, "--debuginfod needs " LIBRARY
                                            ", which is in the package libdebuginfod1");
    return (made->client = begin()) ? NULL : ww_error_no_memory();
}

void ww_fetcher_destroy(struct ww_fetcher *fetcher)
{
    if (!fetcher)
        return;
    if (fetcher->client)
        fetcher->end(fetcher->client);
    ww_map_deinit(&fetcher->found);
    free(fetcher);
}

static void note(const struct ww_fetcher *fetcher, const char *start, const char *end)
{
    char text[512];
    snprintf(text, sizeof text, "%s %s", start, ww_say_name(end).text);
    if (fetcher->listener.note)
        fetcher->listener.note(fetcher->listener.context, text);
}

int ww_fetch(struct ww_fetcher *fetcher, enum ww_fetched what, const struct ww_build_id *id,
             const char *path)
{
    enum { FAILED = 1, CACHED };
    if (!fetcher || !id->size)
        return -1;
    uint64_t key = ww_hash_add(ww_hash_bytes(id->bytes, id->size), what);
    uint64_t earlier = ww_map_get(&fetcher->found, key);
    if (earlier == FAILED || (!earlier && fetcher->gave_up))
        return -1;
    if (!earlier)
        note(fetcher,
             what == WW_FETCH_BINARY ? "asking debuginfod for"
                                     : "asking debuginfod for the symbols of",
             path);
    int fd = fetcher->find[what](fetcher->client, id->bytes, id->size, NULL);
    ww_map_put(&fetcher->found, key, fd < 0 ? FAILED : CACHED);
    /* A server that does not answer would cost its timeout for every binary. */
    if (fd < 0 && fd != -ENOENT) {
        fetcher->gave_up = true;
        note(fetcher, "going on without debuginfod:", strerror(-fd));
    }
    return fd < 0 ? -1 : fd;
}
