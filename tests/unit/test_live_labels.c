/* The shapes that --labels makes of each protocol's bytes. It needs no rights. */
#include "live/labels/paths.h"
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>

static struct ww_labeler labeler;
static uint64_t connection;

struct bytes {
    size_t size;
    uint8_t data[4 * WW_TURN_WINDOW];
};

static void add(struct bytes *to, const void *data, size_t size)
{
    memcpy(to->data + to->size, data, size);
    to->size += size;
}
#define ADD(to, literal) add(to, literal, sizeof(literal) - 1)

static struct bytes *fresh(void)
{
    static struct bytes bytes;
    bytes.size = 0;
    return &bytes;
}

static struct bytes *plain(const char *text)
{
    struct bytes *bytes = fresh();
    add(bytes, text, strlen(text));
    return bytes;
}

/* Gives the first label, or "". The first piece has `first` bytes, and the others `step`. */
static const char *in_pieces(const struct bytes *turn, size_t first, size_t step, bool is_answer)
{
    static char label[WW_LABEL_SIZE];
    size_t end = WW_MIN(turn->size, WW_TURN_WINDOW);
    *label = 0;
    for (size_t at = 0, size; at < end; at += size) {
        size = WW_MIN(at ? step : first, end - at);
        uint8_t *exact = malloc(size);
        assert_non_null(exact);
        const char *made = ww_labeler_take(
            &labeler, &(struct ww_turn_piece){connection, 80, memcpy(exact, turn->data + at, size),
                                              size, at, is_answer});
        free(exact);
        if (made && !*label)
            snprintf(label, sizeof label, "%s", made);
    }
    return label;
}

static const char *label_of(const struct bytes *turn)
{
    return in_pieces(turn, SIZE_MAX, SIZE_MAX, false);
}

/* On the current connection: split at each byte, and a byte at a time. */
static void assert_next(const struct bytes *turn, const char *label)
{
    for (size_t first = WW_MIN(turn->size, WW_TURN_WINDOW); first; first--)
        assert_string_equal(in_pieces(turn, first, SIZE_MAX, false), label);
    assert_string_equal(in_pieces(turn, 1, 1, false), label);
}

static void assert_label(const struct bytes *turn, const char *label)
{
    connection++;
    assert_string_equal(in_pieces(turn, 1, 1, false), label);
    connection++;
    assert_next(turn, label);
}

static int start(__attribute__((unused)) void **state)
{
    ww_labeler_init(&labeler);
    return 0;
}

static int finish(__attribute__((unused)) void **state)
{
    ww_labeler_deinit(&labeler);
    return 0;
}

static struct bytes *get(const char *target)
{
    struct bytes *turn = plain("GET ");
    add(turn, target, strlen(target));
    ADD(turn, " HTTP/1.1\r\nCookie: hunter2\r\n\r\n");
    return turn;
}

static struct bytes *postgres(struct bytes *to, char type, const void *body, size_t size)
{
    add(to, (uint8_t[]){(uint8_t)type, 0, 0, (uint8_t)((size + 4) >> 8), (uint8_t)(size + 4)}, 5);
    add(to, body, size);
    return to;
}
#define POSTGRES(to, type, literal) postgres(to, type, literal, sizeof(literal) - 1)

static struct bytes *query(const char *text)
{
    return postgres(fresh(), 'Q', text, strlen(text) + 1);
}

static struct bytes *mysql(struct bytes *to, uint8_t command, const void *body, size_t size)
{
    add(to, (uint8_t[]){(uint8_t)(size + 1), (uint8_t)((size + 1) >> 8), 0, 0, command}, 5);
    add(to, body, size);
    return to;
}
#define MYSQL(to, command, literal) mysql(to, command, literal, sizeof(literal) - 1)

/* `before`, then `filler` until it is longer than the window. */
static const char *overlong(const char *before, const char *filler)
{
    static char text[2 * WW_TURN_WINDOW];
    size_t size = (size_t)snprintf(text, sizeof text, "%s", before);
    while (size <= WW_TURN_WINDOW)
        size += (size_t)snprintf(text + size, sizeof text - size, "%s", filler);
    return text;
}

