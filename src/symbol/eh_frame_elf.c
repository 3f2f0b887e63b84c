#include "symbol/eh_frame.h"

#include "base/cursor.h"
#include "base/error.h"
#include "symbol/elfutils.h"

enum { LIST = 12, ENTRY = 8 };

static bool find_list(const struct ww_elf_file *file, const GElf_Shdr *frames,
                      struct ww_fde_list *list)
{
    GElf_Shdr header;
    Elf_Data *data = ww_elf_fill_section(file, ".eh_frame_hdr")
                         ? elf_rawdata(ww_elf_section(file->elf, ".eh_frame_hdr", &header), NULL)
                         : NULL;
    const uint8_t *bytes = data ? data->d_buf : NULL;
    if (!bytes || data->d_size < LIST || (bytes[1] & 7) != DW_EH_PE_udata4 ||
        bytes[2] != DW_EH_PE_udata4 || bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    bool big_endian = elf_getident(file->elf, NULL)[EI_DATA] == ELFDATA2MSB;
    *list = (struct ww_fde_list){
        bytes + LIST, WW_MIN(ww_load32(bytes + 8, big_endian), (data->d_size - LIST) / ENTRY),
        header.sh_addr, frames->sh_offset - frames->sh_addr, big_endian};
    return list->count > 0;
}

/* Without section headers, libdw finds the entries by way of the list's segment. */
static bool fill_segment(const struct ww_elf_file *file)
{
    GElf_Phdr list = {0};
    GElf_Phdr part;
    for (int i = 0; gelf_getphdr(file->elf, i, &part); i++)
        if (part.p_type == PT_GNU_EH_FRAME)
            list = part;
    for (int i = 0; list.p_type && gelf_getphdr(file->elf, i, &part); i++)
        if (part.p_type == PT_LOAD && list.p_offset - part.p_offset < part.p_filesz)
            return ww_elf_fill(file, part.p_offset, part.p_filesz);
    return false;
}

bool ww_eh_frame_prepare(const struct ww_elf_file *file, struct ww_fde_list *list)
{
    GElf_Shdr frames;
    if (!ww_elf_section(file->elf, ".eh_frame", &frames))
        return fill_segment(file);
    return find_list(file, &frames, list) || ww_elf_fill_section(file, ".eh_frame");
}

static uint64_t address_at(const struct ww_fde_list *list, const uint8_t *field)
{
    return list->base + (uint64_t)(int64_t)(int32_t)ww_load32(field, list->big_endian);
}

/* NULL if all start after the address. */
static const uint8_t *entry_before(const struct ww_fde_list *list, uint64_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address_at(list, list->entries + middle * ENTRY) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? list->entries + (low - 1) * ENTRY : NULL;
}

uint64_t ww_eh_frame_start(const struct ww_fde_list *list, uint64_t address)
{
    const uint8_t *entry = entry_before(list, address);
    return entry ? address_at(list, entry) : address;
}

/* A record starts with its length. In an FDE there follows how far back its common part (CIE) is.
 */
static bool fill_record(const struct ww_elf_file *file, uint64_t offset, bool big_endian)
{
    return ww_elf_fill(file, offset, 8) &&
           ww_elf_fill(file, offset + 4,
                       ww_load32((const uint8_t *)file->image + offset, big_endian));
}

bool ww_eh_frame_fill(const struct ww_elf_file *file, const struct ww_fde_list *list,
                      uint64_t address)
{
    const uint8_t *entry = file->sparse ? entry_before(list, address) : NULL;
    if (!entry)
        return true;
    uint64_t fde = address_at(list, entry + 4) + list->to_offset;
    return fill_record(file, fde, list->big_endian) &&
           fill_record(
               file, fde + 4 - ww_load32((const uint8_t *)file->image + fde + 4, list->big_endian),
               list->big_endian);
}
