#include "write/folded.h"

void ww_out_folded_frame(struct ww_out *out, const char *text, size_t size)
{
    char frame[1024];
    size = strnlen(text, WW_MIN(size, sizeof frame - 1));
    for (size_t i = 0; i < size; i++)
        frame[i] = (char)(text[i] == ';' ? ':' : text[i]);
    frame[size] = 0;
    ww_out_name(out, frame);
}

void ww_out_folded_stack(struct ww_out *out, const char *stack)
{
    for (size_t end = strlen(stack); end;) {
        size_t start = end;
        while (start && stack[start - 1] != '\n')
            start--;
        ww_out_char(out, ';');
        ww_out_folded_frame(out, stack + start, end - start);
        end = start ? start - 1 : 0;
    }
}