TEST(a_path_keeps_its_names_and_nothing_else)
{
    static const char *const cases[][2] = {
        {"/", "GET /"},
        {"/cart/123?password=hunter2", "GET /cart/*"},
        {"/api/v2/order-items/", "GET /api/v2/order-items/"},
        {"/apis/v1beta1/getUserById", "GET /apis/v1beta1/getUserById"},
        {"/users/ann@example.com/orders", "GET /users/*/orders"},
        {"/users/ann%40example.com", "GET /users/*"},
        {"/users/ann.lee", "GET /users/*"},
        {"/hosts/10.0.0.7/x", "GET /hosts/*/x"},
        {"/a/hunter2", "GET /a/*"},
        {"/a/550e8400-e29b-41d4-a716-446655440000", "GET /a/*"},
        {"/a/deadbeefcafe", "GET /a/*"},
        {"/a/aXbYcoQeRiTu", "GET /a/*"},
        {"/a/qzkxwvtr", "GET /a/*"},
        {"/a/AKIAIOSFODNN", "GET /a/*"},
        {"/a/correcthorsebatterystaple", "GET /a/*"},
        {"/a/eyJhbGciOi.eyJzdWIi.SflKxw", "GET /a/*"},
        {"/a/\x1b[2J", ""},
        {"/a/caf\xc3\xa9", "GET /a/*"},
        {"/reset-password/swordfish", "GET /reset-password/*"},
        {"/auth/token/refresh", "GET /auth/token/refresh"},
        {"/index.php;jsessionid=swordfish", "GET /index.php"},
        {"/static/app.min.js#swordfish", "GET /static/app.min.js"},
        {"/.well-known/oauth2", "GET /.well-known/oauth2"},
        {"http://ann:swordfish@example.com/cart", "GET /cart"},
        {"example.com:443", "GET *"},
        {"/a/b/c/d/e/f/g/h/i/j/k/l", "GET /a/b/c/d/e/f/g/h/i/j/*"},
    };
    for (size_t i = 0; i < WW_LENGTH(cases); i++)
        assert_label(get(cases[i][0]), cases[i][1]);
    assert_label(get(overlong("/search?q=", "swordfish")), "GET /search");
    assert_label(get(overlong("/files/", "swordfish")), "GET /files/*");
}

TEST(other_protocols_have_no_label)
{
    static const char *const turns[] = {"\x16\x03\x01\x02 hello", "PRI * HTTP/2.0\r\n\r\nSM\r\n",
                                        "AUTH hunter2\r\n",       "SECRET /x HTTP/1.1\r\n",
                                        "Query of mine\n",        "*1\r\n$9\r\nswordfish\r\n",
                                        "{\"password\": 1}",      "SSH-2.0-OpenSSH\r\n"};
    for (size_t i = 0; i < WW_LENGTH(turns); i++)
        assert_label(plain(turns[i]), "");
    assert_label(POSTGRES(fresh(), 'p', "select hunter2\0"), "");
    assert_label(query("swordfish is my password"), "");
}

TEST(a_connection_keeps_its_protocol_and_a_gap_gives_no_label)
{
    assert_label(get("/upload"), "GET /upload");
    assert_next(query("select swordfish"), "");
    struct ww_turn_piece piece = {connection, 80, (const uint8_t *)"GET /a", 6, 0, false};
    assert_null(ww_labeler_take(&labeler, &piece));
    piece = (struct ww_turn_piece){connection, 80, (const uint8_t *)"b HTTP/1.1", 10, 9, false};
    assert_null(ww_labeler_take(&labeler, &piece));
}

TEST(fastcgi_has_the_label_of_its_http_request)
{
    struct bytes *turn = fresh();
    ADD(turn, "\1\1\0\1\0\x08\0\0\0\1\0\0\0\0\0\0");
    ADD(turn, "\1\4\0\1\0\x1b\2\0\x0c\x09QUERY_STRINGp=hunter2\x0e\4RE\0\0");
    ADD(turn, "\1\4\0\1\0\x31\0\0QUEST_METHODPOST\x0b\x80\0\0\x11REQUEST_URI/cart/7?p=hunter2");
    ADD(turn, "\1\4\0\1\0\0\0\0");
    assert_label(turn, "POST /cart/*");
}

