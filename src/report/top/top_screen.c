/* top on a terminal. */
#include "report/top/top.h"

#include <curses.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { ESCAPE = 27, DELETE = 127, NAME_WIDTH = 16, MAP_MARGIN = 9, WIDEST_MAP = 400 };
static const char order_keys[] = "wrsnt";

struct ww_error *ww_top_screen_open(struct ww_top *top)
{
    if (!(top->screen = newterm(NULL, top->job->out->stream, stdin)))
        return ww_error_new(WW_ERROR_SYSTEM,
                            "this terminal's type is not known; set TERM, or give --format text");
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(25);
    curs_set(0);
    ww_top_screen_resize(top);
    return NULL;
}

void ww_top_screen_close(struct ww_top *top)
{
    if (!top->screen)
        return;
    endwin();
    delscreen(top->screen);
    top->screen = NULL;
}

void ww_top_screen_resize(struct ww_top *top)
{
    struct winsize size;
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, TRUE);
    }
    top->map_width = (size_t)WW_MIN(WW_MAX(COLS - MAP_MARGIN, 10), WIDEST_MAP);
}

/* `text` is printable already. What is too wide is cut, since ncurses would wrap it. */
static void put_line(int row, int attributes, const char *text)
{
    const char *end = text;
    int width = 0;
    for (const char *next = text; *next; end = next) {
        uint32_t character = ww_text_next(&next);
        int columns_taken = WW_MAX(wcwidth((wchar_t)character), 1);
        if (width + columns_taken > COLS)
            break;
        width += columns_taken;
    }
    attrset(attributes);
    mvaddnstr(row, 0, text, (int)(end - text));
    for (; (attributes & (int)A_REVERSE) && width < COLS; width++)
        addch(' ');
}

static void add_figure(struct ww_sentence *line, int width, int decimals, double value)
{
    if (value < 0)
        ww_sentence_add(line, " %*s", width, "-");
    else
        ww_sentence_add(line, " %*.*f", width, decimals, value);
}

static void draw_thread(const struct ww_top *top, int row, const struct ww_sampled_thread *thread)
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct ww_sentence line = {0};
    char name[NAME_WIDTH * WW_TEXT_GROWTH];
    size_t width = ww_text_printable(name, sizeof name, thread->stat.name);
    if (width > NAME_WIDTH)
        width = ww_text_printable(name, NAME_WIDTH + 1, thread->stat.name);
    ww_sentence_add(&line, "%7d %7d %s%*s %c", thread->pid, thread->tid, name,
                    (int)(NAME_WIDTH - WW_MIN(width, NAME_WIDTH)), "", thread->stat.state);
    add_figure(&line, 5, 1, ww_top_percent(top, thread->run_ns));
    add_figure(&line, 5, 1, ww_top_percent(top, thread->wait_ns));
    add_figure(&line, 7, 0, (double)thread->timeslices * 1e9 / (double)top->sampler.interval_ns);
    add_figure(&line, 4, 0, (double)thread->stat.core);
    add_figure(&line, 6, 0, ww_top_throttled_percent(thread));
    ww_sentence_add(&line, " ");
    for (size_t i = 0; i < WW_HISTORY_LENGTH; i++) {
        size_t height = (thread->history[i] * 8U + 99) / 100;
        if (MB_CUR_MAX > 1)
            ww_sentence_add(&line, "%s", bars[height]);
        else
            ww_sentence_add(&line, "%c", " .:-=+*#@"[height]);
    }
    put_line(row, ww_top_percent(top, thread->wait_ns) >= 10 ? (int)A_BOLD : 0, line.text);
}

