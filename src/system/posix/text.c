#include "base/text.h"

#include <fnmatch.h>
#include <wchar.h>

int ww_character_width(uint32_t character)
{
    return wcwidth((wchar_t)character);
}

bool ww_glob_matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}