TEST(postgres_hides_each_kind_of_literal)
{
    static const char *const cases[][2] = {
        {"select *\n  from orders where user_id = 42;", "select * from orders where user_id = ?"},
        {"select 'it''s', E'a\\'b', U&'c', x'1f', $$d'$$, $t$ $$ e $t$", "select ?, ?, ?, ?, ?, ?"},
        {"select -1.5e-3, .5, 0x1f, a - 1, true, $1::int", "select -?, ?, ?, a - ?, ?, ?::int"},
        {"/* ann@example.com /* in */ it's */ select 1 -- hunter2\n+ 2", "select ? + ?"},
        {"select 1 where a in (1, -2,'x') and b = any(array[$1, $2])",
         "select ? where a in (?) and b = any(array[?])"},
        {"insert into t (a, b) values (1, 'x'), (2, 'y'),(3, 'z')",
         "insert into t (a, b) values (?, ?)"},
        {"alter role \"ann@example.com\" password 'hunter2'", "alter role ? password ?"},
        {"select \"t\".\"id\" from orders_2024_01", "select \"t\".\"id\" from orders_?_01"},
        {"set app.key to swordfish; select a", "set app.key to ?; select a"},
        {"select 'C:\\', 'swordfish'", "select ?, ?"},
        {"select 'a\\' swordfish ' from t", "select ? from t"},
        {"select 'a\\', swordfish -- '", "select ? ..."},
        {"select a from t where n = 'O'Swordfish'", "select a from t where n = ? ..."},
        {"select $x$ swordfish", "select ? ..."},
        {"select orders.identifier, orders.customer, orders.created_at, orders.updated_at, "
         "orders.total from orders",
         "select ... from orders"},
    };
    for (size_t i = 0; i < WW_LENGTH(cases); i++)
        assert_label(query(cases[i][0]), cases[i][1]);
}

TEST(a_literal_or_comment_that_is_cut_off_stays_hidden)
{
    assert_label(query(overlong("select '", "swordfish ")), "select ? ...");
    assert_label(query(overlong("select $a$", "swordfish' ")), "select ? ...");
    assert_label(query(overlong("select \"", "swordfish")), "select ? ...");
    assert_label(query(overlong("select a /*", "swordfish ")), "select a ...");
    const char *text = overlong("select \"\\\"", "swordfish ");
    assert_label(mysql(fresh(), 3, text, strlen(text)), "select ? ...");
}

TEST(postgres_knows_prepared_statements_by_name)
{
    struct bytes *turn = POSTGRES(fresh(), 'P', "\0BEGIN\0\0\0");
    POSTGRES(turn, 'B', "\0\0\0\0\0\0\0\0");
    POSTGRES(turn, 'P', "one\0select a from t where b = $1\0\0\0");
    POSTGRES(turn, 'B', "\0one\0\0\0\0\1\0\0\0\7hunter2\0\0");
    assert_label(POSTGRES(turn, 'S', ""), "select a from t where b = ?");
    assert_next(POSTGRES(POSTGRES(fresh(), 'P', "two\0delete from t\0\0\0"), 'S', ""),
                "prepare delete from t");
    turn = POSTGRES(POSTGRES(fresh(), 'B', "\0one\0\0\0\0\0\0\0"), 'S', "");
    assert_next(turn, "select a from t where b = ?");
    assert_int_equal(labeler.unknown_statements, 0);
    ww_labeler_forget(&labeler, connection);
    assert_string_equal(label_of(turn), "execute one");
    assert_int_equal(labeler.unknown_statements, 1);
}

TEST(mysql_hides_each_kind_of_literal)
{
    static const char *const cases[][2] = {
        {"SELECT `a` FROM t WHERE p = \"hunter2\" # it's", "SELECT `a` FROM t WHERE p = ?"},
        {"select 'it\\'s', _utf8'x', 0xff, b'1', \"a\"\"b\"", "select ?, ?, ?, ?, ?"},
        {"select /* a /* swordfish */ 1 -- it's\n, 2", "select ?, ?"},
        {"select a /*! '*/ swordfish' */", "select a"},
        {"create user `ann@example.com` identified by 'x'", "create user ? identified by ?"},
    };
    for (size_t i = 0; i < WW_LENGTH(cases); i++)
        assert_label(mysql(fresh(), 3, cases[i][0], strlen(cases[i][0])), cases[i][1]);
    assert_label(MYSQL(fresh(), 3, "\0\1select 1"), "select ?");
}