/* Returns the next free row. It leaves half of the screen to the threads. */
static int draw_trace(const struct ww_top_trace *trace, int row)
{
    int last = LINES / 2;
    int stalls = (int)WW_MIN(trace->stalls.count, (size_t)WW_MAX(last / 2 - 1, 1));
    for (size_t i = 0; i < trace->map.count; i++)
        if (row + stalls + 2 < last || i + 1 == trace->map.count)
            put_line(row++, 0, trace->map.items[i].text);
    put_line(row++, (int)A_BOLD, stalls ? "Worst recent stalls" : "No recent stalls");
    for (int i = 0; i < stalls; i++) {
        const struct ww_top_stall *stall = &trace->stalls.items[i];
        struct ww_sentence line = {0};
        ww_sentence_add(&line, "%9s  %-16s %.800s", ww_say_duration(stall->ns).text,
                        stall->name.text, stall->sentence.text);
        put_line(row++, 0, line.text);
    }
    return row;
}

void ww_top_screen_draw(struct ww_top *top)
{
    static const char *const orders[] = {"wait", "run", "switches", "name", "tid"};
    struct ww_sentence line = {0};
    int64_t running = 0;
    int64_t waiting = 0;
    for (size_t i = 0; i < top->rows.count; i++) {
        running += WW_MAX(top->rows.items[i].thread->run_ns, 0);
        waiting += WW_MAX(top->rows.items[i].thread->wait_ns, 0);
    }
    double interval = (double)WW_MAX(top->sampler.interval_ns, 1);
    erase();
    ww_sentence_add(&line,
                    "whywait top: %zu threads, %.1f running and %.1f waiting for a CPU; by %s",
                    top->rows.count, (double)running / interval, (double)waiting / interval,
                    orders[top->order]);
    put_line(0, (int)A_BOLD, line.text);
    int row = top->trace ? draw_trace(top->trace, 1) : 1;
    put_line(row++, (int)A_REVERSE,
             "    PID     TID NAME             S  RUN% WAIT%    SW/S CORE THROT% WAIT HISTORY");
    size_t room = (size_t)WW_MAX(LINES - 1 - row, 0);
    top->first_shown = WW_MIN(top->first_shown, top->rows.count - WW_MIN(top->rows.count, room));
    for (size_t i = 0; i < room && top->first_shown + i < top->rows.count; i++)
        draw_thread(top, row++, top->rows.items[top->first_shown + i].thread);
    line = (struct ww_sentence){0};
    if (top->typing || *top->filter)
        ww_sentence_add(&line, "filter: %s%s", ww_say_name(top->filter).text,
                        top->typing ? "_   Enter keeps it" : "   Esc clears it   ");
    if (!top->typing)
        ww_sentence_add(&line,
                        "q quit   / filter   sort: w wait  r run  s switches  n name  t tid");
    put_line(LINES - 1, (int)A_REVERSE, line.text);
    refresh();
}

static void type_filter(struct ww_top *top, int key)
{
    size_t length = strlen(top->filter);
    if (key == '\n' || key == KEY_ENTER) {
        top->typing = false;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && (top->filter[--length] & 0xc0) == 0x80)
            continue;
        top->filter[length] = 0;
    } else if (key >= ' ' && key <= 0xff && length + 1 < sizeof top->filter) {
        top->filter[length] = (char)key;
        top->filter[length + 1] = 0;
    }
}

bool ww_top_screen_take_keys(struct ww_top *top)
{
    for (int key; (key = getch()) != ERR;) {
        size_t rows = key == KEY_NPAGE || key == KEY_PPAGE ? (size_t)LINES / 2 : 1;
        const char *order = key > 0 && key < DELETE ? strchr(order_keys, key) : NULL;
        if (key == ESCAPE)
            top->filter[0] = 0;
        if (key == ESCAPE)
            top->typing = false;
        else if (top->typing)
            type_filter(top, key);
        else if (key == 'q')
            return false;
        else if (key == '/')
            top->typing = true;
        else if (order)
            top->order = (enum ww_top_order)(order - order_keys);
        else if (key == KEY_DOWN || key == KEY_NPAGE)
            top->first_shown += rows;
        else if (key == KEY_UP || key == KEY_PPAGE)
            top->first_shown -= WW_MIN(top->first_shown, rows);
    }
    return true;
}
