/* What the process that runs libbabeltrace2 sends back, in the host's byte order. */
#ifndef WW_READ_CTF_RECORDS_H
#define WW_READ_CTF_RECORDS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    WW_CTF_MOST_FIELDS = 64,   /* of one event; later ones are left out */
    WW_CTF_LONGEST_TEXT = 255, /* longer ones are cut */
    WW_CTF_LONGEST_BODY = (WW_CTF_MOST_FIELDS + 1) * (WW_CTF_LONGEST_TEXT + 2),
};

/* A record's body is a row of values. Each is one of these bytes, and then what it says. */
enum ww_ctf_tag { WW_CTF_NOTHING, WW_CTF_NUMBER /* 8 bytes */, WW_CTF_TEXT /* ended by NUL */ };

enum ww_ctf_record_type {
    WW_CTF_SETTING, /* a key and a value of the trace's environment */
    /* An event's name, and its fields' names, with "$" before those of LTTng's contexts. Classes
     * are numbered from 0 as they come, and all come before the first event. */
    WW_CTF_CLASS,
    WW_CTF_EVENT,   /* a value for each field of its class */
    WW_CTF_LOSS,    /* the number of events, or 0 */
    WW_CTF_END,     /* nothing */
    WW_CTF_FAILURE, /* why the trace cannot be read further */
    WW_CTF_NO_LIBRARY,
    WW_CTF_ONLY_VERSION_1, /* comes first if the library cannot read CTF 2 */
};

struct ww_ctf_record {
    int64_t time;
    uint32_t size; /* of the body that follows */
    uint32_t class;
    uint16_t cpu;
    uint8_t type;
    bool settled; /* no later record has an earlier time */
};

/* babeltrace.c: the work for ww_isolated_start. */
void ww_ctf_send_records(const void *folder, FILE *output);

#endif