/* A packet begins with its length, which may be another protocol's first byte. */
TEST(mysql_is_recognised_at_every_length)
{
    char text[600];
    for (int size = 8; size < (int)sizeof text; size++) {
        snprintf(text, sizeof text, "%-*s", size, "select 1");
        connection++;
        assert_string_equal(label_of(mysql(fresh(), 3, text, (size_t)size)), "select ?");
        connection++;
        assert_string_equal(label_of(mysql(fresh(), 0x16, text, (size_t)size)), "prepare select ?");
    }
}

TEST(mysql_knows_prepared_statements_by_the_id_in_the_answer)
{
    assert_label(MYSQL(fresh(), 0x16, "select a from t where b = ?"),
                 "prepare select a from t where b = ?");
    struct bytes *answer = fresh();
    ADD(answer, "\x0c\0\0\1\0\7\0\0\0");
    assert_string_equal(in_pieces(answer, 4, 1, true), "");
    struct bytes *turn = MYSQL(fresh(), 0x19, "\6\0\0\0");
    assert_next(MYSQL(turn, 0x17, "\7\0\0\0\0\1\0\0\0hunter2"), "select a from t where b = ?");
    assert_next(MYSQL(fresh(), 0x17, "\5\0\0\0\0\1\0\0\0hunter2"), "execute ?");
}

TEST(redis_and_memcached_give_only_the_word)
{
    assert_label(plain("*2\r\n$4\r\nAUTH\r\n$7\r\nhunter2\r\n"), "AUTH");
    assert_label(plain("*2\r\n$7\r\nhgetall\r\n$15\r\nann@example.com\r\n"), "HGETALL");
    assert_label(plain("set ann@example.com 0 0 7\r\nhunter2\r\n"), "set");
    struct bytes *turn = fresh();
    ADD(turn, "\x80\x04\0\7\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0\0\0\0\0\0hunter2");
    assert_label(turn, "delete");
}

/* Another for each number below 100,000, and each reads as a name. */
static const char *name_for(unsigned number)
{
    static char name[11];
    for (size_t i = 0; i < 10; i += 2, number /= 10) {
        name[i] = "gklmnprstv"[number % 10];
        name[i + 1] = 'o';
    }
    return name;
}

TEST(many_paths_fold_and_leave_room_for_a_route_in_use)
{
    enum { REQUESTS = 100000 };
    char path[64];
    connection++;
    for (unsigned i = 0; i < REQUESTS; i++) {
        snprintf(path, sizeof path, "/%s/cart", name_for(i));
        const char *label = label_of(get(path));
        assert_int_equal(strcmp(label, "GET /*/cart") == 0, i >= WW_MOST_BRANCHES);
    }
    assert_int_equal(labeler.labels.count, WW_MOST_BRANCHES + 1);
    assert_int_equal(labeler.folded, REQUESTS - WW_MOST_BRANCHES);
    for (unsigned i = 0; i < 20; i++)
        label_of(get("/checkout"));
    assert_string_equal(label_of(get("/checkout")), "GET /checkout");
}

TEST(many_statements_fold_until_the_table_starts_anew)
{
    char text[64];
    ww_labeler_renew(&labeler, 1);
    for (unsigned i = 0; i < 100000; i++) {
        snprintf(text, sizeof text, "select * from %s", name_for(i));
        connection++;
        assert_string_equal(label_of(query(text)), i < WW_MOST_LABELS ? text : "select ...");
    }
    assert_int_equal(labeler.labels.count, WW_MOST_LABELS);
    ww_labeler_renew(&labeler, 3600000000000);
    assert_string_equal(label_of(query(text)), text);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_path_keeps_its_names_and_nothing_else),
        CASE(other_protocols_have_no_label),
        CASE(a_connection_keeps_its_protocol_and_a_gap_gives_no_label),
        CASE(fastcgi_has_the_label_of_its_http_request),
        CASE(postgres_hides_each_kind_of_literal),
        CASE(a_literal_or_comment_that_is_cut_off_stays_hidden),
        CASE(postgres_knows_prepared_statements_by_name),
        CASE(mysql_hides_each_kind_of_literal),
        CASE(mysql_is_recognised_at_every_length),
        CASE(mysql_knows_prepared_statements_by_the_id_in_the_answer),
        CASE(redis_and_memcached_give_only_the_word),
        CASE(many_paths_fold_and_leave_room_for_a_route_in_use),
        CASE(many_statements_fold_until_the_table_starts_anew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
