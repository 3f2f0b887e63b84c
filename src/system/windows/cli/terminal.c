/* The command's dealings with the console and the desktop. */
#include "cli/cli.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <shellapi.h>

enum { CONSOLE_BUFFER = 1 << 14 };

static const struct ww_query *volatile guarded;
/* The console outlives the program, so its code page is put back. */
static UINT code_page;

static void restore_console(void)
{
    fflush(NULL);
    SetConsoleOutputCP(code_page);
}

/* Runs on a thread of its own. The next handler ends the program. */
static BOOL WINAPI on_interrupt(DWORD kind)
{
    const struct ww_query *query = guarded;
    (void)kind;
    if (query)
        ww_query_abandon(query);
    SetConsoleOutputCP(code_page);
    return FALSE;
}

/* A console that cannot show escape sequences is taken for a file. isatty would also take NUL. */
bool is_terminal(FILE *stream)
{
    HANDLE handle = (HANDLE)_get_osfhandle(_fileno(stream));
    DWORD mode;
    return GetConsoleMode(handle, &mode) &&
           SetConsoleMode(handle,
                          mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void prepare_terminal(void)
{
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    /* Otherwise a console gets a byte at a time, which is slow and splits UTF-8 characters. */
    setvbuf(stdout, NULL, _IOFBF, CONSOLE_BUFFER);
    setvbuf(stderr, NULL, _IOFBF, CONSOLE_BUFFER);
    code_page = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
    SetConsoleCtrlHandler(on_interrupt, TRUE);
}

void guard_output(const struct ww_query *query)
{
    guarded = query;
}

bool is_pipe(const char *path)
{
    return strncmp(path, "\\\\.\\pipe\\", strlen("\\\\.\\pipe\\")) == 0;
}

bool path_exists(const char *path)
{
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES;
}

/* The ending decides which program opens a file, and some endings would run it. */
void open_in_browser(const char *path)
{
    char whole_path[4096] = "";
    const char *ending = strrchr(path, '.');
    if (ending && (_stricmp(ending, ".html") == 0 || _stricmp(ending, ".htm") == 0) &&
        GetFullPathNameA(path, sizeof whole_path, whole_path, NULL))
        ShellExecuteA(NULL, NULL, whole_path, NULL, NULL, SW_SHOWNORMAL);
}
