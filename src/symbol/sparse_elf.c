/* A live file as libelf sees it: memory of the file's size, in which only the pages that were asked
 * for are filled, and take room. So libelf and libdw never touch the file itself. */
#include "base/error.h"
#include "symbol/elf_file.h"
#include "symbol/elfutils.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

struct ww_sparse_image {
    size_t filled_bytes;
    uint8_t is_filled[]; /* a bit for each page */
};

static bool is_filled(const struct ww_sparse_image *sparse, uint64_t page)
{
    return sparse->is_filled[page / 8] >> page % 8 & 1;
}

static bool is_inside(const struct ww_elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->image_size && size <= file->image_size - offset;
}

bool ww_elf_fill(const struct ww_elf_file *file, uint64_t offset, uint64_t size)
{
    if (!file->sparse)
        return true;
    if (!is_inside(file, offset, size))
        return false;
    uint64_t end = (offset + size + PAGE - 1) / PAGE;
    for (uint64_t page = offset / PAGE; page < end; page++) {
        uint64_t after = page;
        while (after < end && !is_filled(file->sparse, after))
            after++;
        size_t bytes = WW_MIN(after * PAGE, file->image_size) - page * PAGE;
#ifdef MADV_POPULATE_WRITE
        if (bytes) /* a fault during the read costs twice as much */
            madvise(file->image + page * PAGE, bytes, MADV_POPULATE_WRITE);
#endif
        if (bytes && !ww_live_file_read(file->live, page * PAGE, file->image + page * PAGE, bytes))
            return false;
        file->sparse->filled_bytes += bytes;
        for (; page < after; page++)
            file->sparse->is_filled[page / 8] |= (uint8_t)(1 << page % 8);
    }
    return true;
}

bool ww_elf_fill_section(const struct ww_elf_file *file, const char *name)
{
    GElf_Shdr header;
    return ww_elf_section(file->elf, name, &header) &&
           ww_elf_fill(file, header.sh_offset, header.sh_size);
}

bool ww_elf_is_filled(const struct ww_elf_file *file, uint64_t offset, uint64_t size)
{
    if (!file->image || !is_inside(file, offset, size))
        return false;
    for (uint64_t page = offset / PAGE; file->sparse && page * PAGE < offset + size; page++)
        if (!is_filled(file->sparse, page))
            return false;
    return true;
}

size_t ww_elf_filled_bytes(const struct ww_elf_file *file)
{
    return file->sparse ? file->sparse->filled_bytes : 0;
}

/* libelf reads the section headers as it begins, so it first only tells where they are. */
static bool begin(struct ww_elf_file *file)
{
    GElf_Ehdr header;
    if (!ww_elf_fill(file, 0, WW_MIN(PAGE, file->image_size)))
        return false;
    Elf *head = elf_memory(file->image, file->image_size);
    bool has_header = gelf_getehdr(head, &header) != NULL;
    elf_end(head);
    if (!has_header ||
        !ww_elf_fill(file, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize))
        return false;
    ww_elf_fill(file, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize);
    file->elf = elf_memory(file->image, file->image_size);
    return file->elf != NULL;
}

/* The sections' names, and what leads to the debug file. */
static void fill_labels(const struct ww_elf_file *file)
{
    size_t names;
    GElf_Shdr header;
    GElf_Phdr part;
    if (elf_getshdrstrndx(file->elf, &names) == 0 &&
        gelf_getshdr(elf_getscn(file->elf, names), &header))
        ww_elf_fill(file, header.sh_offset, WW_MIN(header.sh_size, 16 * PAGE));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            ww_elf_fill(file, header.sh_offset, WW_MIN(header.sh_size, PAGE));
    for (int i = 0; gelf_getphdr(file->elf, i, &part); i++)
        if (part.p_type == PT_NOTE)
            ww_elf_fill(file, part.p_offset, WW_MIN(part.p_filesz, PAGE));
    ww_elf_fill_section(file, ".gnu_debuglink");
}

/* libdw searches .eh_frame_hdr only if that section precedes .eh_frame. Else it goes through all
 * entries, most of which are not filled. gold and BOLT put it after, so the headers are swapped. */
static bool put_frame_list_first(struct ww_elf_file *file)
{
    GElf_Ehdr header;
    GElf_Shdr kept;
    size_t frames = elf_ndxscn(ww_elf_section(file->elf, ".eh_frame", &kept));
    size_t list = elf_ndxscn(ww_elf_section(file->elf, ".eh_frame_hdr", &kept));
    size_t size = gelf_fsize(file->elf, ELF_T_SHDR, 1, EV_CURRENT);
    if (!frames || list < frames || !gelf_getehdr(file->elf, &header) ||
        !ww_elf_is_filled(file, header.e_shoff, (list + 1) * size))
        return true;
    elf_end(file->elf);
    char *sections = file->image + header.e_shoff;
    memcpy(&kept, sections + frames * size, size);
    memcpy(sections + frames * size, sections + list * size, size);
    memcpy(sections + list * size, &kept, size);
    file->elf = elf_memory(file->image, file->image_size);
    return file->elf != NULL;
}

struct ww_elf_file ww_elf_from_live(struct ww_live_file *live)
{
    size_t size = live ? live->first.size : 0;
    char *image = size ? mmap(NULL, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                       : MAP_FAILED;
    if (image == MAP_FAILED)
        return (struct ww_elf_file){0};
#ifdef __linux__
    madvise(image, size, MADV_NOHUGEPAGE);
    madvise(image, size, MADV_DONTFORK);
#endif
    struct ww_elf_file file = {.fd = -1, .image = image, .image_size = size, .live = live};
    elf_version(EV_CURRENT);
    if (!(file.sparse = calloc(1, sizeof *file.sparse + size / PAGE / 8 + 1))) {
        munmap(image, size);
        return (struct ww_elf_file){0};
    }
    bool has_begun = begin(&file);
    if (has_begun)
        fill_labels(&file);
    if (!has_begun || !put_frame_list_first(&file))
        ww_elf_close(&file);
    return file;
}
