/* Redis: the command's word, in capitals. */
#include "live/labels/protocol.h"

/* Any other word may be something that was typed in the wrong place. */
static const char commands[] =
    " get set del exists expire incr hget hset hgetall mget ping multi exec eval evalsha acl append"
    " asking auth bgrewriteaof bgsave bitcount bitfield bitop bitpos blmove blmpop blpop brpop"
    " brpoplpush bzmpop bzpopmax bzpopmin client cluster command config copy dbsize debug decr"
    " decrby discard dump echo eval_ro evalsha_ro expireat expiretime fcall fcall_ro flushall"
    " flushdb function geoadd geodist geohash geopos georadius georadiusbymember geosearch"
    " geosearchstore getbit getdel getex getrange getset hdel hello hexists hexpire hincrby"
    " hincrbyfloat hkeys hlen hmget hmset hrandfield hscan hsetnx hstrlen httl hvals incrby"
    " incrbyfloat info keys lastsave latency lcs lindex linsert llen lmove lmpop lpop lpos lpush"
    " lpushx lrange lrem lset ltrim memory migrate module monitor move mset msetnx object persist"
    " pexpire pexpireat pfadd pfcount pfmerge psetex psubscribe psync pttl publish pubsub"
    " punsubscribe quit randomkey readonly readwrite rename renamenx replconf replicaof reset"
    " restore role rpop rpoplpush rpush rpushx sadd save scan scard script sdiff sdiffstore select"
    " sentinel setbit setex setnx setrange shutdown sinter sintercard sinterstore sismember slowlog"
    " smembers smismember smove sort sort_ro spop spublish srandmember srem sscan ssubscribe strlen"
    " subscribe sunion sunionstore swapdb sync time touch ttl type unlink unsubscribe unwatch wait"
    " watch xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread xreadgroup"
    " xrevrange xtrim zadd zcard zcount zdiff zdiffstore zincrby zinter zinterstore zlexcount zmpop"
    " zmscore zpopmax zpopmin zrandmember zrange zrangebylex zrangebyscore zrangestore zrank zrem"
    " zremrangebylex zremrangebyrank zremrangebyscore zrevrange zrevrangebylex zrevrangebyscore"
    " zrevrank zscan zscore zunion zunionstore bf.add bf.exists ft.aggregate ft.search json.del"
    " json.get json.mget json.set ts.add ts.range ";

/* A command is an array of strings, as in "*2\r\n$3\r\nGET\r\n". Here `#` is a number, and `w` the
 * word. */
enum ww_parsing ww_parse_redis(const struct ww_turn_start *turn)
{
    const uint8_t *word = NULL;
    size_t size = 0;
    size_t at = 0;
    for (const char *form = "*#\r\n$#\r\nw\r"; *form; form++) {
        size_t start = at;
        if (*form == 'w') {
            word = turn->bytes + at;
            at += size = ww_span_of_letters(word, turn->size - at, "_.");
        }
        while (*form == '#' && at < turn->size && ww_is_digit(turn->bytes[at]))
            at++;
        if (at == turn->size)
            return WW_NEEDS_MORE;
        if (at == start && (*form == '#' || turn->bytes[at++] != (uint8_t)*form))
            return WW_OTHER_PROTOCOL;
    }
    if (!ww_is_among(commands, word, size))
        return WW_PARSED;
    for (size_t i = 0; i < size; i++)
        turn->label[i] = (char)(ww_is_letter(word[i]) ? word[i] & ~0x20 : word[i]);
    turn->label[size] = 0;
    return WW_PARSED;
}
