/* How much of a turn is looked at for its label. The eBPF programs use this too. */
#ifndef WW_LIVE_LABELS_WINDOW_H
#define WW_LIVE_LABELS_WINDOW_H

enum {
    WW_TURN_WINDOW = 2048,
    WW_ANSWER_WINDOW = 9, /* up to the id in MySQL's answer to a preparation */
};

#endif
