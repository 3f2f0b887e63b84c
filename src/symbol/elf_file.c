#include "symbol/elf_file.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "base/vec.h"
#include "symbol/elfutils.h"

#include <archive.h>
#include <sys/mman.h>
#include <unistd.h>

static struct ww_elf_file keep_if_elf(struct ww_elf_file file)
{
    if (elf_kind(file.elf) == ELF_K_ELF)
        return file;
    elf_end(file.elf);
    if (file.fd >= 0)
        close(file.fd);
    free(file.image);
    return (struct ww_elf_file){0};
}

struct ww_elf_file ww_elf_from_fd(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    return keep_if_elf((struct ww_elf_file){.elf = elf, .fd = fd});
}

static struct ww_elf_file from_image(char *image, size_t size)
{
    elf_version(EV_CURRENT);
    return keep_if_elf((struct ww_elf_file){
        .elf = elf_memory(image, size), .fd = -1, .image = image, .image_size = size});
}

struct ww_elf_file ww_elf_own_vdso(void)
{
    size_t size;
    const void *vdso = ww_own_vdso(&size);
    char *image = vdso ? malloc(size) : NULL;
    return image ? from_image(memcpy(image, vdso, size), size) : (struct ww_elf_file){0};
}

struct ww_elf_file ww_elf_mini_debug(const struct ww_elf_file *file)
{
    enum { STEP = 1 << 16 };
    GElf_Shdr header;
    Elf_Data *packed = ww_elf_fill_section(file, ".gnu_debugdata")
                           ? elf_rawdata(ww_elf_section(file->elf, ".gnu_debugdata", &header), NULL)
                           : NULL;
    struct archive *archive = packed ? archive_read_new() : NULL;
    struct archive_entry *entry;
    WW_VEC(char) image = {0};
    if (archive && archive_read_support_filter_xz(archive) == ARCHIVE_OK &&
        archive_read_support_format_raw(archive) == ARCHIVE_OK &&
        archive_read_open_memory(archive, packed->d_buf, packed->d_size) == ARCHIVE_OK &&
        archive_read_next_header(archive, &entry) == ARCHIVE_OK)
        while (image.count < WW_MAX_BLOCK_BYTES && WW_VEC_RESERVE(&image, image.count + STEP)) {
            la_ssize_t got = archive_read_data(archive, image.items + image.count, STEP);
            if (got <= 0)
                break;
            image.count += (size_t)got;
        }
    archive_read_free(archive);
    return from_image(image.items, image.count);
}

void ww_elf_close(struct ww_elf_file *file)
{
    if (file->elf && file->fd >= 0)
        close(file->fd);
    elf_end(file->elf);
    if (file->sparse)
        munmap(file->image, file->image_size);
    else
        free(file->image);
    free(file->sparse);
    *file = (struct ww_elf_file){0};
}

bool ww_elf_read(const struct ww_elf_file *file, uint64_t offset, void *to, size_t size)
{
    if (!file->image)
        return file->elf && pread(file->fd, to, size, (off_t)offset) == (ssize_t)size;
    if (!ww_elf_is_filled(file, offset, size))
        return file->live && ww_live_file_read(file->live, offset, to, size);
    memcpy(to, file->image + offset, size);
    return true;
}

/* NULL for a section without contents. */
static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0 || !gelf_getshdr(section, header) ||
        header->sh_type == SHT_NOBITS)
        return NULL;
    return elf_strptr(elf, names, header->sh_name);
}

Elf_Scn *ww_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        const char *found = section_name(elf, section, header);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *ww_elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

static bool is_dwarf(const char *name)
{
    return name && (strncmp(name, ".debug_", 7) == 0 || strncmp(name, ".zdebug_", 8) == 0);
}

/* Lines and unwind rules use none of these kinds. They are often half of all. */
static bool is_used(const char *name, const GElf_Shdr *header)
{
    static const char *const kinds[] = {"aranges", "gnu_pub", "loc", "mac", "names", "pub"};
    for (size_t i = 0; i < WW_LENGTH(kinds); i++)
        if (ww_starts_with(strchr(name, '_') + 1, kinds[i]))
            return false;
    return strcmp(name, ".debug_str") != 0 || header->sh_flags & SHF_COMPRESSED;
}

/* libdw would itself open, and keep, the file that .gnu_debugaltlink names. Lines do without. */
bool ww_elf_fill_dwarf(const struct ww_elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = section_name(file->elf, section, &header);
        if (is_dwarf(name) && is_used(name, &header) &&
            !ww_elf_fill(file, header.sh_offset, header.sh_size))
            return false;
    }
    if (file->sparse && ww_elf_section(file->elf, ".gnu_debugaltlink", &header) &&
        ww_elf_fill(file, header.sh_offset, header.sh_size))
        memset(file->image + header.sh_offset, 0, header.sh_size);
    return true;
}

uint64_t ww_elf_dwarf_size(Elf *elf)
{
    enum { USUAL_COMPRESSION = 4 };
    uint64_t size = 0;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = section_name(elf, section, &header);
        /* The true size of a compressed section is known only after reading it. */
        if (is_dwarf(name))
            size += WW_MIN(header.sh_size, UINT32_MAX) *
                    (name[1] == 'z' || header.sh_flags & SHF_COMPRESSED ? USUAL_COMPRESSION : 1);
    }
    return size;
}

struct ww_build_id ww_build_id_of_elf(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return ww_build_id_from(bytes, (size_t)WW_MAX(size, 0));
}

struct ww_build_id ww_build_id_of_live(struct ww_live_file *live)
{
    struct ww_elf_file file = ww_elf_from_live(live);
    struct ww_build_id id = ww_build_id_of_elf(file.elf);
    ww_elf_close(&file);
    return id;
}
