/* Windows lets nobody shrink a file while it is mapped. */
#include "input/mapping.h"

#include "system/windows/win32.h"

struct ww_mapping {
    const uint8_t *data;
};

struct ww_error *ww_mapping_create(int fd, size_t size, bool writable, struct ww_mapping **mapping)
{
    HANDLE section = CreateFileMappingA(ww_handle_of(fd), NULL,
                                        writable ? PAGE_READWRITE : PAGE_READONLY, 0, 0, NULL);
    const uint8_t *data =
        section ? MapViewOfFile(section, writable ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, size)
                : NULL;
    struct ww_error *error = data ? NULL : ww_error_windows("cannot map it into memory", NULL);
    if (section)
        CloseHandle(section);
    WW_TRY(error);
    if (!(*mapping = malloc(sizeof **mapping))) {
        UnmapViewOfFile(data);
        return ww_error_no_memory();
    }
    (*mapping)->data = data;
    return NULL;
}

void ww_mapping_destroy(struct ww_mapping *mapping)
{
    if (mapping)
        UnmapViewOfFile(mapping->data);
    free(mapping);
}

const uint8_t *ww_mapping_data(const struct ww_mapping *mapping)
{
    return mapping->data;
}

bool ww_mapping_is_spoiled(const struct ww_mapping *mapping)
{
    (void)mapping;
    return false;
}

bool ww_mapping_copy(const struct ww_mapping *mapping, const uint8_t *from, size_t size,
                     uint8_t *to)
{
    (void)mapping, (void)from, (void)size, (void)to;
    return false;
}

/* Unlocking pages that are not locked takes them out of the working set. */
void ww_mapping_release(const struct ww_mapping *mapping, const uint8_t *from, const uint8_t *to)
{
    (void)mapping;
    VirtualUnlock((void *)from, (size_t)(to - from));
}
